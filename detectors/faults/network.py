"""The fault classifier of Meng, Peng and Tian: two stacked GRU layers of 32 units.

Departures from the paper: a dense layer embeds each half hour, and a step takes three of them,
which cuts the cost to a third; the context vector sets the initial state; and the classifier reads
the strongest state of the day and the context beside the last state.
"""

import torch
from torch import Tensor, nn

from detectors.days import SLOTS
from detectors.faults.tensor import CHANNELS, CLASSES, CONTEXT

STEPS = 16
UNITS = 32
LAYERS = 2


class FaultNetwork(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.context = nn.Sequential(nn.Linear(CONTEXT, 96), nn.ReLU())
        self.initial = nn.Linear(96, LAYERS * UNITS)
        self.half_hour = nn.Sequential(nn.Linear(CHANNELS, 16), nn.ReLU())
        self.gru = nn.GRU(SLOTS * 16 // STEPS, UNITS, LAYERS)
        self.classifier = nn.Sequential(
            nn.Linear(2 * UNITS + 96, 64), nn.ReLU(), nn.Linear(64, CLASSES)
        )

    def forward(self, tensors: Tensor) -> Tensor:
        """tensors: samples x WIDTH. Returns samples x CLASSES logits."""
        day = self.half_hour(tensors[:, : SLOTS * CHANNELS].reshape(-1, CHANNELS))
        day = day.reshape(-1, STEPS, self.gru.input_size)
        context = self.context(tensors[:, SLOTS * CHANNELS :])
        initial = self.initial(context).tanh().reshape(-1, LAYERS, UNITS)
        states, _ = self.gru(day.transpose(0, 1), initial.transpose(0, 1).contiguous())
        logits: Tensor = self.classifier(torch.cat([states[-1], states.amax(0), context], 1))
        return logits
