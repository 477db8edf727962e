"""Packs a frame of interval readings into list messages that mean exactly what its rows mean."""

import sys
from collections.abc import Iterator
from datetime import timedelta
from typing import Any

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from meterwatch.limits import is_valid_id
from meterwatch.messages import EVENTS, MINUTES, IntervalReading
from meterwatch.readings import Readings
from meterwatch.times import DAY_US, EPOCH, MINUTE_US
from producers.kafka.days import plain_days
from producers.kafka.sender import Message

# A week of 5-minute readings with exports is under 100 KB, well within the message limit.
WEEK_US = 7 * DAY_US
# JSON has no infinity and RFC 3339 no year past 9999. The nearest values are rejected alike.
LARGEST = sys.float_info.max
FIRST_US, LAST_US = -62_135_596_800_000_000, 253_402_300_799_000_000


def interval_messages(frame: pl.DataFrame) -> Iterator[Message]:
    """Yield lists of a week at most, or half a year of days, interleaving meters in time order.

    `frame` has `frame_schema()` and each meter's rows in time order.
    """
    if frame.is_empty():
        return
    rows = Readings.from_frame(frame)
    if len(set(rows.meter_ids)) < len(rows.meter_ids):
        rows = Readings.from_frame(frame.sort("meter_id", maintain_order=True))
    keys = [meter_id.encode() for meter_id in rows.meter_ids]
    start = rows.start.clip(FIRST_US, LAST_US)
    kwh, export = rows.kwh.clip(-LARGEST, LARGEST), rows.export_kwh.clip(-LARGEST, LARGEST)

    first = np.flatnonzero(~_continues(rows))
    last = np.append(first[1:], len(rows))
    exports = np.logical_or.reduceat(~np.isnan(export), first)
    order = np.argsort(start[first] // WEEK_US, kind="stable")
    first, last, exports = first[order], last[order], exports[order]
    heads = (rows.meter, start, rows.minutes, rows.estimated, rows.event)

    encode = msgspec.json.Encoder().encode
    for low, high, exported, meter, start_us, minutes, estimated, event in _rows_of(
        first, last, exports, *(column[first] for column in heads)
    ):
        message = IntervalReading(rows.meter_ids[meter], EPOCH + timedelta(microseconds=start_us))
        if event:
            message.event = EVENTS[event - 1]
        else:
            # msgspec writes NaN as null.
            values = slice(low, high) if high - low > 1 else low
            message.kwh = kwh[values].tolist()
            message.export_kwh = export[values].tolist() if exported else None
            message.minutes, message.estimated = minutes, estimated
        yield Message(keys[meter], encode(message), 0 if event else high - low)


def _continues(rows: Readings) -> NDArray[np.bool_]:
    """Whether each row can follow the row before it in one list.

    Whatever a worker refuses as a whole message goes singly, to be counted once per reading.
    """
    usable_id = np.array([is_valid_id(meter_id) for meter_id in rows.meter_ids])
    listable = (rows.event == 0) & np.isin(rows.minutes, MINUTES) & usable_id[rows.meter]
    continues = np.zeros(len(rows), np.bool_)
    continues[1:] = (
        listable[1:]
        & listable[:-1]
        & (rows.start[1:] > FIRST_US)
        & (rows.start[1:] < LAST_US)
        & (np.diff(rows.start) == rows.minutes[1:].astype(np.int64) * MINUTE_US)
    )
    daily = rows.minutes == 1440
    span = rows.start // WEEK_US
    span[daily] //= 26
    for column in (rows.meter, rows.minutes, rows.estimated, span):
        continues[1:] &= column[1:] == column[:-1]
    next_days = np.flatnonzero(continues & daily)
    continues[next_days] = plain_days(rows.start[next_days - 1])
    return continues


def _rows_of(*columns: NDArray[Any]) -> Iterator[tuple[Any, ...]]:
    """Python values, made a slice at a time: a frame of daily readings has millions of rows."""
    for low in range(0, len(columns[0]), 65_536):
        yield from zip(*(column[low : low + 65_536].tolist() for column in columns), strict=True)
