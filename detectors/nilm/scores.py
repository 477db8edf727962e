"""Scores under the protocol that BERT4NILM and ELECTRIcity published for REDD.

Lighting is not in that protocol: it is on at 20 W, is not clipped and is not smoothed.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from detectors.nilm.grid import Watts
from detectors.nilm.runs import ON_WATTS, spells
from meterwatch.power_messages import APPLIANCES, Appliance

_CLIP_WATTS = (400, 1200, 1800, 3500, np.inf)
# In 6-second steps.
_LEAST_ON = (10, 300, 2, 300, 0)
_LEAST_OFF = (2, 300, 5, 26, 0)


@dataclass(frozen=True)
class Score:
    """A figure is None where it has no meaning, as for an appliance that never ran."""

    mae_watts: float
    f1: float | None
    energy_error: float | None  # |estimated - true| / true
    state_accuracy: float  # the paper's: agreement on being on or off
    power_accuracy: float | None  # the paper's: 1 - sum|error| / (2 sum(truth))


def score(labels: Watts, estimates: Watts) -> dict[Appliance, Score]:
    """Both are appliances x slots. Only the time that has a label is scored."""
    scores = {}
    for kind, name in enumerate(APPLIANCES):
        truth, estimate = _six_seconds(labels[kind], kind), _six_seconds(estimates[kind], kind)
        known = ~np.isnan(truth)
        if not known.any():
            continue
        truth, estimate = truth[known], np.nan_to_num(estimate[known])
        on, called = _true_state(truth, kind), estimate >= ON_WATTS[kind]
        estimate[~called] = 0
        error, energy, ran = np.abs(estimate - truth).sum(), truth.sum(), on.any()
        scores[name] = Score(
            float(error / len(truth)),
            float(2 * (on & called).sum() / (on.sum() + called.sum())) if ran else None,
            float(abs(estimate.sum() - energy) / energy) if ran else None,
            float((on == called).mean()),
            float(1 - error / (2 * energy)) if ran else None,
        )
    return scores


def _six_seconds(watts: Watts, kind: int) -> NDArray[np.float64]:
    means = watts[: len(watts) // 2 * 2].reshape(-1, 2).mean(1, np.float64)
    return np.where(means < 5, 0, np.minimum(means, _CLIP_WATTS[kind]))


def _true_state(truth: NDArray[np.float64], kind: int) -> NDArray[np.bool_]:
    state = np.zeros(len(truth), bool)
    for start, end in zip(*spells(truth >= ON_WATTS[kind], _LEAST_OFF[kind]), strict=True):
        state[start:end] = end - start >= _LEAST_ON[kind]
    return state
