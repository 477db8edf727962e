"""ResNet-DSCAttention (Duan, Ran, Lü, Qi, Zhong and Yuan) on weeks x 7 tensors.

Each residual block's shortcut is weighted by per-channel multi-head self-attention over the weeks,
enhanced by two depthwise convolutions and a pointwise one. Departures from the paper: there are
more input channels than its two, a context vector shifts the stem, the `small` size is far below
ResNet18's, and the last dense layer also gives the onset and the hidden energy.
"""

from collections.abc import Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from detectors.days import MINIMUM, STATISTICS, TOTAL
from detectors.theft.tensor import CHANNELS, CONTEXT, DAYS, OUTPUTS, WEEKS

# The stem's width, then each block's width and stride.
SIZES: Mapping[str, tuple[int, Sequence[tuple[int, int]]]] = {
    "small": (16, [(16, 1), (32, 2)]),
    "paper": (64, [(64, 1), (64, 1), (128, 2), (128, 1), (256, 2), (256, 1), (512, 2), (512, 1)]),
}
HEADS = 2
_SHARPNESS = 4.0


class QuantileTransform(nn.Module):
    """Maps each byte to the normal score of its rank among the observed values of its channel.

    A gap is byte 0. It is left out of the fit, and maps to 0.
    """

    table: Tensor
    offsets: Tensor

    def __init__(self, channel_of_column: Tensor) -> None:
        super().__init__()
        self.register_buffer("offsets", channel_of_column.int() * 256)
        self.register_buffer("table", torch.zeros(256 * (int(channel_of_column.max()) + 1)))

    def fit(self, tensors: NDArray[np.uint8]) -> None:
        """tensors: samples x columns, from the training split."""
        cells = (torch.from_numpy(tensors) + self.offsets).flatten()
        counts = torch.bincount(cells, minlength=len(self.table)).view(-1, 256).double()
        counts[:, 0] = 0
        ranks = (counts.cumsum(1) - counts / 2 + 1) / (counts.sum(1, keepdim=True) + 2)
        scores = torch.special.ndtri(ranks)
        scores[:, 0] = 0
        self.table.copy_(scores.flatten())

    def forward(self, tensors: Tensor) -> Tensor:
        cells = (tensors.int() + self.offsets).long()
        return self.table.gather(0, cells.flatten()).reshape(-1, len(self.offsets))


class DSCAttention(nn.Module):
    """Weights in (0, 1) for a feature map: samples x channels x weeks x days.

    Each head is one number wide, and the maps run along the last axis. Attention is then plain
    arithmetic on long rows, several times faster than a matrix product for each small map.
    """

    def __init__(self, channels: int, weeks: int, days: int) -> None:
        super().__init__()
        self.shape = channels, weeks, days
        self.projections = nn.Parameter(torch.randn(3, HEADS, days) / days**0.5)
        self.merge = nn.Parameter(torch.randn(days, HEADS) / HEADS**0.5)
        self.near = nn.Conv2d(channels, channels, 3, padding=1, groups=channels)
        self.far = nn.Conv2d(channels, channels, 3, padding=1, groups=channels)
        self.pointwise = nn.Conv2d(channels, channels, 1)

    def forward(self, features: Tensor) -> Tensor:
        _, weeks, days = self.shape
        maps = features.reshape(-1, weeks * days).T.reshape(weeks, days, -1)
        query, key, value = ((project @ maps).flatten(1) for project in self.projections)
        # Bounded queries and keys keep the softmax finite without its usual shift.
        affinity = ((_SHARPNESS * key.tanh())[:, None] * query.tanh()).exp()
        mixed = (affinity * value[:, None]).sum(0) / affinity.sum(0)
        merged = (self.merge @ mixed.reshape(weeks, HEADS, -1)).reshape(weeks * days, -1)
        local = self.far(self.near(features).relu())
        weights: Tensor = self.pointwise(merged.T.reshape(-1, *self.shape) + local).sigmoid()
        return weights


