"""One worker under a steady load, to show that its memory is flat: python -m tests.chaos.soak"""

import argparse
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import msgspec

from producers.simulator import Simulation
from tests.chaos.malformed import malformed
from tests.services.kafka import Kafka
from tests.services.pipeline import Pipeline
from tests.services.redis import Redis
from tests.services.worker import Worker

METERS, HOMES, DAYS = 2000, 200, 120
START = datetime(2020, 1, 1, tzinfo=UTC)
GROWTH_LIMIT = 1.03

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--minutes", type=int, default=20)
minutes = parser.parse_args().minutes
kwh = Simulation(HOMES, DAYS, event_share=1.0).kwh(range(HOMES), range(DAYS))


def send_day(pipeline, producer, day):
    """Most meters send a list. One in fifty sends single readings, and some send nonsense."""
    for number in range(METERS):
        meter_id, values = f"m{number}", kwh[number % HOMES, day % DAYS].tolist()
        for slot, value in [(0, values)] if number % 50 else enumerate(values):
            start = START + timedelta(days=day, minutes=30 * slot)
            reading = msgspec.json.encode({"meter_id": meter_id, "start": start, "kwh": value})
            producer.produce(pipeline.topics.interval, reading, meter_id)
        if number % 100 == 0:
            producer.produce(pipeline.topics.interval, malformed(day, meter_id)[1], meter_id)
    first = START + timedelta(minutes=5 * day)
    power = msgspec.json.encode({"meter_id": "m0", "start": first, "watts": [day % 7 * 90] * 100})
    producer.produce(pipeline.topics.power, power, "m0")
    producer.flush()


with (
    tempfile.TemporaryDirectory() as folder,
    Kafka(Path(folder, "kafka")) as kafka,
    Redis(Path(folder, "redis")) as redis,
    closing(
        Pipeline(Path(folder), kafka, redis, "soak", checkpoint_seconds=5, session_seconds=8)
    ) as pipeline,
):
    worker, megabytes, day = pipeline.worker(Worker).start(), [], 0
    # With librdkafka's own partitioner, most messages are forwarded.
    producer, began = pipeline.producer(partitioner="consistent_random"), time.monotonic()
    for minute in range(1, minutes + 1):
        while time.monotonic() - began < 60 * minute:
            send_day(pipeline, producer, day)
            day += 1
            time.sleep(max(0, began + 2 * day - time.monotonic()))
        megabytes.append(worker.metric("process_resident_memory_bytes") / 1e6)
        readings, alerts = (pipeline.total(f"{name}_total") for name in ("readings", "alerts"))
        print(
            f"minute {minute:2}: worker {megabytes[-1]:.1f} MB, "
            f"Redis {redis.client.info('memory')['used_memory'] / 1e6:.1f} MB, "
            f"{readings:,.0f} readings, {alerts:,.0f} alerts",
            flush=True,
        )
assert megabytes[-1] < GROWTH_LIMIT * megabytes[minutes // 4], "the worker's memory grew"
