"""Corrects each meter's probability by what was found at the inspected meters that it resembles.

Propagation gives every meter a count of the thefts found near it, and of those that the detectors
expected there. Their ratio moves its odds; far from any inspection nothing moves. Where all start
equal, this is the usual beta-binomial update.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from detectors.hypergraph.descriptors import lifted, standardise
from detectors.hypergraph.graph import Hypergraph, dictionary_size, l0_hypergraph, propagate
from detectors.hypergraph.neighbours import Points, nearest

Chances = NDArray[np.float64]

# A meter's own probability counts as this many inspections of meters just like it.
PRIOR_VISITS = 8.0
_TRIED_VISITS, _TRIED_TRUST = (2.0, 8.0), (1.0, 0.5, 0.0)
_FEWEST_TO_TUNE, _FOLDS = 20, 5
# Above this a meter has evidence of its own, which inspections elsewhere do not discount.
_EVIDENT = 0.1
_EMPHASIS = 8.0


@dataclass(frozen=True)
class Feedback:
    probability: Chances
    points: Points  # near means alike


def learn(
    figures: Points, prior: Chances, inspected: NDArray[np.int64], theft: NDArray[np.bool_]
) -> Feedback:
    """figures: meters x features. `theft` says what was found at each of the `inspected` rows."""
    points = _emphasised(standardise(figures), inspected, theft)
    if len(points) < 3:
        return Feedback(prior, points)
    neighbours, _ = nearest(points, dictionary_size(len(points)))
    counter = _Counter(l0_hypergraph(lifted(points), neighbours), inspected)
    prior = np.clip(prior, 1e-6, 1 - 1e-6)
    trust, visits = 1.0, PRIOR_VISITS
    if min(theft.sum(), (~theft).sum()) >= _FEWEST_TO_TUNE:
        trust, visits = _tune(counter, prior, theft)
    start = _trusted(prior, trust)
    thefts, cleared, expected = counter.near(np.stack([theft, ~theft, start[inspected]], 1)).T
    return Feedback(_update(start, thefts, cleared, expected, visits), points)


def _emphasised(points: Points, inspected: NDArray[np.int64], theft: NDArray[np.bool_]) -> Points:
    """Stretch the figures in which thieves differ from the other inspected meters."""
    thieves, others = points[inspected[theft]], points[inspected[~theft]]
    gaps = np.square(thieves.sum(0) / (len(thieves) + 1) - others.sum(0) / (len(others) + 10))
    emphasis = _EMPHASIS * min(len(thieves) / 5, 1)
    return np.asarray(points * np.sqrt(1 + emphasis * gaps / (gaps.mean() or 1)), np.float32)


class _Counter:
    """Spreads values from the inspected meters. One counts about a half at its nearest."""

    def __init__(self, graph: Hypergraph, inspected: NDArray[np.int64]) -> None:
        self._graph, self.inspected, self._size = graph, inspected, graph.factor.shape[1]
        probes = np.zeros((self._size, 8), np.float32)
        probes[np.linspace(0, self._size - 1, 8).astype(np.int64), np.arange(8)] = 1
        self._unit = 2 * np.median((propagate(graph, probes) * (1 - probes)).max(0)) or 1

    def near(self, values: NDArray[np.floating]) -> Chances:
        """values: inspected x columns. Returns meters x columns."""
        seeds = np.zeros((self._size, values.shape[1]), np.float32)
        seeds[self.inspected] = values
        # Only what has passed along a hyperedge: a meter's own outcome is not news about it.
        spread = propagate(self._graph, self._graph.step(seeds))
        return np.asarray(np.maximum(spread, 0) / self._unit, np.float64)


def _trusted(prior: Chances, trust: float) -> Chances:
    odds = logit(prior)
    return np.where(prior > _EVIDENT, prior, expit(trust * odds + (1 - trust) * np.median(odds)))


def _update(
    prior: Chances, thefts: Chances, cleared: Chances, expected: Chances, visits: float
) -> Chances:
    own, rest = visits * prior, visits * (1 - prior)
    expected_clear = np.maximum(thefts + cleared - expected, 0)
    ratio = (thefts + own) / (expected + own) * (expected_clear + rest) / (cleared + rest)
    return np.asarray(expit(logit(prior) + np.log(ratio)))


def _tune(counter: _Counter, prior: Chances, theft: NDArray[np.bool_]) -> tuple[float, float]:
    """The trust in the detectors, and the prior's weight, that best predict hidden outcomes."""
    rows, fold = counter.inspected, np.arange(len(theft)) % _FOLDS
    starts = [_trusted(prior, trust)[rows] for trust in _TRIED_TRUST]
    values = np.stack([theft, ~theft, *starts], 1)
    counts = np.zeros(values.shape)
    for hidden in range(_FOLDS):
        near = counter.near(values * (fold != hidden)[:, None])
        counts[fold == hidden] = near[rows[fold == hidden]]

    def likelihood(choice: tuple[int, float]) -> float:
        at, visits = choice
        chance = _update(starts[at], counts[:, 0], counts[:, 1], counts[:, 2 + at], visits)
        return float(np.log(np.where(theft, chance, 1 - chance) + 1e-3).sum())

    at, visits = max(product(range(len(starts)), _TRIED_VISITS), key=likelihood)
    return _TRIED_TRUST[at], visits
