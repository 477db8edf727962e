"""The two classic methods: combinatorial optimisation (Hart) and a factorial HMM (Kolter).

Both see each appliance, and the rest of the home as one more, as a few levels of power.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from detectors.nilm.grid import Watts
from detectors.nilm.homes import Home
from detectors.nilm.runs import ON_WATTS
from meterwatch.compiled import kernel

Floats = NDArray[np.float64]
# The levels above "off": five appliances, then the rest.
_LEVELS = (1, 2, 1, 2, 2, 2)
_REST_ON_WATTS = 100
_DAY_STEPS = 14_400


def _above_floor(mains: Watts) -> Floats:
    """At 6-second steps, without the load that never switches off."""
    steps = mains[::2].astype(np.float64)
    return steps - float(np.nanpercentile(steps, 2) if np.isfinite(steps).any() else 0)


def _levels(watts: Floats, on_watts: float, count: int) -> Floats:
    """Off, then the k-means of the watts while on."""
    on = watts[watts >= on_watts]
    if not len(on):
        return np.zeros(1)
    means = np.quantile(on, (np.arange(count) + 0.5) / count)
    for _ in range(15):
        nearest = np.searchsorted((means[1:] + means[:-1]) / 2, on)
        sizes = np.bincount(nearest)
        means = np.bincount(nearest, on)[sizes > 0] / sizes[sizes > 0]
    return np.append(0, means)


class Classics:
    def __init__(self, homes: Sequence[Home]) -> None:
        labels = np.concatenate([home.labels[:, ::2] for home in homes], 1).astype(float)
        rest = np.concatenate([_above_floor(home.mains) for home in homes]) - np.nansum(labels, 0)
        means, variances = [], []
        self._moves = np.full((len(_LEVELS), 3, 3), -np.inf)
        for chain, on_watts in enumerate([*ON_WATTS, _REST_ON_WATTS]):
            watts = labels[chain] if chain < len(labels) else rest
            watts = watts[~np.isnan(watts)]
            levels = _levels(watts, on_watts, _LEVELS[chain])
            size, states = len(levels), np.searchsorted((levels[1:] + levels[:-1]) / 2, watts)
            squares = np.bincount(states, (watts - levels[states]) ** 2, size)
            moves = 1 + np.bincount(states[:-1] * size + states[1:], minlength=size**2)
            moves = moves.reshape(size, size)
            self._moves[chain, :size, :size] = np.log(moves / moves.sum(1, keepdims=True))
            means.append(levels)
            variances.append(25 + squares / np.maximum(np.bincount(states, minlength=size), 1))
        self._sizes = np.array([len(levels) for levels in means])
        # chains x joint states
        self._watts = np.array(np.meshgrid(*means, indexing="ij")).reshape(len(means), -1)
        self._variances = np.sum(np.meshgrid(*variances, indexing="ij"), 0).ravel()

    def combinatorial(self, mains: Watts) -> Watts:
        """At each step, the levels whose sum is nearest the mains."""
        totals = self._watts.sum(0)
        order = np.argsort(totals, kind="stable")
        between = (totals[order][1:] + totals[order][:-1]) / 2
        return self._slots(order[np.searchsorted(between, _above_floor(mains))], mains)

    def factorial(self, mains: Watts) -> Watts:
        """The likeliest path of all the levels together, a day at a time."""
        steps, model = _above_floor(mains), (self._watts.sum(0), self._variances)
        days = np.array_split(steps, len(steps) // _DAY_STEPS + 1)
        states = [_viterbi(day, *model, self._moves, self._sizes) for day in days]
        return self._slots(np.concatenate(states), mains)

    def _slots(self, states: NDArray[np.int64], mains: Watts) -> Watts:
        return np.repeat(self._watts[:-1, states], 2, 1)[:, : len(mains)].astype(np.float32)


@kernel
def _viterbi(
    mains: Floats, means: Floats, variances: Floats, moves: Floats, sizes: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Exact, and cheap because the chains move independently: one is advanced at a time."""
    count = len(means)
    origins = np.empty((len(mains), count), np.int16)
    best, moved = np.zeros(count), np.empty(count)
    origin, moved_origin = np.empty(count, np.int16), np.empty(count, np.int16)
    widths = -0.5 * np.log(variances)
    for step in range(len(mains)):
        for state in range(count):
            origin[state] = state
        stride = count
        for chain in range(len(sizes)):
            size = sizes[chain]
            stride //= size
            for block in range(0, count, size * stride):
                for level in range(size):
                    for first in range(block, block + stride):
                        top, source = -np.inf, first
                        for before in range(size):
                            likelihood = best[first + before * stride] + moves[chain, before, level]
                            if likelihood > top:
                                top, source = likelihood, first + before * stride
                        moved[first + level * stride] = top
                        moved_origin[first + level * stride] = origin[source]
            best, moved, origin, moved_origin = moved, best, moved_origin, origin
        for state in range(count):
            origins[step, state] = origin[state]
            if not np.isnan(mains[step]):
                best[state] += widths[state] - (mains[step] - means[state]) ** 2 / (
                    2 * variances[state]
                )
    path, state = np.empty(len(mains), np.int64), int(np.argmax(best))
    for step in range(len(mains) - 1, -1, -1):
        path[step], state = state, origins[step, state]
    return path
