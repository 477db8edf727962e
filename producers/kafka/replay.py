"""Sends frames of readings at full speed, or paced as if they were happening."""

import math
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import timedelta

import polars as pl

from meterwatch.times import DAY_US
from producers.kafka.sender import Message, Sender

TICK_SECONDS = 0.25


@dataclass
class Stream:
    """Frames on their way to one topic. A paced stream's frames are in time order."""

    topic: str
    frames: Iterator[pl.DataFrame]
    pack: Callable[[pl.DataFrame], Iterable[Message]]
    speed: float = math.inf  # seconds of readings per second
    # If set, a reading also waits until the wall clock is this far past its start.
    behind_now: timedelta | None = None

    finished: bool = field(default=False, init=False)
    _rest: pl.DataFrame = field(default_factory=pl.DataFrame, init=False)
    _clock_us: float = field(default=-math.inf, init=False)

    def due(self, elapsed_seconds: float) -> Iterator[pl.DataFrame]:
        """Move the stream's clock on, and yield the rows that it has passed."""
        if self.speed == math.inf and self.behind_now is None:
            yield from self.frames
            self.finished = True
            return
        self._clock_us += min(self.speed * elapsed_seconds * 1e6, 2.0**62)
        while self._refill():
            start = self._rest["start"].to_physical().fill_null(0)
            # One stray stamp must not hold a replay up for years.
            if start[0] > self._clock_us + DAY_US * 1.1:
                self._clock_us = start[0]
            until = min(self._clock_us, 2.0**62)
            if self.behind_now is not None:
                until = min(until, (time.time() - self.behind_now.total_seconds()) * 1e6)
            if not (count := start.search_sorted(math.ceil(until), side="right")):
                return
            ready, self._rest = self._rest[:count], self._rest[count:]
            yield ready

    def _refill(self) -> bool:
        while self._rest.is_empty() and not self.finished:
            if (frame := next(self.frames, None)) is None:
                self.finished = True
            else:
                self._rest = frame.sort("start", maintain_order=True)
        return not self.finished


def replay(
    sender: Sender, streams: Sequence[Stream], advance: Callable[[float], None] = lambda rows: None
) -> None:
    """Send every stream to its end. Streams have no order between them, so each has a clock."""
    before = time.monotonic()
    while streams := [stream for stream in streams if not stream.finished]:
        now = time.monotonic()
        for stream in streams:
            for frame in stream.due(max(now - before, 1e-9)):
                sender.send(stream.topic, stream.pack(frame))
                advance(len(frame))
        sender.flush()
        before = now
        if not all(stream.finished for stream in streams):
            time.sleep(max(0, now + TICK_SECONDS - time.monotonic()))
