"""A meter's daily summaries as the figures by which the lead list finds meters alike."""

import numpy as np
from numpy.typing import NDArray

from detectors.codes import WH_OF_CODE
from detectors.days import (
    DAILY,
    RESOLUTION,
    STATISTICS,
    TOTAL,
    Summaries,
    form_of,
    is_whole,
    statistic,
    total_code,
)
from detectors.hypergraph.descriptors import Days, describe_days, mean_of
from detectors.hypergraph.neighbours import Points
from meterwatch.compiled import kernel

WEEKS = 8
_DAYS, _RECENT, _BLOCK = 7 * WEEKS, 21, 2048


def describe_meters(
    summaries: Summaries,
    rows: NDArray[np.int64],
    first: NDArray[np.int64],
    last: NDArray[np.int64],
) -> Points:
    """summaries: meters x days x SUMMARY_BYTES. `first` and `last` are the days to read, by row.

    The eight weeks to `last` give the days' figures, the shape of a day and of a week, and how
    far each has moved from the time before.
    """
    blocks = (slice(at, at + _BLOCK) for at in range(0, max(len(rows), 1), _BLOCK))
    return np.concatenate([_describe(summaries, rows[b], first[b], last[b]) for b in blocks])


def _describe(
    summaries: Summaries,
    rows: NDArray[np.int64],
    first: NDArray[np.int64],
    last: NDArray[np.int64],
) -> Points:
    kwh = np.full((len(rows), _DAYS), np.nan, np.float32)
    levels = np.full((len(rows), _DAYS, STATISTICS), np.nan, np.float32)
    before = np.zeros((2, len(rows), STATISTICS), np.float32)
    _gather(summaries, rows, first, last, kwh, levels, before)
    mean = mean_of(levels)
    weekdays = mean_of(levels[..., TOTAL].reshape(-1, WEEKS, 7)) - mean[:, [TOTAL]]
    weekdays = np.take_along_axis(weekdays, (np.arange(7) - last[:, None] - 1) % 7, 1)
    earlier = before[0] / np.where(before[1] >= 7, before[1], np.nan)
    figures = [
        describe_days(kwh),
        mean[:, :TOTAL] - mean[:, [TOTAL]],
        mean_of(np.abs(np.diff(levels[..., :TOTAL], axis=1))),
        mean_of(levels[:, -_RECENT:]) - earlier,
        weekdays,
    ]
    return np.hstack(figures, dtype=np.float32)


@kernel
def _gather(
    summaries: Summaries,
    rows: NDArray[np.int64],
    first: NDArray[np.int64],
    last: NDArray[np.int64],
    kwh: Days,
    levels: NDArray[np.float32],
    before: NDArray[np.float32],
) -> None:
    """`before` gets the sums, then the counts, of the levels before the recent weeks."""
    for at in range(len(rows)):
        meter = summaries[rows[at]]
        for day in range(first[at], last[at] + 1):
            if not is_whole(meter, day):
                continue
            column = day - last[at] + _DAYS - 1
            if column >= 0:
                kwh[at, column] = WH_OF_CODE[total_code(meter, day)] / 1000
            shaped = form_of(meter, day) & RESOLUTION != DAILY
            for which in range(0 if shaped else TOTAL, STATISTICS):
                level = statistic(meter, day, which)
                if column >= 0:
                    levels[at, column, which] = level
                if column < _DAYS - _RECENT:
                    before[0, at, which] += level
                    before[1, at, which] += 1
