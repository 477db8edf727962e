"""Trains a household model: AEW-GCN on random weeks, and a wide classifier beside it."""

from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from detectors.codes import UNKNOWN
from detectors.days import SLOTS
from detectors.export import export_network
from detectors.households.model import FORMAT, NAME, Manifest
from detectors.households.network import HouseholdNetwork
from detectors.households.survey import Survey
from detectors.households.tensor import CONTEXT, DAYS, WEEK, figures, week_tensors
from detectors.households.wide import WideClassifier
from detectors.manifests import write_model
from detectors.training.fitting import Arrays, fit, predict

_BATCH = 48
_WIDE_SAMPLES = 12_000


class Pair(nn.Module):
    def __init__(self, deep: HouseholdNetwork, wide: WideClassifier) -> None:
        super().__init__()
        self.deep, self.wide = deep, wide

    def forward(self, tensors: Tensor) -> Tensor:
        """tensors: weeks x (WEEK + CONTEXT) bytes. Returns weeks x 2 x classes logits."""
        levels = tensors[:, :WEEK].reshape(-1, DAYS, SLOTS)
        return torch.stack([self.deep(levels), self.wide(tensors[:, WEEK:])], 1)


class Served(nn.Module):
    """Takes the eigenvectors after the tensor, and gives the Laplacian after the mean logits."""

    def __init__(self, pair: Pair) -> None:
        super().__init__()
        self.deep, self.wide = pair.deep, pair.wide

    def forward(self, inputs: Tensor) -> Tensor:
        levels, context, basis = inputs.split([WEEK, CONTEXT, DAYS * DAYS], 1)
        nodes, laplacian = self.deep.graph(levels.reshape(-1, DAYS, SLOTS))
        deep = self.deep.classifier(nodes, laplacian, basis.reshape(-1, DAYS, DAYS))
        return torch.cat([(deep + self.wide(context)) / 2, laplacian.flatten(1)], 1)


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


def fit_wide(survey: Survey, rng: Generator) -> WideClassifier:
    """Each home is shown whole, and as shorter spells such as the live fleet keeps."""
    spells = int(np.clip(_WIDE_SAMPLES // len(survey.homes), 2, 6))
    rows = []
    for weeks in survey.homes:
        lengths = [len(weeks), *np.minimum(rng.integers(2, 6, spells - 1), len(weeks))]
        for length in lengths:
            first = rng.integers(len(weeks) - length + 1)
            rows.append(figures(weeks[first : first + length]))
    classes, wide = survey.classes.repeat(spells), WideClassifier(len(survey.names))
    weights = len(survey.homes) / len(survey.names) / np.bincount(classes)[classes]
    wide.fit(np.array(rows), classes, weights)
    return wide


def fit_households(survey: Survey, steps: int | None = None, seed: int = 0) -> Pair:
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    pair = Pair(HouseholdNetwork(len(survey.names)), fit_wide(survey, rng))
    fit_weekly(pair.deep, survey, steps, rng)
    return pair


def home_logits(pair: Pair, survey: Survey) -> NDArray[np.float32]:
    """homes x 2 x classes: each network's mean over each home's weeks."""
    return np.array([predict(pair, week_tensors(weeks)).mean(0) for weeks in survey.homes])


def save_households(pair: Pair, survey: Survey, folder: Path) -> None:
    export_network(Served(pair), torch.zeros(2, WEEK + CONTEXT + DAYS * DAYS), folder)
    about = survey.trait, survey.names, survey.weeks, survey.synonyms
    write_model(folder, Manifest(FORMAT, NAME, *about))
