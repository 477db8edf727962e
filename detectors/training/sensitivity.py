"""Thresholds in the user's terms: false alerts per 100 meter-years on homes taken as honest."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_expit

from detectors.days import DAILY, HALF_HOURLY
from detectors.runtime import Sensitivity
from detectors.training.homes import Home

Scorer = Callable[[NDArray[np.generic]], NDArray[np.float32]]
# The episodes that one home opens at each of THRESHOLDS, and the days on which it was watched.
Openings = Callable[[Scorer, Home], tuple[NDArray[np.int64], int]]

THRESHOLDS = np.arange(-20, 121) / 10
# A rate that rests on fewer episodes than this is extended from the ones that rest on more.
_FEWEST_EPISODES = 3


def sensitivities(
    score: Scorer, homes: Sequence[Home], openings: Openings
) -> list[Sensitivity | None]:
    """For half-hourly, hourly and daily meters. A home stands in for coarser meters too."""
    tables: list[Sensitivity | None] = []
    for resolution in range(HALF_HOURLY, DAILY + 1):
        fitting = (home.coarsened(resolution) for home in homes if home.resolution <= resolution)
        found = [openings(score, home) for home in fitting]
        years = sum(days for _, days in found) / 365.25
        tables.append(_table(np.sum([n for n, _ in found], axis=0), years) if years else None)
    return tables


def _table(episodes: NDArray[np.int64], years: float) -> Sensitivity:
    counts = np.maximum.accumulate(episodes[::-1])[::-1].astype(np.float64)
    measured = max(int((counts >= _FEWEST_EPISODES).sum()), 1)
    # Scores are log odds, so each further unit divides the rate by about e.
    beyond = THRESHOLDS[measured:] - THRESHOLDS[measured - 1]
    counts[:measured] = np.maximum(counts[:measured], _FEWEST_EPISODES)
    counts[measured:] = np.maximum(counts[measured:], _FEWEST_EPISODES * np.exp(-beyond))
    rates = [float(f"{rate:.3g}") for rate in 100 * counts / years]
    return Sensitivity(THRESHOLDS.tolist(), rates)


def filled_in(tables: Sequence[Sensitivity | None]) -> list[Sensitivity]:
    """With no homes of a fine resolution, its meters take the table of the finest that had some."""
    finest = next(table for table in tables if table)
    return [table or finest for table in tables]


def platt(
    honest: NDArray[np.floating], anomalous: NDArray[np.floating], prevalence: float
) -> tuple[float, float]:
    """The slope and intercept that turn a logit into log odds, where anomalies are that common."""

    def loss(line: NDArray[np.float64]) -> float:
        right = prevalence * log_expit(line[0] * anomalous + line[1]).mean()
        right += (1 - prevalence) * log_expit(-line[0] * honest - line[1]).mean()
        return float(-right / prevalence)

    slope, intercept = minimize(loss, [1, -2], bounds=[(0.1, 3), (-20, 5)]).x
    return round(float(slope), 4), round(float(intercept), 4)
