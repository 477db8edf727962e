"""The figures of a meter's days that a bypass from before its first reading would bend.

A sign counts only as far as it holds both over the whole history and over the last two weeks, so
a holiday, or a theft that has ended, shows nothing.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from detectors.codes import LEVELS_PER_LOG, WH_OF_LEVEL
from detectors.days import (
    DAILY,
    EVENING,
    EXPORT_SHIFT,
    HIGH,
    MAXIMUM,
    MEDIAN,
    MIDDAY,
    MINIMUM,
    NIGHT,
    NO_DATA,
    RESOLUTION,
    SLOTS,
    TOTAL,
    Summaries,
    form_of,
    is_whole,
    statistic,
)
from meterwatch.compiled import kernel

FEWEST_DAYS = 14


class Sign(NamedTuple):
    """A figure is kept as a level, a difference of levels, or a share of days."""

    direction: int  # of suspicion
    least_spread: float  # among peers, however alike they are
    unit: str
    words: str  # takes the meter's figure and its peers'


SIGNS = (
    Sign(-1, 9, "kWh", "uses {} kWh a day (peers {})"),
    Sign(-1, 7, "W", "its highest loads are {} W (peers {})"),
    Sign(-1, 10, "W", "its base load is {} W (peers {})"),
    Sign(-1, 10, "W", "its lowest load is {} W (peers {})"),
    Sign(1, 0.15, "share", "reads zero amid use on {}% of days (peers {}%)"),
    Sign(1, 7, "times", "its median load is {} times its lowest (peers {})"),
    Sign(1, 4, "times", "its base load is {} times its lowest (peers {})"),
    Sign(-1, 5, "times", "its daily peak is only {} times its busy hours (peers {})"),
    Sign(-1, 5, "times", "its daily peak is only {} times its mean load (peers {})"),
    Sign(-1, 2, "change", "its daily peak moves only {}% from day to day (peers {}%)"),
    Sign(1, 2, "change", "its base load moves {}% from day to day (peers {}%)"),
    Sign(1, 2, "change", "its use moves {}% from day to day (peers {}%)"),
    Sign(1, 0.05, "share", "its use falls or rises fourfold on {}% of days (peers {}%)"),
)
COUNT = len(SIGNS)
# The first four depend on a home's size. The others are ratios.
USE, PEAKS, BASE, FLOOR, ZEROS, DIPS, GAPS, FLAT_TOP, CREST, CEILING = range(10)
RESTLESS_BASE, SWINGS, DROPOUTS = range(10, COUNT)
SIZE_SIGNS = ZEROS
DIRECTIONS = np.array([sign.direction for sign in SIGNS], np.float32)

# Below this, ratios say more about the register's step than about the home.
_IN_USE = int(np.searchsorted(WH_OF_LEVEL, 40))
_FOURFOLD = LEVELS_PER_LOG * np.log(4)

Figures = NDArray[np.float32]  # meters x SIGNS, NaN where a sign does not apply


class Profiles(NamedTuple):
    days: NDArray[np.int64]  # whole ones
    resolution: NDArray[np.int64]  # of the newest; NO_DATA if it exports or has too few days
    figures: Figures


def profiles(
    summaries: Summaries,
    rows: NDArray[np.int64],
    first: NDArray[np.int64],
    last: NDArray[np.int64],
) -> Profiles:
    """summaries: meters x days x SUMMARY_BYTES. `first` and `last` are the days to read, by row."""
    days, resolution = np.zeros((2, len(rows)), np.int64)
    spans = np.full((len(rows), 2, COUNT), np.nan, np.float32)
    _profile(summaries, rows, first, last, days, resolution, spans)
    return Profiles(days, resolution, (spans * DIRECTIONS).min(1) * DIRECTIONS)


def in_units(figures: NDArray[np.floating], sign: int) -> NDArray[np.float64]:
    """A sign's figures as its `words` give them."""
    levels = figures.astype(np.float64)
    wh = np.interp(levels, np.arange(len(WH_OF_LEVEL)), WH_OF_LEVEL)
    times = np.exp(levels / LEVELS_PER_LOG)
    units = {"kWh": wh * SLOTS / 1000, "W": 2 * wh, "share": 100 * levels, "times": times}
    return np.asarray((units | {"change": 100 * (times - 1)})[SIGNS[sign].unit])


