"""The AEW-GCN paper's experiment, cross-validated by home."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from detectors.codes import UNKNOWN
from detectors.experiments.baselines import WeekCnn
from detectors.experiments.metrics import class_metrics
from detectors.households.survey import Survey
from detectors.households.train import fit_households, fit_weekly, home_logits, weekly_logits
from meterwatch.progress import console

OURS = "AEW-GCN with wide part"
_COMPONENTS = 20
# An SVM's cost grows with the square of its samples.
_SVM_WEEKS = 4000


@dataclass(frozen=True)
class Outcome:
    survey: Survey
    guesses: dict[str, NDArray[np.int64]]

    def rows(self) -> list[dict[str, object]]:
        found = {name: class_metrics(self.survey.classes, g) for name, g in self.guesses.items()}
        return [
            {"model": n, "balanced accuracy": m["recall"], "accuracy": m["accuracy"], "F1": m["F1"]}
            for n, m in found.items()
        ]


def household_experiment(survey: Survey, folds: int, steps: int | None, seed: int) -> Outcome:
    guesses: dict[str, NDArray[np.int64]] = {}
    splits = StratifiedKFold(folds, shuffle=True, random_state=seed)
    for at, (fitting, held) in enumerate(splits.split(survey.classes, survey.classes)):
        console.print(f"Fold {at + 1} of {folds}")
        for name, logits in _logits(survey.only(fitting), survey.only(held), steps, seed).items():
            guesses.setdefault(name, np.zeros_like(survey.classes))[held] = logits.argmax(1)
    return Outcome(survey, guesses)


def _logits(
    known: Survey, unseen: Survey, steps: int | None, seed: int
) -> dict[str, NDArray[np.floating]]:
    """homes x classes. Every method scores weeks, and a home has the mean of its own."""
    rng, pair = np.random.default_rng(seed), fit_households(known, steps, seed)
    ours, cnn = home_logits(pair, unseen), WeekCnn(len(known.names))
    fit_weekly(cnn, known, steps, rng)
    found = {
        OURS: ours[:, 0],
        "AEW-GCN": ours[:, 1],
        "wide part": ours[:, 2],
        "CNN": weekly_logits(cnn, unseen),
    }
    classes = known.classes.repeat([len(weeks) for weeks in known.homes])
    some = rng.permutation(len(classes))[:_SVM_WEEKS]
    weeks = _flat(np.concatenate(known.homes)[some])
    reduction = PCA(min(_COMPONENTS, len(weeks)), random_state=seed)
    for name, before in ("PCA+SVM", [reduction]), ("SVM", []):
        machine = make_pipeline(*before, SVC(class_weight="balanced")).fit(weeks, classes[some])
        margins = np.array([machine.decision_function(_flat(w)).mean(0) for w in unseen.homes])
        found[name] = margins if margins.ndim == 2 else np.column_stack([-margins, margins])
    return found


def _flat(weeks: NDArray[np.uint8]) -> NDArray[np.float32]:
    """weeks x half hours, with the week's mean level in its gaps."""
    levels = np.where(weeks == UNKNOWN, np.float32("nan"), weeks).reshape(len(weeks), -1)
    return np.where(np.isnan(levels), np.nanmean(levels, 1, keepdims=True), levels)
