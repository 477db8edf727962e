"""What makes two customers alike: a few figures of their use, each as its rank in the fleet.

The paper compares the daily series themselves, so two thieves are alike only if they stole on the
same dates. These figures do not depend on when a thing happened.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from detectors.hypergraph.neighbours import Points

Days = NDArray[np.float32]  # customers x days, NaN where not measured

_FLOOR_KWH = 0.05
_BLOCK = 1024
_LIFT = 6


def mean_of(values: NDArray[np.floating]) -> NDArray[np.float32]:
    """The mean along the second axis of what is not NaN, or NaN where all is."""
    known = values == values
    with np.errstate(invalid="ignore"):
        return np.asarray(np.where(known, values, 0).sum(1) / known.sum(1), np.float32)


def describe_days(kwh: Days) -> Points:
    """Level, spread, zeros and gaps, roughness, and drift. NaN where a figure is unknown."""
    starts = range(0, max(len(kwh), 1), _BLOCK)
    return np.concatenate([_describe(kwh[at : at + _BLOCK]) for at in starts])


def _describe(kwh: Days) -> Points:
    known, level = kwh == kwh, mean_of(kwh)
    scale = level + _FLOOR_KWH
    share = kwh / scale[:, None]
    centred = share - (level / scale)[:, None]
    variance = mean_of(centred**2) + 1e-6
    steps = np.abs(np.diff(share, axis=1))
    step, weekly_step = mean_of(steps), mean_of(np.abs(share[:, 7:] - share[:, :-7]))
    most, least = np.fmax.reduce(kwh, 1), np.fmin.reduce(kwh, 1)
    count, passed = known.sum(1), known.cumsum(1)
    later = passed > count[:, None] / 2
    figures = [
        *(level, most, np.sqrt(variance) * scale),
        *(variance, most / scale, least / scale, mean_of(centred**2 * centred) / variance**1.5),
        mean_of(np.where(known, kwh == 0, np.nan)),
        mean_of(np.where(passed > 0, ~known, np.nan)),
        *(step, mean_of(np.where(steps == steps, steps == 0, np.nan))),
        step / (mean_of(np.abs(centred)) + 1e-3),
        step / (weekly_step + 1e-3),
        np.fmax.reduce(steps, 1) / (step + 1e-3),
        mean_of(centred[:, 1:] * centred[:, :-1]) / variance,
        mean_of(np.where(later, centred, np.nan)),
    ]
    return np.stack(figures, 1, dtype=np.float32)


def standardise(figures: Points) -> Points:
    """Each column as the normal score of its rank. An unknown figure is the middle one."""
    points = np.zeros(figures.shape, np.float32)
    for column, values in enumerate(figures.T):
        known = np.isfinite(values)
        _, which, counts = np.unique(values[known], return_inverse=True, return_counts=True)
        scores = ndtri((counts.cumsum() - counts / 2) / known.sum())[which]
        points[known, column] = scores - scores.sum() / max(len(scores), 1)
    return points


def lifted(points: Points) -> Points:
    """With a large constant column, so that a combination of customers is near an average."""
    radius = np.sqrt(np.square(points).sum(1).mean()) or 1
    return np.hstack([points, np.full((len(points), 1), _LIFT * radius, np.float32)])


def vertices(kwh: Days, series: bool = False) -> Points:
    """Customers as the hypergraph takes them: by their figures or, as in the paper, their days."""
    return _scaled_series(kwh) if series else lifted(standardise(describe_days(kwh)))


def _scaled_series(kwh: Days) -> Points:
    """Each customer's days scaled to [0, 1]. A gap takes the customer's mean."""
    least, most = np.fmin.reduce(kwh, 1)[:, None], np.fmax.reduce(kwh, 1)[:, None]
    filled = np.where(kwh == kwh, kwh, mean_of(kwh)[:, None])
    return np.asarray(np.nan_to_num((filled - least) / np.maximum(most - least, 1e-6)), np.float32)