@kernel
def _profile(
    summaries: Summaries,
    rows: NDArray[np.int64],
    first: NDArray[np.int64],
    last: NDArray[np.int64],
    days: NDArray[np.int64],
    resolutions: NDArray[np.int64],
    spans: NDArray[np.float32],
) -> None:
    counts = np.empty((COUNT, 256), np.int32)
    for at in range(len(rows)):
        meter, resolution, exports, alike, later = summaries[rows[at]], NO_DATA, False, 0, 0
        counts[:] = 0
        for day in range(last[at], first[at] - 1, -1):
            if not is_whole(meter, day):
                continue
            form = form_of(meter, day)
            days[at] += 1
            exports |= form >> EXPORT_SHIFT != 0
            resolution = resolution or form & RESOLUTION
            if form & RESOLUTION != resolution:
                continue
            _count(meter, day, later or day, counts)
            alike, later = alike + 1, day
            if alike == FEWEST_DAYS:
                _conclude(counts, alike, resolution, spans[at, 0])
        if alike >= FEWEST_DAYS:
            _conclude(counts, alike, resolution, spans[at, 1])
            resolutions[at] = NO_DATA if exports else resolution


@kernel
def _count(meter: Summaries, day: int, later: int, counts: NDArray[np.int32]) -> None:
    """A sign that is a quantile has a histogram. One that is a mean has its sum in column 0."""
    total, least = statistic(meter, day, TOTAL), statistic(meter, day, MINIMUM)
    low, most = _base_load(meter, day), statistic(meter, day, MAXIMUM)
    swing = abs(total - statistic(meter, later, TOTAL))
    counts[USE, total] += 1
    counts[PEAKS, most] += 1
    counts[BASE, low] += 1
    counts[FLOOR, least] += 1
    counts[DIPS, max(statistic(meter, day, MEDIAN) - least, 0)] += 1
    counts[GAPS, max(low - least, 0)] += 1
    counts[FLAT_TOP, max(most - statistic(meter, day, HIGH), 0)] += 1
    counts[CREST, max(most - total, 0)] += 1
    counts[CEILING, abs(most - statistic(meter, later, MAXIMUM))] += 1
    counts[ZEROS, 0] += least == 0 and most >= _IN_USE
    counts[RESTLESS_BASE, 0] += abs(low - _base_load(meter, later))
    counts[SWINGS, 0] += swing
    counts[DROPOUTS, 0] += swing > _FOURFOLD


@kernel
def _base_load(meter: Summaries, day: int) -> int:
    by_day = min(statistic(meter, day, MIDDAY), statistic(meter, day, EVENING))
    return min(statistic(meter, day, NIGHT), by_day)


@kernel
def _conclude(counts: NDArray[np.int32], days: int, resolution: int, out: Figures) -> None:
    out[USE] = _quantile(counts[USE], 0.6 * days)
    out[SWINGS], out[DROPOUTS] = counts[SWINGS, 0] / days, counts[DROPOUTS, 0] / days
    if resolution == DAILY:
        return
    out[PEAKS] = _quantile(counts[PEAKS], 0.8 * days)
    out[BASE], out[FLOOR] = _quantile(counts[BASE], days / 2), _quantile(counts[FLOOR], days / 2)
    if out[PEAKS] < _IN_USE:
        return
    out[ZEROS], out[RESTLESS_BASE] = counts[ZEROS, 0] / days, counts[RESTLESS_BASE, 0] / days
    out[DIPS], out[GAPS] = _quantile(counts[DIPS], days / 2), _quantile(counts[GAPS], days / 2)
    out[FLAT_TOP] = _quantile(counts[FLAT_TOP], 0.7 * days)
    out[CREST] = _quantile(counts[CREST], 0.7 * days)
    out[CEILING] = _quantile(counts[CEILING], 0.6 * days)


@kernel
def _quantile(counts: NDArray[np.int32], rank: float) -> int:
    level, below = 0, counts[0]
    while below <= rank:
        level += 1
        below += counts[level]
    return level
