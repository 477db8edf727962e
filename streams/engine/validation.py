"""The checks that need only the reading itself."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.calendar import DAY, END_DAY, FIRST_DAY, HALF_HOUR
from detectors.codes import code_of, export_step_of
from meterwatch.compiled import lean_kernel
from meterwatch.limits import MAX_AHEAD_SECONDS
from meterwatch.readings import Outcome, Readings
from meterwatch.times import SECOND_US
from streams.engine.state import (
    ENTRY,
    ESTIMATED,
    EXPORT_SHIFT,
    LONGEST_DAY,
    MINUTES_OF_FORM,
    POSITIONS,
)

STEP_SECONDS = HALF_HOUR // POSITIONS

ACCEPTED, MISSING, DUPLICATE, REVISED, EVENT, LATE = (int(o) for o in list(Outcome)[:6])
FAR_AHEAD = int(Outcome.FAR_AHEAD)
_BAD_INTERVAL, _OUT_OF_RANGE = int(Outcome.BAD_INTERVAL), int(Outcome.OUT_OF_RANGE)
_FUTURE, _OFF_GRID = int(Outcome.FUTURE), int(Outcome.OFF_GRID)
_NEGATIVE, _IMPLAUSIBLE = int(Outcome.NEGATIVE), int(Outcome.IMPLAUSIBLE)


def validate(
    readings: Readings,
    received_us: NDArray[np.int64] | int,
    midnight: NDArray[np.int64],
    max_kw: float,
) -> tuple[NDArray[Any], NDArray[np.uint8], NDArray[np.uint8]]:
    """Each row's ENTRY, its position in the half hour, and its outcome so far."""
    count = len(readings)
    entries = np.zeros(count, ENTRY)
    positions, outcomes = np.zeros(count, np.uint8), np.zeros(count, np.uint8)
    received = np.array(received_us, np.int64, ndmin=1)
    _check(
        readings.start,
        readings.minutes,
        readings.kwh,
        readings.export_kwh,
        readings.estimated,
        readings.event,
        received,
        midnight,
        float(max_kw),
        entries,
        positions,
        outcomes,
    )
    return entries, positions, outcomes


@lean_kernel
def _check(
    start_us: NDArray[np.int64],
    lengths: NDArray[np.int16],
    kwh: NDArray[np.float64],
    export_kwh: NDArray[np.float64],
    estimated: NDArray[np.bool_],
    events: NDArray[np.uint8],
    received_us: NDArray[np.int64],
    midnight: NDArray[np.int64],
    max_kw: float,
    entries: NDArray[Any],
    positions: NDArray[np.uint8],
    outcomes: NDArray[np.uint8],
) -> None:
    day = FIRST_DAY
    for i in range(len(entries)):
        entry, minutes, start = entries[i], lengths[i], start_us[i] // SECOND_US
        if not midnight[FIRST_DAY] <= start < midnight[END_DAY]:
            outcomes[i] = _OUT_OF_RANGE
            continue
        if start_us[i] - MAX_AHEAD_SECONDS * SECOND_US > received_us[min(i, len(received_us) - 1)]:
            outcomes[i] = _FUTURE
            continue
        if not midnight[day] <= start < midnight[day + 1]:
            day = start // DAY + 1
            while midnight[day] > start:
                day -= 1
        entry.start, entry.day, entry.event = start, day, events[i]
        if entry.event:
            outcomes[i] = EVENT
            continue
        length = 0
        for form in range(1, len(MINUTES_OF_FORM) - 1):
            length += form * (MINUTES_OF_FORM[form] == minutes)
        step = (start - midnight[day]) // STEP_SECONDS
        position = step % POSITIONS
        on_grid = start_us[i] == (midnight[day] + step * STEP_SECONDS) * SECOND_US
        if minutes == 1440:
            on_grid &= step == 0
        elif position and length:
            on_grid &= 5 * position % minutes == 0
        if not length:
            outcomes[i] = _BAD_INTERVAL
        elif np.isnan(kwh[i]):
            outcomes[i] = MISSING
        elif not on_grid or step >= LONGEST_DAY * POSITIONS:
            outcomes[i] = _OFF_GRID
        elif kwh[i] < 0 or export_kwh[i] < 0:
            outcomes[i] = _NEGATIVE
        elif kwh[i] * 60 > max_kw * minutes or export_kwh[i] * 60 > max_kw * minutes:
            outcomes[i] = _IMPLAUSIBLE
        else:
            entry.energy = code_of(kwh[i] * 1000) | ESTIMATED * estimated[i]
            entry.form = length | export_step_of(export_kwh[i] * 1000) << EXPORT_SHIFT
            positions[i] = position
