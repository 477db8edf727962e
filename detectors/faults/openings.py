"""How many fault episodes a home would open at each threshold."""

import numpy as np
from numpy.typing import NDArray

from detectors.faults.samples import normal_days
from detectors.faults.tensor import FAULT_KINDS
from detectors.findings import QUIET_DAYS, likeliest_fault
from detectors.training.homes import Home
from detectors.training.sensitivity import THRESHOLDS, Scorer
from meterwatch.compiled import kernel


def fault_openings(score: Scorer, home: Home) -> tuple[NDArray[np.int64], int]:
    scored = normal_days(home, home.resolution, 1, np.arange(len(home.wh)))
    if not len(scored.days):
        return np.zeros(len(THRESHOLDS), np.int64), 0
    return _count(score(scored.tensors), home.resolution), len(scored.days)


@kernel
def _count(logits: NDArray[np.float32], resolution: int) -> NDArray[np.int64]:
    counts = np.zeros(len(THRESHOLDS), np.int64)
    last_flagged = np.full((FAULT_KINDS, len(THRESHOLDS)), -QUIET_DAYS - 1)
    for day in range(len(logits)):
        kind, odds = likeliest_fault(logits[day], resolution)
        for at, threshold in enumerate(THRESHOLDS):
            if odds > threshold:
                counts[at] += day - last_flagged[kind, at] > QUIET_DAYS
                last_flagged[kind, at] = day
    return counts
