"""Measures a detector's false alerts on the user's unlabelled history."""

import shutil
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from detectors.days import HALF_HOURLY
from detectors.faults.openings import fault_openings
from detectors.manifests import write_model
from detectors.runtime import Detector, Sensitivity
from detectors.theft.openings import theft_openings
from detectors.training.homes import Home
from detectors.training.sensitivity import THRESHOLDS
from meterwatch.errors import InputError
from meterwatch.progress import track
from meterwatch.settings.detection import DetectionSettings

OPENINGS = {"faults": fault_openings, "theft": theft_openings}
METERS = "half-hourly", "hourly", "daily"
# The model's own table weighs as much as this many episodes, so a short history moves it little.
_PRIOR_EPISODES = 3.0
# A history holds real events too. Scores that honest homes reach this much less often than the
# default threshold are taken for those; counting them would raise the threshold until it is blind.
_PLAINLY_REAL = 200


class Watch(NamedTuple):
    """The episodes that some homes open at each of THRESHOLDS, in that many meter-years."""

    episodes: NDArray[np.float64]
    years: float

    def rate(self, threshold: float) -> float:
        return float(100 * np.interp(threshold, THRESHOLDS, self.episodes) / self.years)


def allowed(name: str, settings: DetectionSettings) -> float:
    return settings.theft_false_alerts if name == "theft" else settings.fault_false_alerts


def watch(detector: Detector, homes: Sequence[Home]) -> list[Watch]:
    """For half-hourly, hourly and daily meters."""
    episodes, days = np.zeros((len(METERS), len(THRESHOLDS))), np.zeros(len(METERS))
    name = detector.manifest.model
    for home in homes:
        opened, watched = OPENINGS[name](detector.run, home)
        episodes[home.resolution - HALF_HOURLY] += opened
        days[home.resolution - HALF_HOURLY] += watched
    falling = np.maximum.accumulate(episodes[:, ::-1], axis=1)[:, ::-1]
    return [Watch(falling[at], days[at] / 365.25) for at in range(len(METERS))]


def updated(prior: Sensitivity, seen: Watch, usual: float) -> Sensitivity:
    """The mean of a Poisson rate under a gamma prior. `usual` is the default false-alert rate."""
    if not seen.years:
        return prior
    real = np.interp(prior.threshold(usual / _PLAINLY_REAL), THRESHOLDS, seen.episodes)
    expected = np.maximum(np.interp(THRESHOLDS, prior.thresholds, prior.false_alerts), 1e-9) / 100
    episodes = np.maximum(seen.episodes - real, 0) + _PRIOR_EPISODES
    rates = 100 * episodes / (seen.years + _PRIOR_EPISODES / expected)
    return Sensitivity(THRESHOLDS.tolist(), [float(f"{rate:.3g}") for rate in rates])


def recalibrate(
    detector: Detector, watches: Sequence[Watch], priors: Sequence[Sensitivity], out: Path
) -> list[Sensitivity]:
    """Write the detector to its folder in `out`, with `priors` updated by what was seen."""
    name = detector.manifest.model
    usual, folder = allowed(name, DetectionSettings()), out / name
    tables = [updated(prior, seen, usual) for prior, seen in zip(priors, watches, strict=True)]
    if folder.resolve() != detector.folder.resolve():
        folder.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(detector.folder / "model.onnx", folder / "model.onnx")
    write_model(folder, msgspec.structs.replace(detector.manifest, sensitivity=tables))
    return tables


def calibrate_models(
    batches: Iterable[Sequence[Home]], settings: DetectionSettings, out: Path
) -> list[dict[str, object]]:
    """Write `settings.models` to `out`, recalibrated. Returns a row for each table that changed."""
    detectors = [Detector(name, settings.models) for name in OPENINGS]
    totals = [watch(detector, []) for detector in detectors]
    for homes in track(batches, "Scoring", None):
        for detector, total in zip(detectors, totals, strict=True):
            for at, more in enumerate(watch(detector, homes)):
                total[at] = Watch(total[at].episodes + more.episodes, total[at].years + more.years)
    if not any(seen.years for total in totals for seen in total):
        raise InputError("calibrating needs meters with more than three weeks of readings")
    if settings.models:
        _carry_over(settings.models, out)
    rows: list[dict[str, object]] = []
    for detector, total in zip(detectors, totals, strict=True):
        name, priors = detector.manifest.model, detector.manifest.sensitivity
        tables, rate = recalibrate(detector, total, priors, out), allowed(name, settings)
        rows += [
            {
                "model": name,
                "meters": meters,
                "meter-years": f"{seen.years:,.1f}",
                "allowed": f"{rate:g}",
                "episodes before": f"{seen.rate(before.threshold(rate)):.1f}",
                "episodes after": f"{seen.rate(after.threshold(rate)):.1f}",
                "threshold": f"{before.threshold(rate):.2f} to {after.threshold(rate):.2f}",
            }
            for meters, seen, before, after in zip(METERS, total, priors, tables, strict=True)
            if seen.years
        ]
    return rows


def _carry_over(models: Path, out: Path) -> None:
    """The folder's other models go along, so that `out` can take its place."""
    for manifest in models.glob("*/model.json"):
        if not (out / manifest.parent.name).exists():
            shutil.copytree(manifest.parent, out / manifest.parent.name)
