"""The daily tensor: each half hour against the same half hour of the meter's last four weeks.

A context vector follows it, with the statistics of the day and of the two before it. A half hour
that was not measured is all zeros, which is what an ordinary one looks like.
"""

import numpy as np
from numpy.typing import NDArray

from detectors.codes import LEVELS_PER_LOG, UNKNOWN
from detectors.days import (
    DAILY,
    FEWEST_SLOTS,
    HOURLY,
    MAXIMUM,
    MINIMUM,
    RESOLUTION,
    SLOTS,
    STATISTICS,
    TOTAL,
    Summaries,
    form_of,
    is_whole,
    statistic,
)
from meterwatch.compiled import kernel, lean_kernel

BELOW_MEAN, BELOW_LOW, ABOVE_HIGH, ABOVE_FLOOR, ABOVE_PEAK, IS_ZERO, YESTERDAY, SPARSE = range(8)
STEP, ABOVE_LOWEST, ABOVE_ALIKE, CHANNELS = range(8, 12)
CONTEXT_DAYS = 3
# Beside a summary's statistics: how much the level moves in the day, and how long it is zero.
_MOVEMENT, _ZEROS, FIGURES = range(STATISTICS, STATISTICS + 3)
CONTEXT = FIGURES * (CONTEXT_DAYS + 3) + CONTEXT_DAYS + 7
WIDTH = SLOTS * CHANNELS + CONTEXT
# Counted from the end: how far the day is from the two most alike days, and from the mean one.
NEAREST, SECOND_NEAREST, MEAN_DISTANCE = range(-7, -4)

# The network's classes are a normal day, then the first five of KINDS.
FAULT_KINDS = 5
CLASSES = 1 + FAULT_KINDS
USAGE_DROP, MAIN_LINE_FAULT, BRANCH_LINE_FAULT, USAGE_SURGE, INTERMITTENT_SURGE = range(FAULT_KINDS)

SHORTEST_HISTORY = 21
_FEWEST_REFERENCE_DAYS = 10
_PER_LEVEL = np.float32(1 / LEVELS_PER_LOG)
_LIMIT = np.float32(4)

Levels = NDArray[np.uint8]  # days x SLOTS; day d is row d % len(levels)


