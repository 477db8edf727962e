"""Trains the theft network on honest homes, with thefts injected into them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from detectors.export import export_network
from detectors.manifests import write_model
from detectors.runtime import FORMAT, Detector, Manifest
from detectors.theft.injection import THEFTS
from detectors.theft.network import TheftNetwork
from detectors.theft.openings import theft_openings
from detectors.theft.samples import SHORTEST_HISTORY, Samples, samples_of
from detectors.theft.tensor import HIDDEN, LOGIT, ONSET
from detectors.training.drawing import draw_until
from detectors.training.fitting import Arrays, fit, keep_hard, predict
from detectors.training.homes import Home
from detectors.training.lives import another_life, shared
from detectors.training.sensitivity import filled_in, platt, sensitivities

# The share of meters that are being robbed, which an alert's score assumes.
PREVALENCE = 0.01
EPOCH_THEFTS = 25_000
_SHARED = 0.25


def draw_samples(
    homes: Sequence[Home], thefts: int, rng: Generator, families: Sequence[str] = tuple(THEFTS)
) -> Samples:
    """Samples from other lives of the homes, until that many of them show a theft."""

    def live() -> tuple[list[Samples], int]:
        home, lodger = (homes[at] for at in rng.integers(len(homes), size=2))
        home = shared(home, lodger, rng) if rng.random() < _SHARED else home
        parts = list(samples_of(another_life(home, rng), families, rng))
        return parts, sum(int((part.onset >= 0).sum()) for part in parts)

    return draw_until(thefts, live, "theft", SHORTEST_HISTORY)


def theft_loss(outputs: Tensor, hidden: Tensor, onset: Tensor, weight: Tensor) -> Tensor:
    robbed = (onset >= 0).float()
    whether = functional.binary_cross_entropy_with_logits(outputs[:, LOGIT], robbed, weight)
    when = functional.cross_entropy(outputs[:, ONSET:], onset, ignore_index=-1, reduction="none")
    how_much = (outputs[:, HIDDEN] - hidden).abs() / hidden.clamp(min=0.2)
    return whether + (robbed * (0.05 * when + 0.25 * how_much)).mean()


def fit_theft(
    homes: Sequence[Home],
    epochs: int,
    seed: int,
    size: str = "small",
    families: Sequence[str] = tuple(THEFTS),
    thefts: int = EPOCH_THEFTS,
    network: TheftNetwork | None = None,
    learning_rate: float | None = None,
) -> TheftNetwork:
    """A home that is listed twice is drawn twice as often. `thefts` is per epoch.

    A given `network` is trained further, and keeps its quantiles.
    """
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    if network is None:
        network = TheftNetwork(size)
        network.quantiles.fit(draw_samples(homes, min(thefts, 5000), rng, families).tensors)

    def draw() -> Arrays:
        tensors, hidden, onset = draw_samples(homes, thefts, rng, families)
        weight = np.ones(len(onset), np.float32)
        weight[onset < 0] = keep_hard(predict(network, tensors[onset < 0])[:, LOGIT], 0.1, rng)
        return [array[weight > 0] for array in (tensors, hidden, onset, weight)]

    rate = learning_rate or (4e-3 if size == "small" else 1e-3)
    fit(network, draw, theft_loss, epochs, rng, rate, muon=True)
    return network


def save_theft(network: TheftNetwork, held_out: Sequence[Home], seed: int, out: Path) -> None:
    """Write `out/theft`, with thresholds and probabilities from homes that it was not fitted to."""
    tensors, _, onset = draw_samples(held_out, 5000, np.random.default_rng(seed))
    export_network(network, torch.from_numpy(tensors[:4]), out / "theft")
    write_model(out / "theft", Manifest(FORMAT, "theft", []))
    score = Detector("theft", out).run
    logits: NDArray[np.float32] = score(tensors)[:, LOGIT]
    tables = filled_in(sensitivities(score, held_out, theft_openings))
    line = platt(logits[onset < 0], logits[onset >= 0], PREVALENCE)
    write_model(out / "theft", Manifest(FORMAT, "theft", tables, *line))
