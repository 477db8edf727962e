"""`python -m benchmarks.power [--homes N]`: `disaggregate`'s speed, and a power worker's."""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import repeat
from pathlib import Path

import numpy as np
from confluent_kafka import Producer

from benchmarks.backlog import cpu_seconds
from benchmarks.figures import Figure, at_least, at_most
from detectors.nilm.baselines import Classics
from detectors.nilm.grid import SLOT_SECONDS
from detectors.nilm.homes import gridded_homes
from detectors.nilm.model import Disaggregator, hop_slots
from detectors.runtime import model_folder
from meterwatch.settings import Settings
from producers.simulator import Simulation
from streams.routing import home_partitions
from tests.services.kafka import Kafka
from tests.services.pipeline import Pipeline
from tests.services.redis import Redis
from tests.services.server import wait_for
from tests.services.worker import Worker

DEFAULTS = Settings.model_construct()
HOP = hop_slots(DEFAULTS.power_lag_minutes)


def through_disaggregate(folder: Path, homes: int = 10, days: int = 21) -> Iterator[Figure]:
    frame = Simulation(homes, days, seed=5).power_frame(range(homes), range(days))
    frame.select("meter_id", "start", "watts").write_parquet(folder / "large.parquet")
    frame.select("meter_id", "start", "watts")[:28_800].write_parquet(folder / "day.parquet")

    def run(name: str) -> float:
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = ["disaggregate", str(folder / name), "--out", str(folder / "out.parquet")]
        subprocess.run(
            [sys.executable, "-m", "meterwatch", *command], check=True, capture_output=True
        )
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime

    run("day.parquet")
    yield Figure("`disaggregate`, one home for a day", f"{run('day.parquet'):.1f} CPU-seconds")
    title = f"`disaggregate`, {len(frame):,} readings: per CPU-second, start-up included"
    yield at_least(title, len(frame) / run("large.parquet"), 300_000, "{:,.0f}")

    (home,) = gridded_homes([frame[: 7 * 28_800]], np.inf)
    model, classics = Disaggregator.load(model_folder("nilm", None)), Classics([home])
    spent = []
    for method in (lambda mains: model.series(mains, HOP), classics.factorial):
        method(home.mains[:1000])
        began = time.process_time()
        method(home.mains)
        spent.append(time.process_time() - began)
    yield Figure(
        "The model's speed against the compiled FHMM's", f"{spent[1] / spent[0]:.1f} times"
    )


def through_a_worker(folder: Path, homes: int, minutes: float) -> Iterator[Figure]:
    """Live homes in real time, at one reading a message, across the end of a window.

    That end is charged once in a hop, and the rest of the time at the rate that was measured.
    """
    with Kafka(folder / "kafka") as kafka, Redis(folder / "redis") as redis:
        names = ("checkpoint_seconds", "linger_seconds", "session_seconds", "partitions")
        pipeline = Pipeline(
            folder, kafka, redis, "power", **{n: getattr(DEFAULTS, n) for n in names}
        )
        try:
            yield from _drive(pipeline, homes, int(minutes * 60) // SLOT_SECONDS)
        finally:
            pipeline.close()


def _drive(pipeline: Pipeline, homes: int, ticks: int) -> Iterator[Figure]:
    keys = [b"home%07d" % number for number in range(homes)]
    partitions = home_partitions(keys, pipeline.settings.partitions).tolist()
    day = Simulation(1, 1).power_frame(range(1), range(1))["watts"].to_numpy()
    offsets = np.random.default_rng(0).integers(len(day) - 4 * HOP, size=homes)
    producer: Producer = pipeline.producer(**{"queue.buffering.max.messages": 0})

    def send(slot: int, length: int = 1, step: int = 1) -> None:
        start = datetime.fromtimestamp(1_704_067_200 + slot * SLOT_SECONDS, UTC).isoformat()
        form = b'{"meter_id":"%%s","start":"%s","seconds":%d,"watts":%%a}' % (
            start.encode(),
            3 * step,
        )
        watts = day[offsets[:, None] + slot + step * np.arange(length)].astype(float).round(1)
        values = [form % pair for pair in zip(keys, watts.squeeze().tolist(), strict=True)]
        deque(map(producer.produce, repeat(pipeline.topics.power), values, keys, partitions), 0)
        producer.flush()

    def spent() -> float:
        ends = pipeline.ends(pipeline.topics.power)
        wait_for(lambda: pipeline.checkpoints("power") == ends, "the worker", timeout=1800)
        return cpu_seconds(worker)

    def resident() -> int:
        status = Path(f"/proc/{worker.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024

    worker = pipeline.worker(Worker).start()
    send(0, HOP // 3, 3)
    send(HOP, HOP // 3 - ticks // 3 - 1, 3)
    before, redis_before, began = spent(), cpu_seconds(pipeline.redis), time.monotonic()
    for tick in range(ticks):
        send(2 * HOP - ticks + tick)
        time.sleep(max(began + (tick + 1) * SLOT_SECONDS - time.monotonic(), 0))
    steady, redis_steady = spent() - before, cpu_seconds(pipeline.redis) - redis_before
    pace = (time.monotonic() - began) / (ticks * SLOT_SECONDS)
    send(2 * HOP)
    closing = spent() - before - steady
    accepted = worker.metric("meterwatch_readings_total", outcome="accepted")
    assert accepted == homes * (2 * (HOP // 3) - ticks // 3 + ticks)
    assert worker.metric("meterwatch_appliance_kwh_total") > 0

    per_hop = steady / ticks * (HOP - 1) + closing
    detail = f"{steady / ticks / homes * 1e6:.1f} µs a reading, "
    detail += f"{closing / homes * 1e3:.2f} ms a window: "
    title = f"Live homes a core, from {homes:,} at {min(1 / pace, 1):.0%} of real time"
    yield at_least(title, homes * HOP * SLOT_SECONDS / per_hop, 100_000, "{:,.0f}", detail)
    yield at_most(
        "The worker's whole peak memory, a home", resident() / homes / 1e3, 40, "{:.1f} KB"
    )
    stored = pipeline.redis.client.info("memory")["used_memory"]
    yield at_most("Redis's memory a home", stored / homes / 1e3, 40, "{:.1f} KB")
    yield Figure("Redis's share of a core", f"{redis_steady / ticks / SLOT_SECONDS:.0%}")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.power", description=__doc__)
    parser.add_argument("--homes", type=int, default=100_000, help="0 leaves the worker out")
    parser.add_argument("--minutes", type=float, default=1, help="of live readings, at most 10")
    arguments = parser.parse_args()
    print("| Measure | Result | Target |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        print(*through_disaggregate(Path(scratch)), sep="\n", flush=True)
        if arguments.homes:
            print(*through_a_worker(Path(scratch), arguments.homes, arguments.minutes), sep="\n")


if __name__ == "__main__":
    main()
