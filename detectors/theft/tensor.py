"""The weekly tensor: eight weeks of daily statistics, each set against the meter's own past.

The last four weeks end with the scored day. The first four end at the *pivot*, which follows them
unless an episode began earlier: it then stays at the episode's start, so that a theft never
becomes its own baseline. Every value is one byte, and 0 is a gap.
"""

import math

import numpy as np
from numpy.typing import NDArray

from detectors.codes import WH_OF_LEVEL
from detectors.days import (
    DAILY,
    EXPORT_SHIFT,
    MINIMUM,
    RESOLUTION,
    STATISTICS,
    TOTAL,
    YEAR,
    Summaries,
    form_of,
    has_plateau,
    is_whole,
    statistic,
    total_code,
)
from meterwatch.compiled import kernel, lean_kernel

WEEKS = 8
DAYS = 7 * WEEKS
HALF = DAYS // 2
# Each statistic against its recent usual and against its low of the year, then three more.
_FLOOR, _EXPORT, _PLATEAU, CHANNELS = range(2 * STATISTICS, 2 * STATISTICS + 4)
# For each statistic, six figures of its past and six of the window's sharpest fall.
_PAST, _PER_STATISTIC = 6, 12
CONTEXT = _PER_STATISTIC * STATISTICS + 4
RESOLUTION_AT = -3
WIDTH = CHANNELS * DAYS + CONTEXT

# The network's outputs: the logit of theft, the hidden share of the usual day, and onset logits.
LOGIT, HIDDEN, ONSET = 0, 1, 2
OUTPUTS = ONSET + DAYS

FEWEST_USUAL_DAYS = 14
_FEWEST_RECENT_DAYS = 7
_SHARES = np.array([0.04, 0.25, 0.5, 0.9])
_YEAR_LOW, _MIDDLE = 0, 2
_ZERO = 128  # the byte for no difference


@lean_kernel
def pivot_of(day: int, since: int) -> int:
    """`since` is the first day of the open episode, or 0."""
    return min(day - HALF + 1, since) if since else day - HALF + 1


@lean_kernel
def day_at(position: int, day: int, pivot: int) -> int:
    return pivot - HALF + position if position < HALF else day - DAYS + 1 + position


@kernel
def fill_theft_tensor(
    summaries: Summaries, first: int, day: int, pivot: int, out: NDArray[np.uint8]
) -> float:
    """Write the tensor that ends with `day` to out: WIDTH. No day before `first` is read.

    Returns the watt-hours of the meter's usual day, or 0 if too little is known to score it.
    """
    resolution = _usual_resolution(summaries, max(first, day - HALF + 1), day + 1)
    usual = _quantiles(summaries, max(first, pivot - DAYS), pivot, resolution, FEWEST_USUAL_DAYS)
    if not resolution or usual[TOTAL, _MIDDLE] <= 0:
        return 0.0
    year_end = min(max(pivot - HALF, first + HALF), pivot)
    year = _quantiles(summaries, first, year_end, resolution, 7)
    same_season = max(first, day - YEAR + 1), min(pivot, day - YEAR + 22)
    last_year = _quantiles(summaries, same_season[0], same_season[1], resolution, 7)

    # Where days of zeros are a habit, as in a shop that closes, they are no evidence.
    zero_days = 0
    for past in range(max(first, pivot - DAYS), pivot):
        zero_days += is_whole(summaries, past) and total_code(summaries, past) == 0
    habitual = zero_days >= 2 and zero_days >= (pivot - max(first, pivot - DAYS)) // 14

    for at in range(WIDTH):
        out[at] = 0
    for position in range(DAYS):
        shown = day_at(position, day, pivot)
        if shown < first or not is_whole(summaries, shown):
            continue
        if habitual and total_code(summaries, shown) == 0:
            continue
        form = form_of(summaries, shown)
        shaped = form & RESOLUTION == resolution and usual[MINIMUM, _MIDDLE] >= 0
        for which in range(0 if shaped else TOTAL, STATISTICS):
            level = statistic(summaries, shown, which)
            out[which * DAYS + position] = _against(level, usual[which, _MIDDLE])
            out[(STATISTICS + which) * DAYS + position] = _against(level, year[which, _YEAR_LOW])
        if shaped:
            out[_FLOOR * DAYS + position] = 1 + statistic(summaries, shown, MINIMUM)
            out[_PLATEAU * DAYS + position] = _ZERO + 32 * has_plateau(summaries, shown)
        out[_EXPORT * DAYS + position] = _ZERO + 2 * (form >> EXPORT_SHIFT)

    context = out[CHANNELS * DAYS :]
    for which in range(STATISTICS):
        at, middle = which * _PER_STATISTIC, usual[which, _MIDDLE]
        for share in range(len(_SHARES)):
            context[at + share] = _against(year[which, share], middle)
        context[at + 4] = _against(last_year[which, _MIDDLE], middle)
        context[at + 5] = 1 + middle
    context[-4] = _describe_fall(out, context)
    context[RESOLUTION_AT] = resolution
    context[-2] = 1 + max(year_end - first, 0) // 4
    context[-1] = 1 + min(day - HALF + 1 - pivot, 254)
    return float(48 * WH_OF_LEVEL[usual[TOTAL, _MIDDLE]])


