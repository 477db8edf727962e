"""`meterwatch.send`: readings from Python to Kafka."""

from collections.abc import Iterable, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars as pl

    from meterwatch.messages import IntervalReading
    from producers.kafka.sender import Sent


def send(
    readings: "pl.DataFrame | str | PathLike[str] | Iterable[IntervalReading | Mapping[str, Any]]",
    *,
    speed: float | None = None,
    **settings: Any,
) -> "Sent":
    """Send readings to Kafka, creating the topics, and return what the brokers confirmed.

    `readings` is a polars or pandas frame, the path of a file or folder, or interval messages as
    dicts. A frame with a `watts` column goes to the power topic. Frames and files are put in time
    order and can be paced by `speed`; messages go as they are. Other keywords are settings, such
    as `brokers`. Raises `InputError` for unusable input and `ServiceError` if Kafka fails.
    """
    import polars as pl

    from meterwatch.settings import load_settings
    from producers.files import ReadOptions, normalise, normalise_power
    from producers.kafka.feed import feed_files, feed_frames, feed_messages
    from producers.kafka.sender import Sender

    chosen = load_settings(**settings)
    options = ReadOptions(timezone=chosen.timezone, max_kw=chosen.max_kw, quiet=True)
    with Sender(chosen) as sender:
        if isinstance(readings, str | PathLike):
            feed_files(sender, [Path(readings)], options, speed)
        elif not hasattr(readings, "columns"):
            feed_messages(sender, readings)
        elif "watts" in (frame := pl.DataFrame(readings)).columns:
            feed_frames(sender, (), [normalise_power(frame, options)], speed)
        else:
            feed_frames(sender, [normalise(frame, options)], (), speed)
    return sender.sent
