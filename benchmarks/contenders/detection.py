"""What every contender shares with the worker: decoding, the engine and Redis checkpoints."""

import gc
import os
import sys
import time
from collections.abc import Sequence

import msgspec
import numpy as np

from meterwatch.messages import Alert, IntervalReading
from meterwatch.settings import load_settings
from meterwatch.topics import Topics
from streams.stream import Batch
from streams.worker.app import connect_services, warm_up


class Detection:
    """Takes settings from the environment, and the output topic and readings from the arguments.

    Unlike the worker, a contender publishes outside transactions, exports no metrics and has no
    bad message to allow for.
    """

    def __init__(self, checkpoints: bool = True) -> None:
        self.settings = load_settings()
        self.topic = Topics(self.settings.prefix).interval
        self.alert_topic, self.remaining = sys.argv[1], int(sys.argv[2])
        services, (self._stream, *_) = connect_services(self.settings)
        warm_up([self._stream])
        partitions = range(services.partition_counts[self.topic])
        self._mirrors = [services.mirror(self._stream, number) for number in partitions]
        self._fleets = [self._stream.new_state() for _ in partitions]
        for mirror, fleet in zip(self._mirrors, self._fleets, strict=True):
            mirror.claim(fleet)
        self._offsets = [0] * len(partitions)
        self._decode = msgspec.json.Decoder(IntervalReading).decode
        self._checkpoints = checkpoints
        self.start_clock()

    def start_clock(self) -> None:
        # A runtime that makes objects for each message gains most from a lazy collector.
        gc.freeze()
        gc.set_threshold(1_000_000)
        self._began, self._saved_at = time.process_time(), time.monotonic()

    def decode_and_process(self, partition: int, values: Sequence[bytes], end: int) -> list[Alert]:
        self.remaining -= len(values)
        return self.process(partition, list(map(self._decode, values)), end)

    def process(self, partition: int, messages: list[IntervalReading], end: int) -> list[Alert]:
        """`end` is the offset after the messages. The wall clock stands in for their timestamps."""
        fleet, now = self._fleets[partition], int(time.time())
        ids = [message.meter_id for message in messages]
        batch = Batch(messages, ids, fleet.find(ids), np.full(len(ids), now * 10**6))
        alerts = [alert for _, alert in self._stream.process(fleet, batch, now).alerts]
        self._offsets[partition] = end
        if time.monotonic() - self._saved_at > self.settings.checkpoint_seconds:
            self._checkpoint()
        return alerts

    def finish(self) -> None:
        """Write the last checkpoint, print the CPU seconds of all threads, and exit."""
        self._checkpoint()
        print(f"\n{time.process_time() - self._began}", file=sys.__stdout__, flush=True)
        os._exit(0)

    def _checkpoint(self) -> None:
        if self._checkpoints:
            for mirror, fleet, end in zip(self._mirrors, self._fleets, self._offsets, strict=True):
                mirror.write(mirror.prepare(fleet, end))
        self._saved_at = time.monotonic()