@lean_kernel
def _against(level: int, reference: int) -> int:
    return max(1, min(_ZERO + level - reference, 255)) if min(level, reference) >= 0 else 0


@kernel
def _describe_fall(tensor: NDArray[np.uint8], context: NDArray[np.uint8]) -> int:
    """Find the day from which the statistics are most clearly lower, and compare its two sides.

    Returns the days since then.
    """
    # Running counts, sums and sums of squares of each statistic's measured days.
    sums = np.zeros((DAYS + 1, 3, STATISTICS), np.float32)
    for position in range(DAYS):
        for which in range(STATISTICS):
            byte = np.float32(tensor[which * DAYS + position])
            known, value = np.float32(byte > 0), np.float32(byte - _ZERO if byte else 0)
            sums[position + 1, 0, which] = sums[position, 0, which] + known
            sums[position + 1, 1, which] = sums[position, 1, which] + value
            sums[position + 1, 2, which] = sums[position, 2, which] + value * value
    fall, clearest = DAYS - 7, 1.0
    for position in range(7, DAYS - 4):
        clarity = 1.0
        for which in range(STATISTICS):
            earlier, before, spread_before = _moments(sums, which, 0, position)
            later, after, spread_after = _moments(sums, which, position, DAYS)
            noise = earlier * spread_before + later * spread_after + 4 * DAYS
            clarity *= 1 + max(before - after, 0) ** 2 * earlier * later / (DAYS * noise)
        if clarity > clearest:
            fall, clearest = position, clarity
    for which in range(STATISTICS):
        earlier, before, spread_before = _moments(sums, which, max(fall - 21, 0), fall)
        later, after, spread_after = _moments(sums, which, fall, DAYS)
        if min(earlier, later) < 2:
            continue
        eve, morrow = _moments(sums, which, fall - 3, fall), _moments(sums, which, fall, fall + 3)
        last_days, lately, _ = _moments(sums, which, DAYS - 5, DAYS)
        at, deviation = which * _PER_STATISTIC + _PAST, math.sqrt(spread_before)
        context[at] = _byte(after - before)
        context[at + 1] = _byte(morrow[1] - eve[1]) if min(eve[0], morrow[0]) else 0
        context[at + 2] = _byte(lately - before) if last_days else 0
        context[at + 3] = _byte(2 * deviation)
        context[at + 4] = _byte(2 * (math.sqrt(spread_after) - deviation))
        context[at + 5] = _byte(8 * (after - before) / (deviation + 1.5))
    return DAYS - fall


@lean_kernel
def _moments(
    sums: NDArray[np.float32], which: int, first: int, end: int
) -> tuple[float, float, float]:
    """The count, mean and variance of a statistic between two positions."""
    count = sums[end, 0, which] - sums[first, 0, which]
    mean = (sums[end, 1, which] - sums[first, 1, which]) / max(count, 1)
    squares = (sums[end, 2, which] - sums[first, 2, which]) / max(count, 1)
    return count, mean, max(squares - mean * mean, 0)


@lean_kernel
def _byte(difference: float) -> int:
    return max(1, min(int(_ZERO + 0.5 + difference), 255))


@kernel
def _usual_resolution(summaries: Summaries, first: int, end: int) -> int:
    """The commonest resolution of the whole days, or 0 if they are too few."""
    counts = np.zeros(DAILY + 1, np.int64)
    for day in range(first, end):
        counts[form_of(summaries, day) & RESOLUTION] += is_whole(summaries, day)
    best = total = 0
    for resolution in range(1, DAILY + 1):
        total += counts[resolution]
        best = resolution if counts[resolution] > counts[best] else best
    return best if total >= _FEWEST_RECENT_DAYS else 0


@kernel
def _quantiles(
    summaries: Summaries, first: int, end: int, resolution: int, fewest: int
) -> NDArray[np.int64]:
    """STATISTICS x shares over the whole days; -1 where fewer than `fewest` are comparable."""
    counts = np.zeros((STATISTICS, 256), np.int16)
    days = shaped_days = 0
    for day in range(first, end):
        if is_whole(summaries, day):
            counts[TOTAL, statistic(summaries, day, TOTAL)] += 1
            days += 1
            row = day % len(summaries)
            if resolution != DAILY and form_of(summaries, day) & RESOLUTION == resolution:
                shaped_days += 1
                for which in range(TOTAL):
                    counts[which, summaries[row, which]] += 1
    found = np.empty((STATISTICS, len(_SHARES)), np.int64)
    for which in range(STATISTICS):
        count, level, below = days if which == TOTAL else shaped_days, -1, 0
        for share in range(len(_SHARES)):
            rank = int(_SHARES[share] * count) if count >= fewest else -1
            while below <= rank:
                level += 1
                below += counts[which, level]
            found[which, share] = level
    return found
