"""One step of training: reconstruction, and the AC-GAN game with the discriminator."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import filterfalse
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from detectors.nilm.grid import Watts
from detectors.nilm.network import Discriminator, Generator
from detectors.nilm.runs import ON_WATTS
from detectors.nilm.tensor import window_tensors
from detectors.training.muon import Muon

# Only the end of a window is ever served, so the loss skips its start.
TRAINED_STEPS = 1600
DISCRIMINATOR_STEPS = 3
ADVERSARIAL_WEIGHT = 0.01
# The discriminator judges spans of 80 minutes.
JUDGED_STEPS = 800
# A microwave is on so seldom that its gate would otherwise be neglected. Lighting is mostly
# guesswork, and would otherwise take up the network.
_GATE_WEIGHTS = torch.tensor([1.0, 1.5, 6.0, 1.2, 0.3])[:, None]
_WATTS_WEIGHTS = torch.tensor([0.7, 1.5, 4.0, 1.0, 0.35])[:, None]
# A microwave of an unknown make is more often missed than imagined.
_MISS_WEIGHTS = torch.tensor([1.0, 1.0, 1.5, 1.0, 1.0])[:, None]
_ON_KW = torch.from_numpy(ON_WATTS / 1000)[:, None]
_WEIGHT_DECAY = 0.02

Weights = dict[str, NDArray[Any]]


class Networks(nn.Module):
    def __init__(self, separable: bool = True) -> None:
        super().__init__()
        self.generator = Generator(separable).to(memory_format=torch.channels_last)
        self.discriminator = Discriminator()

    def weights(self) -> Weights:
        return {name: value.numpy().copy() for name, value in self.state_dict().items()}

    def set_weights(self, weights: Weights) -> None:
        self.load_state_dict({name: torch.tensor(value) for name, value in weights.items()})


def examples(mains: Watts, labels: Watts) -> tuple[Tensor, Tensor]:
    """The input tensors, and the labels in kW: windows x appliances x TRAINED_STEPS."""
    end = labels[..., -2 * TRAINED_STEPS :]
    kw = (end[..., ::2] + end[..., 1::2]) / 2000
    return torch.from_numpy(window_tensors(mains)), torch.from_numpy(kw)


def reconstruction_loss(generator: Generator, logits: Tensor, kw: Tensor, truth: Tensor) -> Tensor:
    """Cross-entropy for the gate, and absolute error for the watts while the appliance is on."""
    known, on = truth == truth, (truth >= _ON_KW).float()
    weights = known * _GATE_WEIGHTS * torch.where(on > 0, _MISS_WEIGHTS, 1)
    gate = functional.binary_cross_entropy_with_logits(logits, on, weights)
    errors = (kw - truth.nan_to_num()).abs() * (on * (_WATTS_WEIGHTS / generator.typical))
    return gate + errors.mean()


@contextmanager
def _denormals_flushed() -> Iterator[None]:
    """Saturated gates make denormal numbers, which are many times slower.

    The switch is the processor's, so it must not outlast the step.
    """
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def _mixes_channels(parameter: nn.Parameter) -> bool:
    """Whether it is the kernel of a convolution that is not depthwise."""
    return parameter.ndim == 4 and parameter.shape[1] > 1


class Game:
    """Both networks with their optimisers.

    `tuning` keeps the normalisation's statistics, which one home's small batches would skew.
    """

    def __init__(self, networks: Networks, tuning: bool) -> None:
        self.networks, self._tuning = networks, tuning
        parameters = list(networks.generator.parameters())
        self._mixing = Muon(filter(_mixes_channels, parameters), _WEIGHT_DECAY)
        self._generating = torch.optim.AdamW(
            filterfalse(_mixes_channels, parameters),
            betas=(0.9, 0.98),
            weight_decay=_WEIGHT_DECAY,
            fused=True,
        )
        self._judging = torch.optim.Adam(
            networks.discriminator.parameters(), betas=(0.5, 0.99), fused=True
        )

    @_denormals_flushed()
    def step(self, tensors: Tensor, truth: Tensor, rate: float, adversarial: bool = True) -> float:
        """Learn from one batch of `examples`, and return its reconstruction loss."""
        generator = self.networks.generator.train(not self._tuning)
        self._generating.param_groups[0]["lr"] = rate
        self._judging.param_groups[0]["lr"] = min(rate, 1e-3)
        logits, kw = generator(tensors, TRAINED_STEPS)
        loss = reconstruction = reconstruction_loss(generator, logits, kw, truth)
        if adversarial:
            loss = loss + ADVERSARIAL_WEIGHT * self._play(logits, kw, truth)
        generator.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(generator.parameters(), 1.0, foreach=True)
        self._mixing.step(rate)
        self._generating.step()
        return reconstruction.item()

    def _play(self, logits: Tensor, kw: Tensor, truth: Tensor) -> Tensor:
        """Train the discriminator on traces in which an appliance runs, then try to fool it."""
        truth = truth[..., -JUDGED_STEPS:]
        running = ((truth >= _ON_KW).any(2) & (truth == truth).all(2)).nonzero()
        if not len(running):
            return torch.zeros(())
        windows, kinds = running[torch.randint(len(running), (6 * DISCRIMINATOR_STEPS,))].T
        real, span = truth[windows, kinds], (windows, kinds, slice(-JUDGED_STEPS, None))
        fake = logits[span].sigmoid() * kw[span].relu()
        for turn in torch.arange(len(real)).chunk(DISCRIMINATOR_STEPS):
            both = torch.cat([real[turn], fake[turn].detach()])
            is_real = (torch.arange(len(both)) < len(turn)).float()
            self._judging.zero_grad()
            self._verdict_loss(both, is_real, kinds[turn].repeat(2)).backward()
            self._judging.step()
        return self._verdict_loss(fake, torch.ones(len(fake)), kinds)

    def _verdict_loss(self, kw: Tensor, is_real: Tensor, kinds: Tensor) -> Tensor:
        source, classes = self.networks.discriminator(kw)
        told_apart = functional.binary_cross_entropy_with_logits(source, is_real)
        return told_apart + functional.cross_entropy(classes, kinds)