@kernel
def fill_fault_tensor(
    levels: Levels,
    summaries: Summaries,
    day: int,
    candidates: NDArray[np.int64],
    out: NDArray[np.float32],
) -> bool:
    """Write the day's tensor to out: WIDTH. False if too little is known to score it.

    `candidates` are the days that may show what is usual; the two before `day` are left out,
    since a fault may have begun on them.
    """
    resolution = form_of(summaries, day) & RESOLUTION
    # The half hours' levels, then the day's statistics: their sum, count, and two most extreme.
    columns = SLOTS + 16
    sums, counts = np.zeros(columns, np.int16), np.zeros(columns, np.uint8)
    lows, highs = np.empty((2, columns), np.uint8), np.zeros((2, columns), np.uint8)
    values = np.empty(columns, np.uint8)
    for column in range(columns):
        lows[0, column] = lows[1, column] = values[column] = UNKNOWN
    today, yesterday = levels[day % len(levels)], levels[(day - 1) % len(levels)]
    # The distance and the number of the two days that are most like this one.
    nearest, second, distances = (np.inf, day), (np.inf, day), 0.0
    for other in candidates:
        comparable = form_of(summaries, other) & RESOLUTION == resolution
        if 0 <= day - other < CONTEXT_DAYS or not (comparable and is_whole(summaries, other)):
            continue
        _day_values(levels, summaries, other, values)
        distance = _distance(today, values)
        distances += distance
        if distance < nearest[0]:
            nearest, second = (distance, other), nearest
        elif distance < second[0]:
            second = distance, other
        for column in range(columns):
            value = values[column]
            known = value if value != UNKNOWN else np.uint8(0)
            sums[column] += known
            counts[column] += value != UNKNOWN
            lows[1, column] = min(lows[1, column], max(lows[0, column], value))
            lows[0, column] = min(lows[0, column], value)
            highs[1, column] = max(highs[1, column], min(highs[0, column], known))
            highs[0, column] = max(highs[0, column], known)
    days = counts[SLOTS]
    if not resolution or days < _FEWEST_REFERENCE_DAYS:
        return False
    means = np.empty(columns, np.float32)
    for column in range(columns):
        means[column] = sums[column] / np.float32(max(counts[column], 1))

    for at in range(WIDTH):
        out[at] = 0
    alike = levels[second[1] % len(levels)]
    has_yesterday = form_of(summaries, day - 1) & RESOLUTION == resolution
    measured = 0
    for slot in range(SLOTS):
        at = slot * CHANNELS
        out[at + SPARSE] = 1 - counts[slot] / days
        if today[slot] == UNKNOWN or counts[slot] < 4:
            out[at + SPARSE] = 1
            continue
        level, measured = np.float32(today[slot]), measured + 1
        out[at + BELOW_MEAN] = _log_ratio(level, means[slot])
        # The second most extreme: once is an event, twice is a habit.
        out[at + BELOW_LOW] = _log_ratio(level, lows[1, slot])
        out[at + ABOVE_HIGH] = _log_ratio(level, highs[1, slot])
        if resolution != DAILY:
            out[at + ABOVE_FLOOR] = _log_ratio(level, means[SLOTS + MINIMUM])
            out[at + ABOVE_PEAK] = _log_ratio(level, means[SLOTS + MAXIMUM])
            out[at + ABOVE_LOWEST] = _log_ratio(level, lows[1, SLOTS + MINIMUM])
        before = today[slot - 1] if slot else yesterday[-1] if has_yesterday else UNKNOWN
        out[at + STEP] = _log_ratio(level, before) if before != UNKNOWN else 0
        out[at + ABOVE_ALIKE] = _log_ratio(level, alike[slot]) if alike[slot] != UNKNOWN else 0
        out[at + IS_ZERO] = level == 0 and lows[1, slot] > 0
        if has_yesterday and yesterday[slot] != UNKNOWN:
            out[at + YESTERDAY] = _log_ratio(np.float32(yesterday[slot]), means[slot])

    context = out[SLOTS * CHANNELS :]
    for back in range(CONTEXT_DAYS):
        shown = day - back
        if form_of(summaries, shown) & RESOLUTION != resolution or not is_whole(summaries, shown):
            context[FIGURES * (CONTEXT_DAYS + 3) + back] = 1
            continue
        _day_values(levels, summaries, shown, values)
        for which in range(FIGURES):
            level = np.float32(values[SLOTS + which])
            context[FIGURES * back + which] = _log_ratio(level, means[SLOTS + which])
    for which in range(FIGURES):
        at, mean = FIGURES * CONTEXT_DAYS + which, means[SLOTS + which]
        context[at] = _log_ratio(mean, lows[1, SLOTS + which])
        context[at + FIGURES] = _log_ratio(mean, highs[1, SLOTS + which])
        context[at + 2 * FIGURES] = _log_ratio(mean, means[SLOTS + TOTAL])
    context[NEAREST], context[SECOND_NEAREST] = nearest[0], second[0]
    context[MEAN_DISTANCE] = distances / days
    context[-4] = _log_ratio(means[SLOTS + TOTAL], 80)
    context[-3] = days / 26
    context[-2] = resolution == HOURLY
    context[-1] = resolution == DAILY
    return measured >= FEWEST_SLOTS


@lean_kernel
def _day_values(levels: Levels, summaries: Summaries, day: int, out: NDArray[np.uint8]) -> None:
    """Write the day's levels, then its FIGURES."""
    row, movement, zeros = day % len(levels), np.int32(0), np.int32(0)
    for slot in range(SLOTS):
        out[slot] = levels[row, slot]
        zeros = np.int32(zeros + (levels[row, slot] == 0))
    for slot in range(SLOTS - 1):
        low, high = min(out[slot], out[slot + 1]), max(out[slot], out[slot + 1])
        movement = np.int32(movement + np.uint8(high - low) * (high != UNKNOWN))
    for which in range(STATISTICS):
        out[SLOTS + which] = statistic(summaries, day, which)
    out[SLOTS + _MOVEMENT], out[SLOTS + _ZEROS] = np.minimum(movement // 12, 254), 3 * zeros


@lean_kernel
def _distance(levels: NDArray[np.uint8], others: NDArray[np.uint8]) -> float:
    """The mean log ratio, in either direction, between two days' half hours."""
    total = np.int32(0)
    for slot in range(SLOTS):
        low, high = min(levels[slot], others[slot]), max(levels[slot], others[slot])
        total = np.int32(total + np.uint8(high - low) * (high != UNKNOWN))
    return float(total / (SLOTS * LEVELS_PER_LOG))


@lean_kernel
def _log_ratio(level: np.float32, reference: float) -> np.float32:
    return max(-_LIMIT, min((level - np.float32(reference)) * _PER_LEVEL, _LIMIT))
