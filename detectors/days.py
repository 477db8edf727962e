"""A day as a grid of 48 clock half hours, and as the 11-byte summary that is kept for a year."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.codes import (
    LEVEL_OF_CODE,
    LEVEL_OF_DAY_CODE,
    UNKNOWN,
    WH_OF_CODE,
    code_of,
    export_step_of,
)
from meterwatch.compiled import kernel, lean_kernel

SLOTS = 48
YEAR = 53 * 7

# The bytes of a summary. The first eight are levels; NIGHT, MIDDAY and EVENING are those of the
# quietest three hours around each third of the day, which show the base load, fridge included.
MINIMUM, MEDIAN, HIGH, MAXIMUM, ROUGHNESS, NIGHT, MIDDAY, EVENING = range(8)
TOTAL, _TOTAL_HIGH, FORM, SUMMARY_BYTES = range(8, 12)
_QUIET_SLOTS = 6
STATISTICS = TOTAL + 1

# The form byte: the resolution, a bit for a day that is no evidence of theft, and the export step.
NO_DATA, HALF_HOURLY, HOURLY, DAILY = range(4)
RESOLUTION, PARTIAL, EXPORT_SHIFT = 3, 4, 3

# A total's code leaves one bit, which says that many half hours equal the day's maximum.
_PLATEAU = 128
_PLATEAU_SLOTS = 5

FEWEST_SLOTS = 20
_LONGEST_FILLED_GAP = 2
_MOST_FILLED = 12

Summaries = NDArray[np.uint8]  # days x SUMMARY_BYTES; day d is row d % len(summaries)
Record = Any  # one element of a structured array, inside a kernel


@lean_kernel
def form_of(summaries: Summaries, day: int) -> int:
    return int(np.int64(summaries[day % len(summaries), FORM]))


@lean_kernel
def is_whole(summaries: Summaries, day: int) -> bool:
    """Whether enough of the day was measured for it to be evidence, or part of a baseline."""
    form = form_of(summaries, day)
    return form & RESOLUTION != NO_DATA and form & PARTIAL == 0


@lean_kernel
def total_code(summaries: Summaries, day: int) -> int:
    row = day % len(summaries)
    return int(summaries[row, TOTAL] + 256 * (np.int64(summaries[row, _TOTAL_HIGH]) % _PLATEAU))


@lean_kernel
def has_plateau(summaries: Summaries, day: int) -> bool:
    return bool(summaries[day % len(summaries), _TOTAL_HIGH] >= _PLATEAU)


@lean_kernel
def statistic(summaries: Summaries, day: int, which: int) -> int:
    """One of a day's levels. That of `TOTAL` is the level of its mean half hour."""
    if which == TOTAL:
        return int(np.int64(LEVEL_OF_DAY_CODE[total_code(summaries, day)]))
    return int(np.int64(summaries[day % len(summaries), which]))


@lean_kernel
def metered_between(summaries: Summaries, first: int, last: int) -> tuple[float, int]:
    """The watt-hours of the measured days from `first` to `last`, and how many they are."""
    wh, days = 0.0, 0
    for day in range(first, last + 1):
        if form_of(summaries, day) & RESOLUTION:
            wh, days = wh + WH_OF_CODE[total_code(summaries, day)], days + 1
    return wh, days


@lean_kernel
def grid_levels(wh: NDArray[np.float32], export_wh: NDArray[np.float32], out: NDArray[Any]) -> None:
    """wh, export_wh, out: slots. While a home exports, its import says nothing about its load."""
    for slot in range(SLOTS):
        known = wh[slot] >= 0 and not export_wh[slot] > 0
        out[slot] = LEVEL_OF_CODE[code_of(wh[slot])] if known else UNKNOWN


