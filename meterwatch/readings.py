"""Interval readings as columns: what file readers and the decoder hand to the engine."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from meterwatch.messages import EVENTS

if TYPE_CHECKING:
    import polars as pl


class Outcome(IntEnum):
    """What became of one row. From `LATE` on, the row goes to the rejected topic."""

    ACCEPTED = 0
    MISSING = 1
    DUPLICATE = 2
    REVISED = 3
    EVENT = 4
    LATE = 5
    BAD_METER_ID = 6
    BAD_INTERVAL = 7
    OUT_OF_RANGE = 8
    FUTURE = 9
    OFF_GRID = 10
    NEGATIVE = 11
    IMPLAUSIBLE = 12
    FAR_AHEAD = 13
    TOO_MANY_METERS = 14

    @property
    def counted_as(self) -> str:
        """The outcome's label in `meterwatch_readings_total`."""
        return "rejected" if self > Outcome.LATE else self.name.lower()


@dataclass(frozen=True, slots=True)
class Readings:
    """One row per reading or meter event, each meter's in the order of their arrival."""

    meter_ids: Sequence[str]  # may name a meter more than once
    meter: NDArray[np.int32]  # index into meter_ids
    start: NDArray[np.int64]  # microseconds since 1970, UTC
    minutes: NDArray[np.int16]
    kwh: NDArray[np.float64]  # NaN: missing
    export_kwh: NDArray[np.float64]  # NaN: not reported
    estimated: NDArray[np.bool_]
    event: NDArray[np.uint8]  # 0: a reading; otherwise 1 + its index in EVENTS

    def __len__(self) -> int:
        return len(self.meter)

    @classmethod
    def from_frame(cls, frame: "pl.DataFrame") -> Self:
        """Take the rows of a frame that has `frame_schema()`."""
        import polars as pl

        runs = frame["meter_id"].rle().struct.unnest()
        return cls(
            meter_ids=runs["value"].fill_null("").to_list(),
            meter=np.repeat(np.arange(len(runs), dtype=np.int32), runs["len"].to_numpy()),
            start=frame["start"].cast(pl.Int64).fill_null(0).to_numpy(writable=True),
            minutes=frame["minutes"].fill_null(0).to_numpy(writable=True),
            kwh=frame["kwh"].to_numpy(writable=True),
            export_kwh=frame["export_kwh"].to_numpy(writable=True),
            estimated=frame["estimated"].fill_null(False).to_numpy(writable=True),
            event=(frame["event"].to_physical() + 1)
            .fill_null(0)
            .cast(pl.UInt8)
            .to_numpy(writable=True),
        )


def frame_schema() -> "pl.Schema":
    """The columns of a frame of readings. `kwh` is null for a missing reading and for an event."""
    import polars as pl

    return pl.Schema(
        {
            "meter_id": pl.String(),
            "start": pl.Datetime("us", "UTC"),
            "minutes": pl.Int16(),
            "kwh": pl.Float64(),
            "export_kwh": pl.Float64(),
            "estimated": pl.Boolean(),
            "event": pl.Enum(EVENTS),
        }
    )
