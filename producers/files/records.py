"""The rows that every format is parsed into, before each meter's are seen together."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from producers.files.spool import Records

NO_TIME = np.iinfo(np.int64).min

Times = NDArray[np.int64]  # microseconds since 1970
Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]

RECORD = np.dtype(
    [
        ("start", "i8"),  # UTC; at first the interval's end, if its origin's stamps are ends
        ("kwh", "f8"),  # NaN: missing
        ("export", "f8"),
        ("meter", "u4"),
        ("line", "u4"),  # beside `meter`, so that the words after it seldom vary: see `_Run`
        ("origin", "u4"),
        ("channel", "u4"),  # 0: the whole meter
        ("minutes", "i2"),  # 0: not stated
        ("fold", "i2"),  # minutes to the other instant that shows the same clock time
        ("event", "u1"),  # 0: a reading; otherwise 1 + its index in EVENTS
        ("estimated", "?"),
        ("mean_power", "?"),  # the values are still kW
        ("kept", "?"),  # the reading that stands for its interval
    ]
)


@dataclass
class Origin:
    """How one file, sheet or channel was understood."""

    name: str
    format: str
    index: int = 0
    unit: str = ""
    zone: str = ""  # the clock of its stamps, in words
    wall_clock: bool = False  # its stamps are taken to follow --timezone
    ends: bool = False
    cumulative: bool = False
    intervals: bool = False  # it says that its values are no running totals
    net: bool = False  # it says that a negative value is an export
    nameless: bool = False  # its meter is named after the file
    usual_minutes: int = 0  # where the stamps cannot tell
    place: str = "line"  # what its `line` counts

    def at(self, line: int) -> str:
        return f"{self.name}, {self.place} {line}" if line else self.name


def new_records(rows: int, **columns: Any) -> Records:
    records = np.zeros(rows, RECORD)
    for name, values in ({"export": np.nan} | columns).items():
        records[name] = values
    return records


def changes(*columns: NDArray[Any]) -> Mask:
    """True for the first row, and for each that differs from the row before."""
    changed = np.zeros(len(columns[0]), np.bool_)
    changed[:1] = True
    for column in columns:
        changed[1:] |= column[1:] != column[:-1]
    return changed


def fill_forward(values: NDArray[Any], known: Mask, firsts: Mask) -> NDArray[Any]:
    """Each row takes the last known value of its group, or else that of the group's first row."""
    return values[np.maximum.accumulate(np.where(known | firsts, np.arange(len(values)), 0))]
