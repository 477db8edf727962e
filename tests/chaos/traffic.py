"""A steady flow of simulated readings, and the outputs that it must lead to."""

import random
import threading
import time
from collections import Counter
from contextlib import contextmanager
from datetime import date, timedelta

import msgspec
import numpy as np

from meterwatch.power_messages import PowerReading
from producers.simulator import Simulation
from streams.power.stream import PowerStream
from streams.scan import scan
from streams.stream import Batch
from tests.chaos.malformed import malformed

METERS = 24
WARM_UP_DAYS = 70
POWER_HOMES = 4
POWER_READINGS = 100  # from each home, with each day of the other stream


class Traffic:
    """A third of the meters use librdkafka's own partitioner, so workers must forward them.
    One meter sends single readings, and one message in twenty is malformed."""

    def __init__(self, pipeline, seed, days_a_second):
        self.simulation = Simulation(METERS, 5000, seed, date(2012, 1, 1), event_share=1.0)
        self.days = self.messages = 0
        self.malformed = []
        self._pipeline, self._pace, self._random = pipeline, days_a_second, random.Random(seed)
        self._java = pipeline.producer()
        self._librdkafka = pipeline.producer(partitioner="consistent_random")
        self._watts = (
            self.simulation.power_frame(range(POWER_HOMES), range(2))["watts"]
            .to_numpy()
            .reshape(POWER_HOMES, -1, POWER_READINGS)
        )
        self._power = PowerStream(pipeline.settings)
        self._homes, self._power_sent = self._power.new_state(), []
        self.windows, self._appliance_alerts = [], []
        for _ in range(WARM_UP_DAYS):
            self._send_day()

    @contextmanager
    def flowing(self):
        stop = threading.Event()

        def flow():
            while not stop.wait(1 / self._pace):
                self._send_day()

        sender = threading.Thread(target=flow)
        sender.start()
        try:
            yield
            time.sleep(2 / self._pace)
        finally:
            stop.set()
            sender.join()
        assert self._java.flush(180) == self._librdkafka.flush(180) == 0

    def check(self):
        """Compare the output topics with `scan`, and return the number of alerts."""
        pipeline = self._pipeline
        pipeline.drain()
        expected = scan([self.simulation.frame(days=range(self.days))], pipeline.settings)
        self._disaggregate()
        alerts = sorted(
            expected.alerts + self._appliance_alerts,
            key=lambda alert: (alert.detected_at, alert.meter_id),
        )
        assert pipeline.alerts() == alerts
        windows = [message.value() for message in pipeline.read(pipeline.topics.appliances)]
        assert Counter(windows) == Counter(self.windows)
        rejected = Counter(
            (dict(message.headers())["reason"].decode(), message.value())
            for message in pipeline.read(pipeline.topics.rejected)
        )
        assert rejected == Counter(self.malformed)
        copies = Counter(message.value() for message in pipeline.read(pipeline.topics.interval))
        assert (len(copies), max(copies.values())) == (self.messages, 2), "forwarded once"
        return len(alerts)

    def _disaggregate(self):
        """What the power stream gives with no worker, for the messages since the last check."""
        messages, self._power_sent = self._power_sent, []
        ids, now = [message.meter_id for message in messages], np.full(len(messages), 2**60)
        batch = Batch(messages, ids, self._homes.find(ids), now)
        processed = self._power.process(self._homes, batch, 0)
        self.windows += [msgspec.json.encode(window) for _, window in processed.appliances]
        self._appliance_alerts += [alert for _, alert in processed.alerts]

    def _send_day(self):
        start = self.simulation.start_of(self.days)
        day = self.simulation.kwh(range(METERS), range(self.days, self.days + 1))[:, 0]
        for number, kwh in enumerate(day.tolist()):
            meter_id = self.simulation.meter_id(number)
            producer = self._librdkafka if number % 3 == 1 else self._java
            parts = [(start, kwh)]
            if number == 0:
                parts = [(start + timedelta(minutes=30 * at), one) for at, one in enumerate(kwh)]
            for first, values in parts:
                reading = {"meter_id": meter_id, "start": first, "kwh": values}
                self._send(producer, meter_id, msgspec.json.encode(reading))
        while len(self.malformed) * 20 < self.messages:
            meter_id = self.simulation.meter_id(self._random.randrange(METERS))
            self.malformed.append(malformed(len(self.malformed), meter_id))
            self._send(self._java, meter_id, self.malformed[-1][1])
        first = self.simulation.start_of(0) + timedelta(seconds=3 * POWER_READINGS * self.days)
        for number, watts in enumerate(self._watts[:, self.days % self._watts.shape[1]].tolist()):
            self._power_sent.append(reading := PowerReading(f"home{number}", first, watts))
            producer = self._librdkafka if number % 2 else self._java
            producer.produce(
                self._pipeline.topics.power, msgspec.json.encode(reading), reading.meter_id
            )
        self.days += 1

    def _send(self, producer, key, value):
        producer.produce(self._pipeline.topics.interval, value, key)
        producer.poll(0)
        self.messages += 1
