"""Trains a household model: AEW-GCN on random weeks, and a wide classifier beside it."""

from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import log_softmax
from torch import Tensor, nn
from torch.nn import functional

from detectors.codes import UNKNOWN
from detectors.days import SLOTS
from detectors.export import export_network
from detectors.households.model import FORMAT, NAME, Manifest
from detectors.households.network import HouseholdNetwork
from detectors.households.survey import Survey
from detectors.households.tensor import CONTEXT, DAYS, WEEK, Levels, week_tensors
from detectors.households.wide import WideClassifier, inputs_of
from detectors.manifests import write_model
from detectors.training.fitting import Arrays, fit, predict

_BATCH = 48
_SPELL_WEEKS = (2, 2, 2, 2, 4, 4, 4, 5)
_WIDE_FOLDS, _DEEP_FOLDS = 10, 3
_SHARES = np.linspace(0.1, 0.9, 9)


class Pair(nn.Module):
    def __init__(self, deep: HouseholdNetwork, wide: WideClassifier, deep_share: float) -> None:
        super().__init__()
        self.deep, self.wide, self.deep_share = deep, wide, deep_share

    def vote(self, deep: Tensor, wide: Tensor) -> Tensor:
        return self.deep_share * deep + (1 - self.deep_share) * wide

    def forward(self, tensors: Tensor) -> Tensor:
        """tensors: weeks x (WEEK + CONTEXT) bytes. Returns weeks x 3 x classes logits.

        They are the vote, then AEW-GCN's own and the wide part's.
        """
        deep, wide = self.deep(tensors[:, :WEEK].reshape(-1, DAYS, SLOTS)), self.wide(tensors)
        return torch.stack([self.vote(deep, wide), deep, wide], 1)


class Served(nn.Module):
    """Takes the eigenvectors after the tensor, and gives the Laplacian after the vote."""

    def __init__(self, pair: Pair) -> None:
        super().__init__()
        self.deep, self.wide, self.vote = pair.deep, pair.wide, pair.vote

    def forward(self, inputs: Tensor) -> Tensor:
        tensors, basis = inputs.split([WEEK + CONTEXT, DAYS * DAYS], 1)
        nodes, laplacian = self.deep.graph(tensors[:, :WEEK].reshape(-1, DAYS, SLOTS))
        deep = self.deep.classifier(nodes, laplacian, basis.reshape(-1, DAYS, DAYS))
        return torch.cat([self.vote(deep, self.wide(tensors)), laplacian.flatten(1)], 1)


def fit_weekly(network: nn.Module, survey: Survey, steps: int | None, rng: Generator) -> None:
    """Fit to weeks that start on any day, drawn evenly from the classes, a little rescaled."""
    days = np.concatenate([weeks.reshape(-1, SLOTS) for weeks in survey.homes])
    lengths = np.array([len(weeks) * DAYS for weeks in survey.homes])
    chances = 1 / np.bincount(survey.classes)[survey.classes]

    def draw() -> Arrays:
        drawn = rng.choice(len(lengths), _BATCH, p=chances / chances.sum())
        first = (lengths.cumsum() - lengths)[drawn] + rng.integers(lengths[drawn] - DAYS + 1)
        levels = days[first[:, None] + np.arange(DAYS)]
        scaled = np.clip(levels + rng.normal(0, 3, (_BATCH, 1, 1)), 0, UNKNOWN - 1)
        weeks = np.where(levels == UNKNOWN, UNKNOWN, scaled).astype(np.float32)
        return weeks, survey.classes[drawn]

    def loss(logits: Tensor, wanted: Tensor) -> Tensor:
        return functional.cross_entropy(logits, wanted, label_smoothing=0.1)

    fit(network, draw, loss, steps or int(np.clip(2 * len(survey.homes), 250, 8000)), rng, 6e-3)


def fit_wide(survey: Survey, rng: Generator) -> tuple[WideClassifier, NDArray[np.float64]]:
    """With each home's logits from when it was held out."""

    def tensors(weeks: Levels) -> Tensor:
        return torch.from_numpy(week_tensors(weeks))

    def spells(weeks: Levels) -> Tensor:
        lengths = np.minimum(_SPELL_WEEKS, max(len(weeks) - 1, 1))
        firsts = rng.integers(len(weeks) - lengths + 1)
        drawn = (weeks[first:last] for first, last in zip(firsts, firsts + lengths, strict=True))
        return torch.stack([inputs_of(tensors(spell)).mean(0) for spell in drawn])

    wide = WideClassifier(len(survey.names))
    wide.fit_distance(torch.stack([spells(weeks) for weeks in survey.homes]))
    features = torch.stack([wide.features(tensors(weeks)).mean(0) for weeks in survey.homes])
    return wide, wide.fit_classes(features.numpy(), survey.classes, survey.folds(_WIDE_FOLDS))


def best_share(
    deep: NDArray[np.floating], wide: NDArray[np.floating], classes: NDArray[np.int64]
) -> float:
    """AEW-GCN's share of the vote, from both parts' homes x classes logits on held-out homes."""
    votes = _SHARES[:, None, None] * (deep - wide) + wide
    right = log_softmax(votes, axis=2)[:, np.arange(len(classes)), classes]
    return float(_SHARES[(right / np.bincount(classes)[classes]).sum(1).argmax()])


def fit_households(survey: Survey, steps: int | None = None, seed: int = 0) -> Pair:
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)

    def fitted(homes: Survey) -> HouseholdNetwork:
        fit_weekly(network := HouseholdNetwork(len(survey.names)), homes, steps, rng)
        return network

    wide, unseen_wide = fit_wide(survey, rng)
    unseen_deep = np.zeros_like(unseen_wide)
    for fitting, held in survey.folds(_DEEP_FOLDS):
        unseen_deep[held] = weekly_logits(fitted(survey.only(fitting)), survey.only(held))
    return Pair(fitted(survey), wide, best_share(unseen_deep, unseen_wide, survey.classes))


def weekly_logits(network: nn.Module, survey: Survey) -> NDArray[np.float32]:
    """homes x classes: the mean over each home's weeks, for a network that takes their levels."""
    return np.array([predict(network, weeks).mean(0) for weeks in survey.homes])


def home_logits(pair: Pair, survey: Survey) -> NDArray[np.float32]:
    """homes x 3 x classes: the mean of the pair's logits over each home's weeks."""
    return np.array([predict(pair, week_tensors(weeks)).mean(0) for weeks in survey.homes])


def save_households(pair: Pair, survey: Survey, folder: Path) -> None:
    export_network(Served(pair), torch.zeros(2, WEEK + CONTEXT + DAYS * DAYS), folder)
    about = survey.trait, survey.names, survey.weeks, survey.synonyms
    write_model(folder, Manifest(FORMAT, NAME, *about))
