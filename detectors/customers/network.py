"""The paper's customer-level ResNet-DSCAttention (Duan, Ran, Lü, Qi, Zhong and Yuan).

Departures from the paper: there are more channels than its values and mask; each cell of the stem
has a learnt offset, so that the network knows the date; a context of figures joins the dense
layers; and the `small` size is far below ResNet18's.
"""

import numpy as np
import torch
from torch import Tensor, nn

from detectors.customers.tensor import CHANNELS, CONTEXT, RECENT_DAYS, TOTAL_CHANNELS
from detectors.theft.network import SIZES, QuantileTransform, ResNet

_CONTEXT_UNITS = 128


def wide_columns(weeks: int) -> Tensor:
    """The context and the last four weeks' daily totals: what the dense layers and trees read."""
    days = 7 * weeks
    recent = torch.arange(TOTAL_CHANNELS * days).reshape(-1, days)[:, -RECENT_DAYS:]
    return torch.cat([recent.flatten(), CHANNELS * days + torch.arange(CONTEXT)])


class CustomerNetwork(nn.Module):
    wide: Tensor
    prior: Tensor  # the log odds of theft among the training customers

    def __init__(self, size: str, weeks: int) -> None:
        super().__init__()
        width, self.weeks = SIZES[size][0], weeks
        channels = [*np.arange(CHANNELS).repeat(7 * weeks), *range(CHANNELS, CHANNELS + CONTEXT)]
        self.quantiles = QuantileTransform(torch.tensor(channels))
        self.register_buffer("wide", wide_columns(weeks))
        self.register_buffer("prior", torch.zeros(()))
        self.stem = nn.Conv2d(CHANNELS + 1, width, 1)
        self.dates = nn.Parameter(0.3 * torch.randn(width, weeks, 7))
        self.context = nn.Sequential(
            nn.Dropout(0.1), nn.Linear(len(self.wide), _CONTEXT_UNITS), nn.ReLU(), nn.Dropout(0.3)
        )
        self.resnet = ResNet(size, weeks, 1, context=_CONTEXT_UNITS)

    def forward(self, tensors: Tensor) -> Tensor:
        """tensors: samples x width, in bytes. Returns samples x 1 logit."""
        days, values = 7 * self.weeks, self.quantiles(tensors)
        weekly = torch.cat([values[:, : CHANNELS * days], (tensors[:, :days] == 0).float()], 1)
        features = self.stem(weekly.reshape(-1, CHANNELS + 1, self.weeks, 7)) + self.dates
        logits: Tensor = self.resnet(features.relu(), self.context(values[:, self.wide]))
        return logits + self.prior
