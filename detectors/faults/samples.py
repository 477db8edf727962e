"""Daily tensors of normal and faulty days, filled by the code that fills them in the engine."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from detectors.days import DAILY, SLOTS, Summaries
from detectors.faults.injection import break_supply, fault_days
from detectors.faults.tensor import (
    BRANCH_LINE_FAULT,
    FAULT_KINDS,
    SHORTEST_HISTORY,
    USAGE_DROP,
    USAGE_SURGE,
    WIDTH,
    Levels,
    fill_fault_tensor,
)
from detectors.training.homes import Grid, Home, coarsen, observe
from detectors.training.lives import registered
from meterwatch.compiled import kernel
from meterwatch.limits import LATE_DAYS

_LIVED_IN_WH = 1000


class Days(NamedTuple):
    tensors: NDArray[np.float32]  # samples x WIDTH
    classes: NDArray[np.int64]  # 0 for a normal day, otherwise 1 + the kind
    days: NDArray[np.int64]
    onsets: NDArray[np.int64]  # the first day of the fault, or the day itself


def normal_days(home: Home, resolution: int, step: float, days: NDArray[np.int64]) -> Days:
    return _scored(home, home.wh, resolution, step, days, np.zeros_like(days), days)


def faulty_days(home: Home, resolution: int, step: float, rng: Generator) -> Days:
    """The days of a fault every month or so, where the home is lived in."""
    wh, found = home.wh.copy(), []
    # Daily totals show only the two kinds that move them. Surges of bursts are easy to learn.
    weights = np.ones(FAULT_KINDS) * (resolution != DAILY)
    weights[[USAGE_DROP, USAGE_SURGE]] = 1.2
    weights[BRANCH_LINE_FAULT] *= 2
    starts = SHORTEST_HISTORY + np.cumsum(rng.integers(12, 40, len(wh) // 12)) - 12
    kinds = rng.choice(FAULT_KINDS, len(starts), p=weights / weights.sum())
    for onset, kind in zip(starts.tolist(), kinds.tolist(), strict=True):
        length = fault_days(kind, rng)
        days = wh[onset : onset + length]
        if len(days) == length and days.mean() * SLOTS > _LIVED_IN_WH:
            days[:] = break_supply(days, kind, rng)
            found += [(onset + day, 1 + kind, onset) for day in range(length)]
    days_, classes, onsets = np.array(found, np.int64).reshape(-1, 3).T.copy()
    return _scored(home, wh, resolution, step, days_, classes, onsets)


def _scored(
    home: Home,
    wh: Grid,
    resolution: int,
    step: float,
    days: NDArray[np.int64],
    classes: NDArray[np.int64],
    onsets: NDArray[np.int64],
) -> Days:
    exported = None if home.export_wh is None else coarsen(home.export_wh, resolution)
    summaries, levels = observe(coarsen(registered(wh, step), resolution), exported, resolution)
    tensors, kept = np.empty((len(days), WIDTH), np.float32), np.zeros(len(days), np.bool_)
    _fill(levels, summaries, days, onsets, tensors, kept)
    return Days(tensors[kept], classes[kept], days[kept], onsets[kept])


@kernel
def _fill(
    levels: Levels,
    summaries: Summaries,
    days: NDArray[np.int64],
    onsets: NDArray[np.int64],
    tensors: NDArray[np.float32],
    kept: NDArray[np.bool_],
) -> None:
    for at, day in enumerate(days):
        usual = np.arange(max(day - LATE_DAYS, 0), onsets[at])
        seasoned = day >= SHORTEST_HISTORY
        kept[at] = seasoned and fill_fault_tensor(levels, summaries, day, usual, tensors[at])
