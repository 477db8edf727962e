"""Muon (Jordan et al. 2024): momentum whose singular values are all brought near one.

The rare appliances give small gradients in directions of their own, which this evens out.
torch's own takes no convolution kernels.
"""

from collections import defaultdict
from collections.abc import Iterable
from typing import cast

import torch
from torch import Tensor, nn

_MOMENTUM = 0.95


class Muon:
    """Its steps have about the size of AdamW's, so the two can share a learning rate."""

    def __init__(self, kernels: Iterable[nn.Parameter], weight_decay: float) -> None:
        self._decay = weight_decay
        alike = defaultdict(list)
        for kernel in kernels:
            alike[kernel.shape].append(kernel)
        self._groups = [
            (group, torch.zeros(len(group), shape[0], shape[1:].numel()))
            for shape, group in alike.items()
        ]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for group, momentum in self._groups:
            gradients = torch.stack([cast(Tensor, kernel.grad).flatten(1) for kernel in group])
            momentum.lerp_(gradients, 1 - _MOMENTUM)
            updates = _orthogonalised(gradients.lerp_(momentum, _MOMENTUM))
            size = 0.2 * max(updates.shape[1:]) ** 0.5
            for kernel, update in zip(group, updates, strict=True):
                kernel.mul_(1 - rate * self._decay).sub_(update.view_as(kernel), alpha=rate * size)


def _orthogonalised(matrices: Tensor) -> Tensor:
    """matrices: count x rows x columns. Five Newton-Schulz steps, with Muon's coefficients."""
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonalised(matrices.mT).mT
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=3.4445)
    return matrices
