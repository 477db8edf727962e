"""The networks that the papers compare their own with."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from detectors.days import SLOTS
from detectors.faults.tensor import CHANNELS, CLASSES, CONTEXT
from detectors.households.network import day_signals
from detectors.households.tensor import DAYS

_LSTM_UNITS, _LSTM_STEPS = 72, 16
_NOISE, _GAN_BATCH = 32, 64


class BiLstm(nn.Module):
    """On the GRU's tensors, context included, so that only the network differs."""

    def __init__(self) -> None:
        super().__init__()
        self.lstm = nn.LSTM(SLOTS * CHANNELS // _LSTM_STEPS, _LSTM_UNITS, bidirectional=True)
        self.classifier = nn.Sequential(
            nn.Linear(2 * _LSTM_UNITS + CONTEXT, 64), nn.ReLU(), nn.Linear(64, CLASSES)
        )

    def forward(self, tensors: Tensor) -> Tensor:
        day = tensors[:, : SLOTS * CHANNELS].reshape(len(tensors), _LSTM_STEPS, -1)
        _, (last, _) = self.lstm(day.transpose(0, 1))
        logits: Tensor = self.classifier(torch.cat([*last, tensors[:, SLOTS * CHANNELS :]], 1))
        return logits


class WideAndDeep(nn.Module):
    """Zheng et al. (2018): a dense layer on the days in a row, beside a CNN on weeks x 7."""

    def __init__(self, weeks: int) -> None:
        super().__init__()
        self.wide = nn.Sequential(nn.Linear(7 * weeks, 60), nn.ReLU())
        self.deep = nn.Sequential(
            *(nn.Conv2d(1, 15, 3, padding=1), nn.ReLU()),
            *(nn.Conv2d(15, 15, 3, padding=1), nn.ReLU()),
            *(nn.MaxPool2d(3, ceil_mode=True), nn.Flatten()),
            *(nn.Linear(15 * 3 * -(-weeks // 3), 120), nn.ReLU()),
        )
        self.joined = nn.Linear(180, 1)

    def forward(self, days: Tensor) -> Tensor:
        parts = self.wide(days), self.deep(days.reshape(len(days), 1, -1, 7))
        logits: Tensor = self.joined(torch.cat(parts, 1))
        return logits


class WeekCnn(nn.Module):
    """On AEW-GCN's weeks, as pictures of days x half hours."""

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(nn.Conv2d(3, 12, (1, 4), (1, 2), (0, 1)), nn.ReLU()),
            *(nn.Conv2d(12, 16, 3, (1, 2), 1), nn.ReLU(), nn.AvgPool2d((DAYS, 3))),
            *(nn.Flatten(), nn.Dropout(0.2), nn.Linear(16 * SLOTS // 12, classes)),
        )

    def forward(self, levels: Tensor) -> Tensor:
        logits: Tensor = self.layers(day_signals(levels).permute(0, 3, 1, 2))
        return logits


def gan_samples(
    tensors: NDArray[np.float32], classes: NDArray[np.int64], wanted: NDArray[np.int64], steps: int
) -> NDArray[np.float32]:
    """A sample for each class in `wanted`, from a conditional GAN that learns the given ones."""
    real, labels = torch.from_numpy(tensors), torch.eye(CLASSES)[classes]
    mean, scale, width = real.mean(0), real.std(0, correction=0) + 1e-3, real.shape[1]
    generator, critic = _perceptron(_NOISE + CLASSES, width), _perceptron(width + CLASSES, 1)
    optimisers = [
        torch.optim.Adam(part.parameters(), 1e-3, (0.5, 0.999), fused=True)
        for part in (critic, generator)
    ]

    def make(kinds: Tensor) -> Tensor:
        made: Tensor = generator(torch.cat([torch.randn(len(kinds), _NOISE), kinds], 1))
        return made

    def surprise(samples: Tensor, kinds: Tensor, sign: int) -> Tensor:
        return functional.softplus(-sign * critic(torch.cat([samples, kinds], 1))).mean()

    for rows in torch.randint(len(real), (steps, _GAN_BATCH)):
        kinds, true = labels[rows], (real[rows] - mean) / scale
        made = make(kinds)
        optimisers[0].zero_grad()
        (surprise(true, kinds, 1) + surprise(made.detach(), kinds, -1)).backward()
        optimisers[0].step()
        optimisers[1].zero_grad()
        surprise(made, kinds, 1).backward()
        optimisers[1].step()
    return (make(torch.eye(CLASSES)[wanted]) * scale + mean).detach().numpy()


def _perceptron(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 128), nn.LeakyReLU(0.2), nn.Linear(128, outputs))
