"""A home as weeks of half-hour levels, each followed by the same figures about all of them.

The levels are the engine's own bytes, so files and the live fleet give the same tensors.
"""

import numpy as np
from numpy.typing import NDArray

from detectors.codes import UNKNOWN, WH_OF_LEVEL
from detectors.days import SLOTS
from detectors.figures import byte_of

Levels = NDArray[np.uint8]  # days x SLOTS

DAYS = 7
WEEK = DAYS * SLOTS
_SHARES = np.array([0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98])
_LAGS = (1, 2, 4, 8, SLOTS)
CONTEXT = 12 * len(_SHARES) + 5 * SLOTS // 4 + len(_LAGS) + 2 + 9
_NIGHT, _DAYTIME = np.r_[0:14, 44:48], np.r_[14:44]


def heaviest_weeks(levels: Levels, most: int) -> Levels:
    """weeks x DAYS x SLOTS, in time order: those of most use, since heating shows only in winter.

    Days that are mostly gaps are passed over, and a week is any seven of the others in a row.
    """
    days = levels[(levels != UNKNOWN).sum(1) >= SLOTS // 2]
    weeks = days[len(days) % DAYS :].reshape(-1, DAYS, SLOTS)
    use = np.where(weeks == UNKNOWN, 0, WH_OF_LEVEL[weeks]).sum((1, 2))
    return np.asarray(weeks[np.sort(np.argsort(use, kind="stable")[::-1][:most])])


def week_tensors(weeks: Levels) -> NDArray[np.uint8]:
    """weeks: weeks x DAYS x SLOTS. Returns weeks x (WEEK + CONTEXT)."""
    return np.hstack([weeks.reshape(-1, WEEK), np.tile(figures(weeks), (len(weeks), 1))])


def figures(weeks: Levels) -> NDArray[np.uint8]:
    """CONTEXT bytes: how much a home uses, when, how evenly and how alike from day to day."""
    levels = weeks.reshape(-1, SLOTS)
    known = levels != UNKNOWN
    kwh = WH_OF_LEVEL[levels] / 1000 * known
    kwh = np.where(known, kwh, kwh.sum(1, keepdims=True) / known.sum(1, keepdims=True))
    level = np.log(kwh / 0.3 + 0.07)
    shape, unusual = level - level.mean(1, keepdims=True), level - level.mean(0)
    change = np.diff(level.ravel(), prepend=level[0, 0]).reshape(level.shape)
    parts = (level, shape, np.abs(change), unusual)
    spreads = [part[:, hours] for part in parts for hours in (_NIGHT, _DAYTIME)]
    spreads += [shape, np.abs(np.diff(kwh[:, _DAYTIME])), level.min(1), level.max(1)]
    share = kwh.mean(0) / (kwh.mean() + 1e-3)
    profiles = shape.mean(0), share, change.mean(0), np.abs(change).mean(0), level.std(0)
    totals = [np.log(kwh[:, hours].sum(1) + 0.3) for hours in (slice(None), _NIGHT, _DAYTIME)]
    values = [
        *(np.sort(part, None)[(part.size * _SHARES).astype(int)] for part in spreads),
        *(profile.reshape(-1, 4).mean(1) for profile in profiles),
        [_correlation(level, lag) for lag in _LAGS],
        [_correlation(change, lag) for lag in (1, SLOTS)],
        *([total.std(), np.abs(np.diff(total)).mean(), _correlation(total, 1)] for total in totals),
    ]
    return byte_of(np.concatenate(values))


def _correlation(values: NDArray[np.floating], lag: int) -> float:
    centred = values.ravel() - values.mean()
    return float(centred[lag:] @ centred[:-lag] / (centred @ centred + 1e-6))
