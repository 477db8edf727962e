"""How many theft episodes a home would open at each threshold."""

import numpy as np
from numpy.typing import NDArray

from detectors.theft.evidence import CLEARED, FLOOR, STRIDE, accumulate
from detectors.theft.samples import tensors_of
from detectors.theft.tensor import LOGIT
from detectors.training.homes import Home, observe
from detectors.training.sensitivity import THRESHOLDS, Scorer
from meterwatch.compiled import kernel


def theft_openings(score: Scorer, home: Home) -> tuple[NDArray[np.int64], int]:
    summaries, _ = observe(home.wh, home.export_wh, home.resolution)
    tensors, usual = tensors_of(summaries, np.arange(0, len(summaries), STRIDE))
    if not usual.any():
        return np.zeros(len(THRESHOLDS), np.int64), 0
    logits = score(tensors[usual > 0])[:, LOGIT].astype(np.float64)
    return _count(logits), STRIDE * len(logits)


@kernel
def _count(logits: NDArray[np.float64]) -> NDArray[np.int64]:
    counts, evidence, smoothed, peak = np.zeros(len(THRESHOLDS), np.int64), 0.0, FLOOR, 0.0
    for logit in logits:
        evidence, smoothed = accumulate(evidence, smoothed, logit)
        for at, threshold in enumerate(THRESHOLDS):
            counts[at] += peak <= max(threshold, 0) < evidence
        peak = 0.0 if smoothed < CLEARED else max(peak, evidence)
    return counts
