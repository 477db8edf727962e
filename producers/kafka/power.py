"""Packs a frame of power readings into list messages."""

from collections.abc import Iterator
from datetime import timedelta

import msgspec
import numpy as np
import polars as pl

from meterwatch.power_messages import PowerReading
from meterwatch.times import EPOCH, HOUR_US, SECOND_US
from producers.kafka.intervals import FIRST_US, LARGEST, LAST_US
from producers.kafka.sender import Message


def power_messages(frame: pl.DataFrame) -> Iterator[Message]:
    """Yield lists of at most an hour, with the meters interleaved in time order.

    `frame` has `meter_id`, `start`, `seconds` and `watts`, and each meter's rows in time order.
    """
    start, seconds = pl.col("start"), pl.col("seconds")
    frame = frame.select(
        pl.col("meter_id").fill_null(""),
        start.to_physical().fill_null(0).clip(FIRST_US, LAST_US),
        seconds.cast(pl.Int64).fill_null(0),
        # Through text, so that a float32 of 312.1 is not sent as 312.1000061035156.
        pl.col("watts").cast(pl.String).cast(pl.Float64).clip(-LARGEST, LARGEST),
    ).sort("meter_id", maintain_order=True)
    run = pl.struct("meter_id", "seconds", hour=start // HOUR_US).rle_id()
    continues = (
        (run.diff() == 0) & (start.diff() == seconds * SECOND_US) & seconds.is_between(1, 10)
    )
    first = np.flatnonzero(~frame.select(continues.fill_null(False)).to_series().to_numpy())
    heads = frame[first].select("meter_id", "start", "seconds", low=first)
    heads = heads.with_columns(high=pl.col("low").shift(-1, fill_value=len(frame)))
    watts = frame["watts"].to_numpy()
    for meter_id, start_us, step, low, high in heads.sort(
        start // HOUR_US, maintain_order=True
    ).iter_rows():
        at = EPOCH + timedelta(microseconds=start_us)
        message = PowerReading(meter_id, at, watts[low:high].tolist(), step)
        yield Message(meter_id.encode(), msgspec.json.encode(message), high - low)
