"""Feeds files and frames to Kafka."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

import msgspec
import polars as pl

from meterwatch.errors import InputError, SettingsError
from meterwatch.messages import IntervalReading
from meterwatch.progress import progress
from producers import files
from producers.kafka.intervals import interval_messages
from producers.kafka.power import power_messages
from producers.kafka.replay import Stream, replay
from producers.kafka.sender import Message, Sender

# Workers take each partition apart, and should find enough meters side by side in every one.
ABREAST = 512


def feed_files(
    sender: Sender, paths: Sequence[Path], options: files.ReadOptions, speed: float | None
) -> None:
    """Send each file to the topic for its kind of reading, at `speed` times real time if given."""
    options = replace(options, by_time=speed is not None)
    power = [path for path in paths if files.holds_power(path, options)]
    interval = [path for path in paths if path not in power]
    feed_frames(
        sender,
        _begun(files.read(interval, options, ABREAST)) if interval else (),
        _begun(files.read_power(power, options)) if power else (),
        speed,
    )


def feed_frames(
    sender: Sender,
    interval: Iterable[pl.DataFrame],
    power: Iterable[pl.DataFrame],
    speed: float | None,
) -> None:
    streams = [
        Stream(sender.topics.interval, iter(interval), interval_messages, pace(speed)),
        Stream(sender.topics.power, iter(power), power_messages, pace(speed)),
    ]
    with progress("Sending", None) as advance:
        replay(sender, streams, advance)


def feed_messages(sender: Sender, messages: Iterable[object]) -> None:
    """Send interval messages in the order given, once all of them have proved valid."""
    packed = []
    for number, given in enumerate(messages, 1):
        try:
            value = msgspec.json.encode(given)
            message = msgspec.json.decode(value, type=IntervalReading)
        except (TypeError, msgspec.MsgspecError) as error:
            raise InputError(f"message {number} is not an interval reading: {error}") from None
        if (message.kwh is msgspec.UNSET) == (message.event is None):
            raise InputError(f"message {number} needs `kwh` or `event`, but not both")
        readings = len(message.kwh) if isinstance(message.kwh, list) else int(not message.event)
        packed.append(Message(message.meter_id.encode(), value, readings))
    sender.send(sender.topics.interval, packed)


def pace(speed: float | None) -> float:
    if speed is not None and not speed > 0:
        raise SettingsError("the speed must be above 0: 1 is real time, and 1440 a day a minute")
    return speed or math.inf


def _begun(frames: Iterator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """A reader parses all its files before its first frame, so an unreadable one sends nothing."""
    return chain(list(islice(frames, 1)), frames)
