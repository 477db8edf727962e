"""Kernel logistic regression: a customer's odds rise with their likeness to known thieves.

Trees and a small network both miss what only many columns say together, such as the set of days on
which a feeder's meters all fell silent.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor, nn

_RIDGE, _STEPS = 3.0, 20


class View(NamedTuple):
    """Likeness is exp(-squared distance) over these columns, each times its scale."""

    columns: NDArray[np.int64]
    scales: NDArray[np.float64]
    weight: float
    centres: int  # how many customers the others are compared with


class Likeness(nn.Module):
    columns: Tensor
    scales: Tensor
    centres: Tensor

    def __init__(self, view: View, values: Tensor, rng: Generator) -> None:
        super().__init__()
        self.register_buffer("columns", torch.from_numpy(view.columns))
        self.register_buffer("scales", torch.from_numpy(view.scales).float())
        points = (values[:, self.columns] * self.scales).unique(dim=0)
        self.register_buffer("centres", points[rng.permutation(len(points))[: view.centres]])

    def forward(self, values: Tensor) -> Tensor:
        """values: samples x columns. Returns samples x centres."""
        return self.of(values[:, self.columns] * self.scales)

    def of(self, points: Tensor) -> Tensor:
        squares = points.square().sum(1, keepdim=True) + self.centres.square().sum(1)
        # The floor keeps the results clear of the processor's slow, subnormal numbers.
        return (2 * points @ self.centres.T - squares).clamp(-30, 0).exp()


class Resemblance(nn.Module):
    """It is fitted as it is made, and gives the logit of theft."""

    weights: Tensor
    prior: Tensor

    def __init__(
        self, views: Sequence[View], values: Tensor, thief: Tensor, rng: Generator
    ) -> None:
        """values: customers x columns. thief: customers, as 0.0 or 1.0."""
        super().__init__()
        parts = [Likeness(view, values, rng) for view in views]
        self.parts = nn.ModuleList(parts)
        # Nyström's features, in which a ridge is the Gaussian process's own prior.
        maps = [view.weight * _whitening(part) for view, part in zip(views, parts, strict=True)]
        features = torch.cat([part(values) @ m for part, m in zip(parts, maps, strict=True)], 1)
        self.register_buffer("prior", thief.mean().logit())
        self.register_buffer("weights", torch.block_diag(*maps) @ _regress(features, thief))

    def forward(self, values: Tensor) -> Tensor:
        """values: samples x columns. Returns samples x 1."""
        return torch.cat([part(values) for part in self.parts], 1) @ self.weights + self.prior


def _whitening(part: Likeness) -> Tensor:
    gram = part.of(part.centres).double() + 1e-3 * torch.eye(len(part.centres))
    factor = torch.linalg.cholesky(gram)
    inverse: Tensor = torch.linalg.solve_triangular(
        factor, torch.eye(len(gram)).double(), upper=False
    )
    return inverse.T.float()


def _regress(features: Tensor, thief: Tensor) -> Tensor:
    """Newton's steps, all with the curvature at the start, so that one factorisation serves."""
    share = thief.mean()
    variance, weights = share * (1 - share), torch.zeros(features.shape[1], 1)
    factor = torch.linalg.cholesky(features.T @ features + _RIDGE * torch.eye(len(weights)))
    # The true curvature is at most a quarter, so a step this short cannot overshoot far.
    length = (6 * variance).clamp(max=1)
    for step in range(_STEPS):
        errors = thief[:, None] - (features @ weights + share.logit()).sigmoid()
        slope = features.T @ errors / variance - _RIDGE * weights
        weights += length * min((step + 1) / 5, 1) * torch.cholesky_solve(slope, factor)
    return weights
