"""Quix Streams, with raw bytes going straight to a sink that gathers them by partition."""

import tempfile
from collections import defaultdict

from msgspec.json import encode
from quixstreams import Application
from quixstreams.sinks import BaseSink

from benchmarks.contenders.detection import Detection

BATCH = 5_000

detection = Detection()
app = Application(
    detection.settings.brokers,
    consumer_group=detection.alert_topic,
    auto_offset_reset="earliest",
    consumer_extra_config={"fetch.queue.backoff.ms": 10},
    state_dir=tempfile.gettempdir(),
    broker_availability_timeout=0,
    loglevel="ERROR",
)
producer = app.get_producer()


class EngineSink(BaseSink):
    def __init__(self):
        super().__init__()
        self._values, self._ends = defaultdict(list), {}

    def add(self, value, key, timestamp, headers, topic, partition, offset):
        values = self._values[partition]
        values.append(value)
        self._ends[partition] = offset + 1
        if len(values) == BATCH:
            self._detect(partition)

    def flush(self):
        for partition in list(self._values):
            self._detect(partition)
        producer.flush()

    def _detect(self, partition):
        values = self._values.pop(partition)
        for alert in detection.decode_and_process(partition, values, self._ends[partition]):
            producer.produce(detection.alert_topic, encode(alert), alert.meter_id.encode())
        if not detection.remaining:
            producer.flush()
            detection.finish()


topic = app.topic(detection.topic, value_deserializer="bytes", key_deserializer="bytes")
app.dataframe(topic).sink(EngineSink())
detection.start_clock()
app.run()
