"""The weekly tensor: eight weeks of daily statistics, each set against the meter's own past.

The last four weeks end with the scored day. The first four end at the *pivot*, which follows them
unless an episode began earlier: it then stays at the episode's start, so that a theft never
becomes its own baseline. Every value is one byte, and 0 is a gap.
"""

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
    is_whole,
    statistic,
)
from meterwatch.compiled import kernel

WEEKS = 8
DAYS = 7 * WEEKS
HALF = DAYS // 2
# Each statistic against its recent usual and against its low of the year; the minimum; export.
CHANNELS = 2 * STATISTICS + 2
_PER_STATISTIC = 6
CONTEXT = _PER_STATISTIC * STATISTICS + 3
WIDTH = CHANNELS * DAYS + CONTEXT

# The network's outputs: the logit of theft, the hidden share of the usual day, and onset logits.
LOGIT, HIDDEN, ONSET = 0, 1, 2
OUTPUTS = ONSET + DAYS

FEWEST_USUAL_DAYS = 14
_FEWEST_RECENT_DAYS = 7
_SHARES = np.array([0.04, 0.25, 0.5, 0.9])
_YEAR_LOW, _MIDDLE = 0, 2


@kernel
def pivot_of(day: int, since: int) -> int:
    """`since` is the first day of the open episode, or 0."""
    return min(day - HALF + 1, since) if since else day - HALF + 1


@kernel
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

    for at in range(WIDTH):
        out[at] = 0
    for position in range(DAYS):
        shown = day_at(position, day, pivot)
        if shown < first or not is_whole(summaries, shown):
            continue
        form = form_of(summaries, shown)
        shaped = form & RESOLUTION == resolution and usual[MINIMUM, _MIDDLE] >= 0
        for which in range(0 if shaped else TOTAL, STATISTICS):
            level = statistic(summaries, shown, which)
            out[which * DAYS + position] = _against(level, usual[which, _MIDDLE])
            out[(STATISTICS + which) * DAYS + position] = _against(level, year[which, _YEAR_LOW])
        if shaped:
            out[(CHANNELS - 2) * DAYS + position] = 1 + statistic(summaries, shown, MINIMUM)
        out[(CHANNELS - 1) * DAYS + position] = 1 + (form >> EXPORT_SHIFT)

    context = out[CHANNELS * DAYS :]
    for which in range(STATISTICS):
        at, middle = which * _PER_STATISTIC, usual[which, _MIDDLE]
        for share in range(len(_SHARES)):
            context[at + share] = _against(year[which, share], middle)
        context[at + 4] = _against(last_year[which, _MIDDLE], middle)
        context[at + 5] = 1 + middle
    context[-3] = resolution
    context[-2] = 1 + max(year_end - first, 0) // 4
    context[-1] = 1 + min(day - HALF + 1 - pivot, 254)
    return float(48 * WH_OF_LEVEL[usual[TOTAL, _MIDDLE]])


@kernel
def _against(level: int, reference: int) -> int:
    return max(1, min(128 + level - reference, 255)) if min(level, reference) >= 0 else 0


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
