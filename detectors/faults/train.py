"""Trains the GRU on normal days, injected faults and Borderline-SMOTE's samples between them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from imblearn.over_sampling import BorderlineSMOTE
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import logsumexp
from torch import Tensor
from torch.nn import functional

from detectors.export import export_network
from detectors.faults.injection import with_habit
from detectors.faults.network import FaultNetwork
from detectors.faults.openings import fault_openings
from detectors.faults.samples import Days, faulty_days, normal_days
from detectors.faults.tensor import SHORTEST_HISTORY, USAGE_DROP, USAGE_SURGE
from detectors.manifests import write_model
from detectors.runtime import FORMAT, Detector, Manifest
from detectors.training.drawing import draw_until
from detectors.training.fitting import Arrays, fit, keep_hard, predict
from detectors.training.homes import Home
from detectors.training.lives import another_life, any_meter
from detectors.training.sensitivity import filled_in, platt, sensitivities

# The share of days that hold a fault, which an alert's score assumes.
PREVALENCE = 0.002
EPOCH_FAULTS = 25_000
# Borderline-SMOTE's search for neighbours is quadratic, so each epoch gives it this many samples.
_SMOTE_SAMPLES = 6000
_NEIGHBOURS = 5


def draw_days(homes: Sequence[Home], faults: int, rng: Generator) -> Days:
    """Days from other lives of the homes, until that many of them hold a fault."""

    def live() -> tuple[list[Days], int]:
        life = another_life(homes[int(rng.integers(len(homes)))], rng)
        life = with_habit(life, rng) if rng.random() < 0.05 else life
        meter, days = any_meter(life, rng), len(life.wh)
        faulty = faulty_days(life, *meter, rng)
        normal = normal_days(life, *meter, rng.permutation(days)[: days // 2])
        return [faulty, normal], len(faulty.days)

    return draw_until(faults, live, "faults", SHORTEST_HISTORY)


def borderline_samples(
    tensors: NDArray[np.float32], classes: NDArray[np.int64], ratio: float, seed: int
) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """New samples between faulty days that lie among other classes: `ratio` for each real one."""
    counts = np.bincount(classes)
    wanted = {
        label: int(count * (1 + ratio))
        for label, count in enumerate(counts)
        if label and count > _NEIGHBOURS
    }
    smote = BorderlineSMOTE(sampling_strategy=wanted, k_neighbors=_NEIGHBOURS, random_state=seed)
    more, labels = smote.fit_resample(tensors, classes)
    return more[len(tensors) :], labels[len(tensors) :]


def fault_odds(logits: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(logsumexp(logits[:, 1:], axis=1) - logits[:, 0], np.float32)


def fault_loss(logits: Tensor, classes: Tensor, weight: Tensor) -> Tensor:
    return (weight * functional.cross_entropy(logits, classes, reduction="none")).mean()


def fit_faults(
    homes: Sequence[Home],
    epochs: int,
    seed: int,
    faults: int = EPOCH_FAULTS,
    network: FaultNetwork | None = None,
    learning_rate: float | None = None,
) -> FaultNetwork:
    """A home that is listed twice is drawn twice as often. `faults` is per epoch.

    A given `network` is trained further.
    """
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    network = network or FaultNetwork()

    def draw() -> Arrays:
        tensors, classes, days, onsets = draw_days(homes, faults, rng)
        weight, normal = np.ones(len(classes), np.float32), classes == 0
        weight[normal] = keep_hard(fault_odds(predict(network, tensors[normal])), 0.04, rng)
        # One low or high day is common in honest homes, and the next will settle it.
        weight[np.isin(classes - 1, [USAGE_DROP, USAGE_SURGE]) & (days == onsets)] = 0.2
        tensors, classes, weight = tensors[weight > 0], classes[weight > 0], weight[weight > 0]
        some = rng.permutation(len(classes))[:_SMOTE_SAMPLES]
        made, labels = borderline_samples(tensors[some], classes[some], 0.5, seed)
        weights = np.concatenate([weight, np.full(len(made), 0.5, np.float32)])
        return np.concatenate([tensors, made]), np.concatenate([classes, labels]), weights

    fit(network, draw, fault_loss, epochs, rng, learning_rate or 6e-3)
    return network


def save_faults(network: FaultNetwork, held_out: Sequence[Home], seed: int, out: Path) -> None:
    """Write `out/faults`, with thresholds and probabilities from homes it was not fitted to."""
    tensors, classes, _, _ = draw_days(held_out, 5000, np.random.default_rng(seed))
    export_network(network, torch.from_numpy(tensors[:4]), out / "faults")
    write_model(out / "faults", Manifest(FORMAT, "faults", []))
    score = Detector("faults", out).run
    odds = fault_odds(score(tensors))
    tables = filled_in(sensitivities(score, held_out, fault_openings))
    line = platt(odds[classes == 0], odds[classes > 0], PREVALENCE)
    write_model(out / "faults", Manifest(FORMAT, "faults", tables, *line))
