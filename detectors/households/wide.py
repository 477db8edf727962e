"""A kernel classifier on a home's figures. A survey is too small for a deep network alone."""

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn

from detectors.households.tensor import CONTEXT
from detectors.theft.network import QuantileTransform

_BLOCKS = 4
_FREEDOM = 10.0


class WideClassifier(nn.Module):
    """Random waves stand in for a Gaussian kernel, so the model holds no home's own figures."""

    waves: Tensor

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.quantiles = QuantileTransform(torch.arange(CONTEXT))
        # Orthogonal directions need far fewer waves than independent ones.
        rotations = torch.linalg.qr(torch.randn(_BLOCKS, CONTEXT, CONTEXT)).Q
        self.register_buffer("waves", 2**0.5 * rotations.reshape(-1, CONTEXT).T)
        self.dense = nn.Linear(2 * _BLOCKS * CONTEXT, classes)

    def features(self, figures: Tensor) -> Tensor:
        phases = self.quantiles(figures) @ self.waves
        return torch.cat([phases.cos(), phases.sin()], 1) / float(np.sqrt(_BLOCKS * CONTEXT))

    def forward(self, figures: Tensor) -> Tensor:
        """figures: samples x CONTEXT bytes. Returns samples x classes logits."""
        logits: Tensor = self.dense(self.features(figures))
        return logits

    def fit(
        self, figures: NDArray[np.uint8], classes: NDArray[np.int64], weights: NDArray[np.float64]
    ) -> None:
        """A home's `weights` add up to about one."""
        self.quantiles.fit(figures)
        features = self.features(torch.from_numpy(figures)).numpy()
        line = LogisticRegression(C=_FREEDOM, max_iter=500).fit(features, classes, weights)
        halves = np.array([[-0.5], [0.5]]) if len(line.classes_) == 2 else np.ones((1, 1))
        with torch.no_grad():
            self.dense.weight.copy_(torch.from_numpy(halves * line.coef_))
            self.dense.bias.copy_(torch.from_numpy(halves[:, 0] * line.intercept_))
