"""The user's detector beside the shipped one, on the same homes and events."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from detectors.adapting.calibration import allowed, watch
from detectors.adapting.labelled_days import FaultLabels, labelled_days, without_faults
from detectors.days import HALF_HOURLY
from detectors.faults.train import draw_days, fault_odds
from detectors.runtime import Detector
from detectors.theft.tensor import LOGIT
from detectors.theft.train import draw_samples
from detectors.training.homes import Home
from meterwatch.errors import InputError
from meterwatch.settings.detection import DetectionSettings

_EVENTS = 1500
# Recall is read where this share of honest samples scores higher.
_FALSE_SHARE = 0.002


def compare(
    name: str,
    homes: Sequence[Home],
    models: Path,
    settings: DetectionSettings,
    seed: int,
    labels: FaultLabels | None = None,
) -> list[dict[str, object]]:
    """A sample is one scored day, so its recall is far below an episode's, which has many."""
    if not (models / name).exists():
        raise InputError(f"{models} holds no {name} model")
    if not homes:
        raise InputError("the files hold no actual readings")
    rng, known = np.random.default_rng([seed, 1]), labelled_days(homes, labels or {})
    honest = [without_faults(home, labels or {}) for home in homes]
    tensors: NDArray[np.generic]
    if name == "theft":
        thefts = draw_samples(honest, _EVENTS, rng)
        tensors, anomalous = thefts.tensors, thefts.onset >= 0
    else:
        faults = draw_days(honest, _EVENTS, rng)
        tensors, anomalous = faults.tensors, faults.classes > 0

    rows = []
    for title, detector in (str(models), Detector(name, models)), ("shipped", Detector(name)):
        outputs = detector.run(tensors)
        scores = outputs[:, LOGIT] if name == "theft" else fault_odds(outputs)
        limit = np.quantile(scores[~anomalous], 1 - _FALSE_SHARE)
        watches, thresholds = watch(detector, honest), detector.thresholds(allowed(name, settings))
        pairs = zip(watches, thresholds[HALF_HOURLY:], strict=True)
        episodes = sum(seen.rate(threshold) * seen.years for seen, threshold in pairs if seen.years)
        years = max(sum(seen.years for seen in watches), 1e-9)
        row: dict[str, object] = {
            "model": title,
            "AUC": roc_auc_score(anomalous, scores),
            f"recall at {_FALSE_SHARE:.1%} false": float((scores[anomalous] > limit).mean()),
            "episodes per 100 meter-years": f"{episodes / years:.1f}",
        }
        if len(known.days):
            found = fault_odds(detector.run(known.tensors)) > limit
            row[f"recall of {len(found):,} labelled days"] = float(found.mean())
        rows.append(row)
    return rows