class Block(nn.Module):
    def __init__(self, before: int, after: int, stride: int, weeks: int, days: int) -> None:
        """`weeks` and `days` are the size of the block's output."""
        super().__init__()
        self.residual = nn.Sequential(
            nn.Conv2d(before, after, 3, stride, 1, bias=False),
            nn.BatchNorm2d(after),
            nn.ReLU(),
            nn.Conv2d(after, after, 3, 1, 1, bias=False),
            nn.BatchNorm2d(after),
        )
        same = before == after and stride == 1
        self.shortcut = nn.Identity() if same else nn.Conv2d(before, after, 1, stride)
        self.attention = DSCAttention(after, weeks, days)

    def forward(self, features: Tensor) -> Tensor:
        shortcut = self.shortcut(features)
        return torch.relu(self.residual(features) + shortcut * self.attention(shortcut))


class ResNet(nn.Module):
    """The blocks and the two dense layers, for any number of weeks."""

    def __init__(self, size: str, weeks: int, outputs: int, context: int = 0) -> None:
        super().__init__()
        width, layout = SIZES[size]
        blocks, days = [], 7
        for after, stride in layout:
            weeks, days = -(-weeks // stride), -(-days // stride)
            blocks.append(Block(width, after, stride, weeks, days))
            width = after
        self.blocks = nn.Sequential(*blocks)
        self.dense = nn.Sequential(
            nn.Linear(width * weeks + context, 96), nn.ReLU(), nn.Linear(96, outputs)
        )

    def forward(self, features: Tensor, context: Tensor) -> Tensor:
        by_week = self.blocks(features).mean(3).flatten(1)
        outputs: Tensor = self.dense(torch.cat([by_week, context], 1))
        return outputs


class TheftNetwork(nn.Module):
    def __init__(self, size: str = "small") -> None:
        super().__init__()
        width = SIZES[size][0]
        weekly_channels = np.arange(CHANNELS).repeat(DAYS)
        channel_of_column = [*weekly_channels, *range(CHANNELS, CHANNELS + CONTEXT)]
        self.quantiles = QuantileTransform(torch.tensor(channel_of_column))
        self.context = nn.Sequential(
            nn.Linear(2 * CONTEXT, 192), nn.ReLU(), nn.Linear(192, 96), nn.ReLU()
        )
        self.shift = nn.Linear(96, 2 * width)
        self.stem = nn.Conv2d(CHANNELS + STATISTICS + 2, 2 * width, 1)
        self.narrow = nn.Sequential(nn.Conv2d(2 * width, width, 1), nn.BatchNorm2d(width))
        self.resnet = ResNet(size, WEEKS, OUTPUTS, context=96)

    def forward(self, tensors: Tensor) -> Tensor:
        """tensors: samples x WIDTH bytes. Returns samples x OUTPUTS."""
        ranked, end = self.quantiles(tensors), CHANNELS * DAYS
        # Ranks hide how far a fall goes, and that a shunt lowers every statistic by the same share.
        changes, known = _log_ratios(tensors[:, : STATISTICS * DAYS])
        gaps = [1 - known[:, at * DAYS : (at + 1) * DAYS] for at in (TOTAL, MINIMUM)]
        weekly = torch.cat([ranked[:, :end], changes, *gaps], 1)
        context = self.context(torch.cat([ranked[:, end:], _log_ratios(tensors[:, end:])[0]], 1))
        stem = self.stem(weekly.reshape(-1, self.stem.in_channels, WEEKS, 7))
        features = self.narrow((stem + self.shift(context)[:, :, None, None]).relu())
        outputs: Tensor = self.resnet(features, context)
        return outputs


def _log_ratios(tensors: Tensor) -> tuple[Tensor, Tensor]:
    """Bytes as differences, with 0 in a gap, and 1 where they are known."""
    values = tensors.float()
    known = values.clamp(max=1)
    return ((values - 128) / 16).clamp(-5, 5) * known, known
