"""The bytes that the engine keeps for a meter. A change to any layout here needs a new FORMAT.

A meter has one METER record, and one RING of four weeks of readings. Readings that start inside a
half hour go to further rings, one for each five-minute position that the meter uses.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detectors.days import SUMMARY_BYTES, YEAR, Record
from detectors.episodes import EPISODE, INTERVAL_KINDS
from detectors.theft.evidence import SUSPICION
from meterwatch.compiled import lean_kernel
from meterwatch.limits import LATE_DAYS, MAX_ID_BYTES
from meterwatch.messages import MINUTES

FORMAT = 1

RING_DAYS = LATE_DAYS + 1
POSITIONS = 6
LONGEST_DAY = 50  # half hours
MOST_HELD = 4

# A stored reading is an energy code with a bit for an estimate, and a form: the index of its
# length in MINUTES_OF_FORM (0 for an empty cell) under its export step.
ESTIMATED = 1 << 15
LENGTH, EXPORT_SHIFT = 7, 3
MINUTES_OF_FORM = np.array([0, *MINUTES, 0])

# A reading or event that passed validation.
ENTRY = np.dtype(
    [
        ("start", "<i8"),
        ("day", "<i4"),
        ("energy", "<u2"),
        ("form", "u1"),
        ("event", "u1"),
    ],
    align=True,
)

STORED_DAY = np.dtype(
    [
        ("day", "<i4"),
        ("minutes", "<u2"),  # covered so far, in all of the meter's rings
        ("flagged", "u1"),  # a bit for each kind that the day shows
        ("reported", "u1"),  # a bit for each kind of episode that it has been part of
        ("energy", "<u2", LONGEST_DAY),
        ("form", "u1", LONGEST_DAY),
        ("plain", "u1"),  # scored as 48 actual half hours without export, and not changed since
    ],
    align=True,
)
RING = np.dtype([("used", "u1"), ("days", STORED_DAY, RING_DAYS)], align=True)

METER = np.dtype(
    [
        # What each reading reads or changes.
        ("used", "u1"),
        ("blank", "u1"),  # forgotten, with nothing heard since
        ("held_count", "u1"),
        ("phase", "u1"),  # staggers the theft model
        ("newest_day", "<i4"),
        ("clock", "<i8"),  # the end of the newest reading
        ("deadline", "<i8"),  # the earliest time at which an unscored day stops waiting
        ("witness", "<i8"),  # a start far ahead of the clock, which a second one would confirm
        ("heard_at", "<u4"),  # wall clock
        ("unscored", "<u4"),  # a bit for each day of the ring
        ("due", "<u4"),
        ("rings", "<i4", POSITIONS),  # 1 + the row of each
        # What scoring a day or an event changes.
        ("first_day", "<i4"),  # where the baseline starts
        ("scored_day", "<i4"),
        ("export_day", "<i4"),
        ("restarted", "<i4"),  # whether days before `first_day` are no part of the baseline
        ("suspicion", SUSPICION),
        # What seldom changes.
        ("episodes", EPISODE, INTERVAL_KINDS),
        ("held", ENTRY, MOST_HELD),
        ("switched_at", "<i8"),  # the latest `disconnected` or `reconnected`
        ("moved_at", "<i8"),
        ("exchanged_at", "<i8"),
        ("tampered_at", "<i8"),
        ("off_from", "<i4"),  # the days of the latest disconnection
        ("off_until", "<i4"),
        ("id_length", "u1"),
        ("id", "u1", MAX_ID_BYTES),
        ("summaries", "u1", (YEAR, SUMMARY_BYTES)),
    ],
    align=True,
)
STILL_OFF = 2**31 - 1


def offset_of(field: str, dtype: np.dtype[Any] = METER) -> int:
    assert dtype.fields
    return dtype.fields[field][1]


# The parts in which a checkpoint writes these records.
HEAD, SCORES, CASES, IDENTITY, FIRST_WEEK = range(5)
METER_CUTS = [
    *(0, offset_of("first_day"), offset_of("episodes"), offset_of("id_length")),
    *range(
        offset_of("summaries"), offset_of("summaries") + YEAR * SUMMARY_BYTES, 7 * SUMMARY_BYTES
    ),
]
RING_CUTS = [0, *range(offset_of("days", RING), RING.itemsize, STORED_DAY.itemsize)]


class State(NamedTuple):
    """A fleet's arrays and its calendar, as the kernels take them."""

    meters: NDArray[Any]
    meters_changed: NDArray[np.uint64]
    rings: NDArray[Any]
    rings_changed: NDArray[np.uint64]
    midnight: NDArray[np.int64]
    clock_change: NDArray[np.int64]


@lean_kernel
def touch(changed: NDArray[np.uint64], row: int, part: int) -> None:
    changed[row] |= np.uint64(1) << np.uint64(part)


@lean_kernel
def touch_summary(state: State, row: int, day: int) -> None:
    touch(state.meters_changed, row, FIRST_WEEK + day % YEAR // 7)


@lean_kernel
def stored_day(state: State, meter: Record, day: int) -> Record:
    """The cell of the meter's first ring that holds `day`, if its own `day` agrees."""
    return state.rings[meter.rings[0] - 1].days[day % RING_DAYS]


@lean_kernel
def touch_day(state: State, meter: Record, day: int) -> None:
    touch(state.rings_changed, meter.rings[0] - 1, 1 + day % RING_DAYS)


@lean_kernel
def oldest_day(meter: Record) -> int:
    """The first day of the baseline that still has a summary."""
    return int(max(meter.first_day, meter.newest_day - YEAR + 1))


@lean_kernel
def erase_summaries(state: State, row: int, first: int, last: int) -> None:
    summaries = state.meters[row].summaries
    for day in range(max(first, last - YEAR + 1), last + 1):
        for byte in range(SUMMARY_BYTES):
            if summaries[day % YEAR, byte]:
                summaries[day % YEAR, byte] = 0
                touch_summary(state, row, day)
