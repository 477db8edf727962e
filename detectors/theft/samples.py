"""Weekly tensors of honest and robbed homes, filled by the code that fills them in the engine."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from detectors.days import SLOTS, YEAR, Summaries
from detectors.theft.injection import pick_family, steal
from detectors.theft.tensor import (
    DAYS,
    FEWEST_USUAL_DAYS,
    HALF,
    WIDTH,
    fill_theft_tensor,
    pivot_of,
)
from detectors.training.homes import Grid, Home, coarsen, observe
from detectors.training.lives import any_meter, registered
from meterwatch.compiled import kernel

SHORTEST_HISTORY = HALF + FEWEST_USUAL_DAYS
# Less than this share of a home's use is no theft worth a visit.
SMALLEST_LOSS = 0.17
_YOUNGEST = 6
_RECOVERED_AFTER = 7


class Samples(NamedTuple):
    tensors: NDArray[np.uint8]  # samples x WIDTH
    hidden: NDArray[np.float32]  # a day, over the usual day; 0 for an honest sample
    onset: NDArray[np.int64]  # the position of the theft's first day; -1 for an honest sample


def tensors_of(
    summaries: Summaries, days: NDArray[np.int64], since: NDArray[np.int64] | None = None
) -> tuple[NDArray[np.uint8], NDArray[np.float64]]:
    """The tensors that end with `days`, and each usual day's Wh, which is 0 where none is known."""
    tensors, usual = np.zeros((len(days), WIDTH), np.uint8), np.zeros(len(days))
    _fill(summaries, days, np.zeros_like(days) if since is None else since, tensors, usual)
    return tensors, usual


@kernel
def _fill(
    summaries: Summaries,
    days: NDArray[np.int64],
    since: NDArray[np.int64],
    tensors: NDArray[np.uint8],
    usual: NDArray[np.float64],
) -> None:
    for at, day in enumerate(days):
        first, pivot = max(day - YEAR + 1, 0), pivot_of(day, since[at])
        usual[at] = fill_theft_tensor(summaries, first, day, pivot, tensors[at])


class Metering:
    """One home behind one meter."""

    def __init__(self, home: Home, resolution: int, step: float) -> None:
        self.home, self.resolution, self.step = home, resolution, step
        self.summaries = self.record(home.wh, 0)

    def record(self, wh: Grid, first: int) -> Summaries:
        exported = self.home.export_wh
        if exported is not None:
            exported = coarsen(exported[first : first + len(wh)], self.resolution)
        counted = coarsen(registered(wh, self.step), self.resolution)
        return observe(counted, exported, self.resolution)[0]

    def rob(
        self, onset: int, end: int, family: str, rng: Generator
    ) -> tuple[Summaries, NDArray[np.float32]] | None:
        """The summaries with a theft on those days, and each day's hidden Wh; None if too small."""
        used = self.home.wh[onset:end]
        known = ~np.isnan(used[:, 0])
        if known.mean() < 0.7 or np.nanmean(used) * SLOTS < 1000:
            return None
        metered = steal(used, family, rng)
        if used.shape[1] == 1:
            metered = np.minimum(metered.mean(1, keepdims=True), used)
        hidden = (used - metered).mean(1) * SLOTS
        if not np.nansum(hidden) > SMALLEST_LOSS * SLOTS * np.nansum(used.mean(1)):
            return None
        summaries = self.summaries.copy()
        summaries[onset:end] = self.record(metered, onset)
        return summaries, hidden


def samples_of(
    life: Home, families: Sequence[str], rng: Generator, thefts_a_year: float = 6
) -> Iterator[Samples]:
    """Honest windows of every fifth day or so, and a few windows of each of some thefts."""
    days = len(life.wh)
    if days <= SHORTEST_HISTORY:
        return
    meter = Metering(life, *any_meter(life, rng))
    ends = rng.integers(SHORTEST_HISTORY, days, (days - HALF) // 5)
    # Some are seen as they would be under an episode that opened wrongly.
    since = np.where(rng.random(len(ends)) < 0.1, ends - rng.integers(HALF, 200, len(ends)), 0)
    yield _honest(meter.summaries, ends, np.maximum(since, 0))

    for _ in range(rng.poisson(thefts_a_year * (days - HALF) / 365)):
        onset = int(rng.integers(FEWEST_USUAL_DAYS + 7, days - _YOUNGEST))
        lasting = rng.random() < 0.12
        end = min(onset + int(rng.integers(45, 250) if lasting else rng.integers(14, 46)), days)
        robbed = meter.rob(onset, end, pick_family(rng, families), rng)
        if robbed is None:
            continue
        summaries, hidden = robbed
        ages = np.unique(rng.integers(_YOUNGEST, end - onset + 1, 3))
        ends, anchored = onset + ages - 1, (ages > 45) | (rng.random(len(ages)) < 0.3)
        tensors, usual = tensors_of(summaries, ends, onset * anchored)
        shown = [hidden[max(age - HALF, 0) : age] for age in ages]
        rates = np.array([np.nansum(days) / max((days == days).sum(), 1) for days in shown])
        positions = np.where(anchored & (ages > HALF), HALF, DAYS - ages)
        kept = (usual > 0) & (rates > 0.05 * usual)
        hidden_share = (rates[kept] / usual[kept]).astype(np.float32)
        yield Samples(tensors[kept], hidden_share, positions[kept])
        recovered = end + int(rng.integers(_RECOVERED_AFTER, 30))
        if recovered < days and rng.random() < 0.4:
            yield _honest(summaries, np.array([recovered]), np.array([onset * rng.integers(2)]))


def _honest(summaries: Summaries, ends: NDArray[np.int64], since: NDArray[np.int64]) -> Samples:
    tensors, usual = tensors_of(summaries, ends, since)
    count = int((usual > 0).sum())
    return Samples(tensors[usual > 0], np.zeros(count, np.float32), np.full(count, -1))
