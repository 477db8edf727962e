"""Corrects each meter's probability by what was found at the inspected meters that it resembles.

Propagation gives every meter a count of the thefts found near it, and of those that the detectors
expected there. Their ratio moves its odds; far from any inspection nothing moves. Where all start
equal, this is the usual beta-binomial update.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, logit

from detectors.hypergraph.descriptors import lifted, standardise
from detectors.hypergraph.graph import Hypergraph, dictionary_size, l0_hypergraph, propagate
from detectors.hypergraph.neighbours import Points, nearest

Chances = NDArray[np.float64]

# A meter's own probability counts as this many inspections of meters just like it.
PRIOR_VISITS = 4.0
# Above this a meter has evidence of its own, which inspections elsewhere do not discount.
_EVIDENT = 0.1
_EMPHASIS, _SHRINKAGE, _FINDS_TO_BE_SURE = 8.0, 0.1, 5
_ASSUMED_AUC, _TRUSTED_AUC = 0.8, 0.6
_PROBES = 8
_REACH = 0.02  # of the fleet


@dataclass(frozen=True)
class Feedback:
    probability: Chances
    points: Points  # near means alike


def learn(
    figures: Points,
    prior: Chances,
    inspected: NDArray[np.int64],
    theft: NDArray[np.bool_],
    earlier: NDArray[np.bool_] | bool = False,
) -> Feedback:
    """figures: meters x features. `theft` says what was found at each of the `inspected` rows.

    An `earlier` row is a past view of a meter, whose prior of today may show its theft as mended.
    """
    points = _emphasised(standardise(figures), inspected, theft)
    if len(points) < 3:
        return Feedback(prior, points)
    # Wide hyperedges in a small fleet give the visits to large honest homes beside the thieves.
    usual = dictionary_size(len(points))
    neighbours, _ = nearest(points, int(np.clip(_REACH * len(points), usual // 2, usual)))
    graph = l0_hypergraph(lifted(points), neighbours)
    prior = np.clip(prior, 1e-6, 1 - 1e-6)
    start = _trusted(prior, prior[inspected[theft & np.logical_not(earlier)]])
    counts = _counts_near(graph, inspected, np.stack([theft, ~theft, start[inspected]], 1))
    return Feedback(_update(start, *counts.T), points)


def _emphasised(points: Points, inspected: NDArray[np.int64], theft: NDArray[np.bool_]) -> Points:
    """Stretch the figures in which thieves differ from the other inspected meters, and add one.

    The new one is Fisher's discriminant. It finds a theft that shows only in how the figures stand
    to each other, such as a low night beside an ordinary day.
    """
    thieves, others = points[inspected[theft]], points[inspected[~theft]]
    gaps = thieves.sum(0) / (len(thieves) + 1) - others.sum(0) / (len(others) + 10)
    sure = min(len(thieves) / _FINDS_TO_BE_SURE, 1)
    stretched = points * np.sqrt(1 + _EMPHASIS * sure * gaps**2 / (np.mean(gaps**2) or 1))
    covariance = points.T @ points / len(points) + _SHRINKAGE * np.eye(len(gaps))
    discriminant = points @ np.linalg.solve(covariance, gaps)
    discriminant *= np.sqrt(sure * stretched.var(0).sum() / (discriminant.var() or 1))
    return np.column_stack([stretched, discriminant]).astype(np.float32)


def _counts_near(graph: Hypergraph, inspected: NDArray[np.int64], values: Chances) -> Chances:
    """Spreads the inspected x columns to meters x columns. One counts about a half next door."""
    size = graph.factor.shape[1]
    probes, seeds = (np.zeros((size, width), np.float32) for width in (_PROBES, values.shape[1]))
    probes[np.linspace(0, size - 1, _PROBES).astype(np.int64), np.arange(_PROBES)] = 1
    unit = 2 * np.median((propagate(graph, probes) * (1 - probes)).max(0)) or 1
    seeds[inspected] = values
    # Only what has passed along a hyperedge: a meter's own outcome is not news about it.
    return np.asarray(np.maximum(propagate(graph, graph.step(seeds)), 0) / unit, np.float64)


def _trusted(prior: Chances, of_thieves: Chances) -> Chances:
    """The weaker scores fade to their median if they rank the thieves no better than chance.

    Thieves are set against the whole fleet. The cleared meters were visited for their high scores,
    so against them even a good detector looks wrong.
    """
    ordered = np.sort(prior)
    places = ordered.searchsorted(of_thieves) + ordered.searchsorted(of_thieves, "right")
    total = places.sum() / (2 * len(prior)) + _FINDS_TO_BE_SURE * _ASSUMED_AUC
    trust = np.interp(total / (len(of_thieves) + _FINDS_TO_BE_SURE), [0.5, _TRUSTED_AUC], [0, 1])
    odds = logit(prior)
    return np.where(prior > _EVIDENT, prior, expit(trust * odds + (1 - trust) * np.median(odds)))


def _update(prior: Chances, thefts: Chances, cleared: Chances, expected: Chances) -> Chances:
    own, rest = PRIOR_VISITS * prior, PRIOR_VISITS * (1 - prior)
    expected_clear = np.maximum(thefts + cleared - expected, 0)
    ratio = (thefts + own) / (expected + own) * (expected_clear + rest) / (cleared + rest)
    return np.asarray(expit(logit(prior) + np.log(ratio)))
