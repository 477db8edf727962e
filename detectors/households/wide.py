"""A kernel classifier on figures of a home and its week. A survey is too small for a deep network.

Two homes are near when they differ only as one home differs from itself over time. That distance
needs no labels, so it costs none of a survey's few.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import cross_val_predict
from sklearn.utils.class_weight import compute_sample_weight
from torch import Tensor, nn

from detectors.codes import UNKNOWN
from detectors.days import SLOTS
from detectors.households.survey import Folds
from detectors.households.tensor import CONTEXT, DAYS, WEEK

# Bands of load from 30 W to 10 kW, in each third of a day that starts at 22:00.
_BANDS, _BAND_WIDTH = np.linspace(33, 150, 9, dtype=np.float32), 9.5
_THIRDS, _EVENING_SLOTS = 3, 4
_INPUTS = CONTEXT + _THIRDS * len(_BANDS)
_BLOCKS = 8
_SHRINKAGE, _NARROWNESS = 0.5, 0.75


def inputs_of(tensors: Tensor) -> Tensor:
    """tensors: weeks x (WEEK + CONTEXT) bytes. Returns the figures, then the time in each band."""
    levels = tensors[:, :WEEK].float().reshape(-1, DAYS, SLOTS).roll(_EVENING_SLOTS, 2)
    levels = levels.reshape(-1, DAYS, _THIRDS, SLOTS // _THIRDS, 1)
    bands = torch.as_tensor(_BANDS, device=tensors.device)
    inside = (-0.5 * ((levels - bands) / _BAND_WIDTH).square()).exp().sum((1, 3))
    shares = inside / (levels != UNKNOWN).float().sum((1, 3)).clamp(min=1)
    return torch.cat([tensors[:, WEEK:].float(), shares.sqrt().flatten(1)], 1)


class WideClassifier(nn.Module):
    """Random waves stand in for a Gaussian kernel, so the model holds no home's own figures."""

    centre: Tensor
    waves: Tensor

    def __init__(self, classes: int) -> None:
        super().__init__()
        # Orthogonal directions need far fewer waves than independent ones.
        rotations = torch.linalg.qr(torch.randn(_BLOCKS, _INPUTS, _INPUTS)).Q
        self.register_buffer("waves", rotations.reshape(-1, _INPUTS).T * _INPUTS**0.5)
        self.register_buffer("centre", torch.zeros(_INPUTS))
        self.dense = nn.Linear(2 * _BLOCKS * _INPUTS, classes)

    def features(self, tensors: Tensor) -> Tensor:
        phases = (inputs_of(tensors) - self.centre) @ self.waves
        return torch.cat([phases.cos(), phases.sin()], 1) / float(np.sqrt(_BLOCKS * _INPUTS))

    def forward(self, tensors: Tensor) -> Tensor:
        """tensors: weeks x (WEEK + CONTEXT) bytes. Returns weeks x classes logits."""
        logits: Tensor = self.dense(self.features(tensors))
        return logits

    def fit_distance(self, spells: Tensor) -> None:
        """spells: homes x spells x inputs, each the mean over a few of that home's weeks."""
        self.centre.copy_(spells.mean((0, 1)))
        spread = spells.std((0, 1))
        # What barely varies in the survey must not make every other home look foreign.
        scale = 1 / torch.cat([spread[:CONTEXT].clamp(min=1), spread[CONTEXT:].clamp(min=0.02)])
        changes = ((spells - spells.mean(1, keepdim=True)) * scale).flatten(0, 1).double()
        within = changes.T @ changes
        within = within / (within.diag().mean() + 1e-6) + _SHRINKAGE * torch.eye(_INPUTS)
        whiten = scale[:, None] * torch.linalg.cholesky(torch.linalg.inv(within)).float()
        variance = (spells @ whiten).var((0, 1)).sum().clamp(min=1)
        self.waves.copy_(whiten @ self.waves * (2 * _NARROWNESS / variance).sqrt())

    def fit_classes(
        self, features: NDArray[np.float32], classes: NDArray[np.int64], folds: Folds
    ) -> NDArray[np.float64]:
        """Ridge scores the homes x features, and its held-out scores set the log odds.

        Returns the homes x classes logits that each home had when it was held out.
        """
        weights, ridge = compute_sample_weight("balanced", classes), Ridge()
        wanted = np.eye(self.dense.out_features, dtype=np.float32)[classes] * 2 - 1
        unseen = cross_val_predict(
            ridge, features, wanted, cv=folds, params={"sample_weight": weights}
        )
        odds = LogisticRegression().fit(unseen, classes, weights)
        ridge.fit(features, wanted, weights)
        halves = np.array([[-0.5], [0.5]]) if len(odds.classes_) == 2 else np.ones((1, 1))
        slopes, intercepts = halves * odds.coef_, halves[:, 0] * odds.intercept_
        with torch.no_grad():
            self.dense.weight.copy_(torch.from_numpy(slopes @ ridge.coef_))
            self.dense.bias.copy_(torch.from_numpy(slopes @ ridge.intercept_ + intercepts))
        return np.asarray(unseen @ slopes.T + intercepts)
