"""The GRU paper's experiment: ways to oversample faulty days, and classifiers for the result."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from sklearn.svm import SVC
from torch import nn
from torch.nn import functional

from detectors.adapting.labelled_days import FaultLabels, labelled_days, without_faults
from detectors.adapting.tuning import divide
from detectors.experiments.baselines import BiLstm, gan_samples
from detectors.experiments.metrics import class_metrics
from detectors.faults.network import FaultNetwork
from detectors.faults.samples import Days, normal_days
from detectors.faults.train import borderline_samples, draw_days
from detectors.training.drawing import joined
from detectors.training.fitting import BATCH, fit, predict
from detectors.training.homes import Home
from meterwatch.errors import InputError
from meterwatch.progress import track

# Generated faulty days for each real one.
RATIOS = 11, 5, 3, 2, 1
OURS = "GRU", "Borderline-SMOTE"
STEPS = 120
_MOST_NORMAL_HOMES = 500
_FEWEST_LABELLED = 6

Samples = tuple[NDArray[np.float32], NDArray[np.int64]]


@dataclass(frozen=True)
class Outcome:
    rows: list[dict[str, object]]
    test: Days
    guesses: NDArray[np.int64]  # the GRU's, with Borderline-SMOTE at the last ratio


def fault_experiment(
    homes: Sequence[Home], labels: FaultLabels, days: int, steps: int, seed: int
) -> Outcome:
    """Training has `days` normal days, and as many of each fault once it is oversampled.

    The test has only real days, from other homes, and up to half as many of each class.
    """
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    training, test = (_real_days(part, labels, days, rng) for part in divide(homes, seed))
    test = _at_most(test, days // 2, days // 2)
    if np.bincount(training.classes, minlength=2)[1:].max() < _FEWEST_LABELLED:
        raise InputError(f"the experiment needs {_FEWEST_LABELLED} training days of one fault kind")
    if len(np.unique(test.classes)) < 2:
        raise InputError("the held-out meters have no labelled day; try another --seed")
    rows: list[dict[str, object]] = []
    for ratio in track(RATIOS, "Ratios", len(RATIOS)):
        real = _at_most(training, days, max(days // (ratio + 1), _FEWEST_LABELLED))
        for how, made in _oversampled(real, ratio, steps, seed):
            both = np.concatenate([real.tensors, made[0]]), np.concatenate([real.classes, made[1]])
            for name in ("GRU", "BiLSTM", "SVM") if how == OURS[1] else ("GRU",):
                guesses = _classifier(name, both, steps, rng)(test.tensors)
                about = {"classifier": name, "oversampling": how, "ratio": f"{ratio}:1"}
                rows.append({**about, "made": len(made[1]), **class_metrics(test.classes, guesses)})
                if (name, how) == OURS:
                    ours = guesses
    return Outcome(rows, test, ours)


def _real_days(homes: Sequence[Home], labels: FaultLabels, days: int, rng: Generator) -> Days:
    """In random order."""
    if labels:
        some = [without_faults(homes[at], labels) for at in rng.permutation(len(homes))]
        some = some[:_MOST_NORMAL_HOMES]
        each = 4 * days // len(some) + 1
        normal = [normal_days(h, h.resolution, 1, rng.permutation(len(h.wh))[:each]) for h in some]
        found = joined([labelled_days(homes, labels), *normal])
    else:
        found = draw_days(homes, 10 * days, rng)
    return _chosen(found, rng.permutation(len(found.days)))


def _chosen(days: Days, rows: NDArray[np.int64]) -> Days:
    return Days(days.tensors[rows], days.classes[rows], days.days[rows], days.onsets[rows])


def _at_most(days: Days, normal: int, faulty: int) -> Days:
    limits = {label: faulty if label else normal for label in np.unique(days.classes)}
    kept = np.concatenate([np.flatnonzero(days.classes == c)[:n] for c, n in limits.items()])
    return _chosen(days, kept)


def _oversampled(real: Days, ratio: int, steps: int, seed: int) -> Iterator[tuple[str, Samples]]:
    yield "none", (real.tensors[:0], real.classes[:0])
    faulty = real.classes > 0
    wanted = real.classes[faulty].repeat(ratio)
    made = gan_samples(real.tensors[faulty], real.classes[faulty], wanted, 5 * steps)
    yield "GAN", (made, wanted)
    yield OURS[1], borderline_samples(real.tensors, real.classes, ratio, seed)


def _classifier(
    name: str, samples: Samples, steps: int, rng: Generator
) -> Callable[[NDArray[np.float32]], NDArray[np.int64]]:
    if name == "SVM":
        machine = SVC(C=1, gamma="auto").fit(*samples)
        return lambda tensors: np.asarray(machine.predict(tensors))

    # Every network takes the same number of steps, however many samples it has.
    def draw() -> Samples:
        rows = rng.integers(len(samples[1]), size=BATCH // 2)
        return samples[0][rows], samples[1][rows]

    network: nn.Module = FaultNetwork() if name == "GRU" else BiLstm()
    fit(network, draw, functional.cross_entropy, steps, rng, 6e-3)
    return lambda tensors: np.asarray(predict(network, tensors).argmax(1))
