"""Weighs the signs. Its weights are positive, so a stronger sign never lowers the score."""

import math

import torch
from torch import Tensor, nn
from torch.nn.functional import softplus

from detectors.peers.signs import COUNT, SIZE_SIGNS

# Small households use little, so size can raise the odds that the ratios give only this much.
MOST_FROM_SIZE = math.log(3)


class PeerNetwork(nn.Module):
    """meters x SIGNS of strengths -> log likelihood ratios, as an interval and as a daily meter."""

    def __init__(self, units: int = 16) -> None:
        super().__init__()
        self.inner = nn.Parameter(torch.randn(COUNT, 2 * units) * 1.5 - 2.5)
        self.offset = nn.Parameter(torch.randn(2 * units) - 2)
        self.outer = nn.Parameter(torch.full((2, units), -1.0))
        self.intercept = nn.Parameter(torch.full((2,), -1.0))

    def forward(self, strengths: Tensor) -> Tensor:
        size, ratios = strengths[:, :SIZE_SIGNS], strengths[:, SIZE_SIGNS:]
        no_smaller = torch.cat([size.clamp(max=0), ratios], 1)
        return torch.minimum(self._weigh(strengths), self._weigh(no_smaller) + MOST_FROM_SIZE)

    def _weigh(self, strengths: Tensor) -> Tensor:
        units = torch.sigmoid(strengths @ softplus(self.inner) + self.offset)
        weighed: Tensor = units.unflatten(1, self.outer.shape) * softplus(self.outer)
        return weighed.sum(2) + self.intercept
