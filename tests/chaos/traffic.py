"""A steady flow of simulated readings, and the outputs that it must lead to."""

import random
import threading
import time
from collections import Counter
from contextlib import contextmanager
from datetime import date, timedelta

import msgspec

from producers.simulator import Simulation
from streams.scan import scan
from tests.chaos.malformed import malformed

METERS = 24
WARM_UP_DAYS = 70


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
        assert pipeline.alerts() == expected.alerts
        rejected = Counter(
            (dict(message.headers())["reason"].decode(), message.value())
            for message in pipeline.read(pipeline.topics.rejected)
        )
        assert rejected == Counter(self.malformed)
        copies = Counter(message.value() for message in pipeline.read(pipeline.topics.interval))
        assert (len(copies), max(copies.values())) == (self.messages, 2), "forwarded once"
        return len(expected.alerts)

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
        self.days += 1

    def _send(self, producer, key, value):
        producer.produce(self._pipeline.topics.interval, value, key)
        producer.poll(0)
        self.messages += 1