@kernel
def summarise(
    wh: NDArray[np.float32],
    export_wh: NDArray[np.float32],
    resolution: int,
    changed_wh: float,
    out: NDArray[np.uint8],
) -> None:
    """wh, export_wh: slots, NaN where not measured. out: SUMMARY_BYTES.

    `changed_wh` is what a clock change adds to the grid's sum. Gaps count at the day's mean.
    """
    # Rows: the half hours' levels, and the levels of the steps between them.
    levels = np.empty((2, SLOTS), np.uint8)
    count = gap = longest_gap = 0
    total = exported = previous = peak = 0.0
    stride = 2 if resolution == HOURLY else 1
    for slot in range(SLOTS):
        if not wh[slot] >= 0:
            gap += 1
            longest_gap = max(longest_gap, gap)
            continue
        levels[0, count] = LEVEL_OF_CODE[code_of(wh[slot])]
        levels[1, count] = LEVEL_OF_CODE[code_of(abs(wh[slot] - previous))]
        total, previous, count, gap = total + wh[slot], wh[slot], count + 1, 0
        peak = max(peak, wh[slot])
        exported += export_wh[slot] if export_wh[slot] > 0 else 0
    for byte in range(SUMMARY_BYTES):
        out[byte] = 0
    if count < FEWEST_SLOTS:
        return
    code = code_of(max(total * SLOTS / count + changed_wh, 0.0))
    out[TOTAL], out[_TOTAL_HIGH] = code & 255, code >> 8
    partial = longest_gap > _LONGEST_FILLED_GAP or count < SLOTS - _MOST_FILLED
    out[FORM] = resolution | PARTIAL * partial | export_step_of(exported) << EXPORT_SHIFT
    if resolution == DAILY:
        return
    at_peak = 0
    for slot in range(SLOTS):
        at_peak += wh[slot] > 0.995 * peak
    out[_TOTAL_HIGH] |= _PLATEAU * (at_peak >= _PLATEAU_SLOTS * stride)
    out[MINIMUM] = _ranked(levels[0], count, 0)
    out[MEDIAN] = _ranked(levels[0], count, count // 2)
    out[HIGH] = _ranked(levels[0], count, count - 1 - count // 6)
    out[MAXIMUM] = _ranked(levels[0], count, count - 1)
    # The lower third of the steps is the cycling of a fridge, which goes on in an empty home.
    # Every other step of an hourly grid is zero.
    out[ROUGHNESS] = _ranked(levels[1], count, count * stride // 3)
    for third in range(3):
        out[NIGHT + third] = LEVEL_OF_CODE[code_of(_quietest(wh, third * SLOTS // 3, peak))]


@lean_kernel
def _quietest(wh: NDArray[np.float32], first: int, peak: float) -> float:
    """The least mean of three measured hours whose middle is in the eight hours from `first`."""
    least = peak * _QUIET_SLOTS
    for middle in range(first, first + SLOTS // 3):
        start, total = min(max(middle - _QUIET_SLOTS // 2, 0), SLOTS - _QUIET_SLOTS), 0.0
        for slot in range(_QUIET_SLOTS):
            total += wh[start + slot]
        least = total if total < least else least
    return least / _QUIET_SLOTS


@lean_kernel
def _ranked(levels: NDArray[np.uint8], count: int, rank: int) -> int:
    """The level at `rank` among the first `count`, by bisection: sorting mispredicts branches."""
    found = 0
    for bit in range(7, -1, -1):
        trial, below = np.uint8(found | 1 << bit), np.uint8(0)
        for slot in range(SLOTS):
            below = np.uint8(below + ((levels[slot] < trial) & (slot < count)))
        found |= (1 if below <= rank else 0) << bit
    return found


def daily_kwh(summaries: Summaries) -> NDArray[np.float32]:
    """summaries: ... x SUMMARY_BYTES. Each day's kWh, NaN where it was not measured."""
    codes = summaries[..., TOTAL] + 256 * (summaries[..., _TOTAL_HIGH].astype(np.int32) % _PLATEAU)
    return np.where(summaries[..., FORM] & RESOLUTION, WH_OF_CODE[codes] / 1000, np.float32("nan"))
