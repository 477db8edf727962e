"""The generator and discriminator of Wu, Li and Lu's light GAN for load disaggregation.

Departures from the paper: the appliance embedding multiplies the decoder's features and not the
mains, so one pass serves all five appliances; skip connections; one attention layer at the
coarsest level; an on/off gate, served for laundry with the evidence of the whole run; and watts
built from shares of the mains' heights.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from detectors.nilm.grid import DECODED, MINUTE
from detectors.nilm.runs import KINDS
from detectors.nilm.tensor import CHANNELS, HEIGHTS

FINE, MIDDLE, COARSE = 32, 48, 64
# For each appliance and 12 seconds: two gates, a free term, and a share of each longer layer.
OUTPUTS = 3 + HEIGHTS - 1
# The typical running power, which sets the scale of the free term and of the errors.
TYPICAL_KW = (0.15, 0.6, 1.2, 1.0, 0.12)
# See `_run_shift`. The weights are by appliance; the model card says how they were chosen.
_RUN_WEIGHTS = torch.tensor([0, 0, 0, 2, 0.0])[:, None]
_RUN_DOUBT = 1.0
_RUN_STEPS = 928


def convolution(inputs: int, outputs: int, size: int, stride: int, separable: bool) -> nn.Module:
    """Two-dimensional with a height of one, for which both runtimes have faster kernels."""
    shape = (1, size), (1, stride), (0, (size - stride + 1) // 2)
    if separable and size > 1:
        layers = [
            nn.Conv2d(inputs, inputs, *shape, groups=inputs, bias=False),
            nn.Conv2d(inputs, outputs, 1, bias=False),
        ]
    else:
        layers = [nn.Conv2d(inputs, outputs, *shape, bias=False)]
    return nn.Sequential(*layers, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Residual(nn.Module):
    def __init__(self, width: int, size: int, separable: bool) -> None:
        super().__init__()
        self.layers = convolution(width, width, size, 1, separable)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.layers(features)  # type: ignore[no-any-return]


class Attention(nn.Module):
    """Lets a switch be compared with others hours away, as a fridge's cycles must be."""

    def __init__(self, width: int, heads: int = 2) -> None:
        super().__init__()
        self.heads = heads
        self.norm = nn.BatchNorm2d(width)
        self.project = nn.Conv2d(width, 3 * width // 2, 1)
        self.merge = nn.Conv2d(width // 2, width, 1)

    def forward(self, features: Tensor) -> Tensor:
        _, width, _, steps = features.shape
        size = width // 2 // self.heads
        parts = self.project(self.norm(features)).reshape(-1, 3, self.heads, size, steps)
        query, key, value = parts.unbind(1)
        weights = (query.transpose(2, 3) @ key * size**-0.5).softmax(-1)
        mixed = (value @ weights.transpose(2, 3)).reshape(-1, width // 2, 1, steps)
        return features + self.merge(mixed)  # type: ignore[no-any-return]


class Generator(nn.Module):
    """`separable=False` is the paper's Trad-GAN, with ordinary convolutions."""

    typical: Tensor

    def __init__(self, separable: bool = True) -> None:
        super().__init__()
        self.separable = separable

        def blocks(width: int, size: int, count: int) -> list[nn.Module]:
            return [Residual(width, size, separable) for _ in range(count)]

        self.fine = nn.Sequential(convolution(CHANNELS, FINE, 2, 2, False), *blocks(FINE, 5, 1))
        self.middle = nn.Sequential(convolution(FINE, MIDDLE, 4, 4, False), *blocks(MIDDLE, 7, 2))
        self.coarse = nn.Sequential(
            convolution(MIDDLE, COARSE, 4, 4, False),
            *blocks(COARSE, 7, 3),
            Attention(COARSE),
            *blocks(COARSE, 7, 3),
        )
        self.to_middle = nn.Conv2d(COARSE, MIDDLE, 1)
        self.decode_middle = nn.Sequential(*blocks(MIDDLE, 7, 4))
        self.to_fine = nn.Conv2d(MIDDLE, FINE, 1)
        self.decode_fine = nn.Sequential(*blocks(FINE, 7, 2))
        self.embedding = nn.Parameter(torch.randn(KINDS, 1, FINE))
        self.readout = nn.Parameter(torch.randn(OUTPUTS, FINE) * 0.02)
        self.offset = nn.Parameter(torch.full((KINDS * OUTPUTS,), -1.0))
        self.register_buffer("typical", torch.tensor(TYPICAL_KW)[:, None], persistent=False)

    def forward(self, tensors: Tensor, steps: int) -> tuple[Tensor, Tensor]:
        """tensors: windows x CHANNELS x STEPS. Decodes the last `steps`, a multiple of 32.

        Returns the logit of being on and the kW if on, each windows x appliances x steps.
        """
        fine = self.fine(tensors[:, :, None].contiguous(memory_format=torch.channels_last))
        middle = self.middle(fine)
        coarse = _last(self.coarse(middle), steps // 32)
        middle = self.decode_middle(_last(middle, steps // 8) + _widen(self.to_middle(coarse)))
        fine = self.decode_fine(_last(fine, steps // 2) + _widen(self.to_fine(middle)))
        # Multiplying the embedding into the readout equals multiplying it into the features.
        conditioned = (self.embedding * self.readout).reshape(-1, FINE, 1, 1)
        outputs = functional.conv2d(fine, conditioned, self.offset).float().contiguous()
        outputs = outputs.reshape(-1, KINDS, OUTPUTS, steps // 2)
        gates, free, shares = outputs.split([2, 1, HEIGHTS - 1], 2)

        heights = tensors[:, 1:HEIGHTS, -steps:].square()
        layers = torch.cat([heights[:, :1], heights[:, 1:] - heights[:, :-1]], 1)
        shares = functional.hardsigmoid(shares) * 1.2
        free = free[:, :, 0] * self.typical * 0.5 + self.typical
        kw = [(shares * layers[:, None, :, half::2]).sum(2) + free for half in (0, 1)]
        return 2 * gates.transpose(2, 3).flatten(2), torch.stack(kw, 3).flatten(2)


def _last(features: Tensor, steps: int) -> Tensor:
    """A slice's gradient would lose the channels-last layout, and slow every layer before it."""
    return functional.pad(features, (steps - int(features.shape[3]), 0))


def _widen(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=(1.0, 4.0))


class Served(nn.Module):
    """The generator over the window's last hour, in steps of 6 seconds."""

    def __init__(self, generator: Generator) -> None:
        super().__init__()
        self.generator = generator

    def forward(self, tensors: Tensor) -> Tensor:
        """Returns the gates' logits and then the watts, along the second axis."""
        logits, kw = self.generator(tensors, _RUN_STEPS)
        shift, end = _run_shift(logits), slice(-DECODED // 2, None)
        return torch.cat([logits[..., end] + shift, kw[..., end].relu() * 1000], 1)


def _run_shift(logits: Tensor) -> Tensor:
    """What the surest 20 minutes of the last 90 add to each gate: windows x appliances x 1.

    Laundry is recognised or it is not. On a make that it has not met, the network doubts the
    plain parts of a true run, and half believes a lookalike from end to end.
    """
    minutes = functional.avg_pool1d(logits.sigmoid(), MINUTE // 2)
    surest = functional.avg_pool1d(minutes, 20, 1).amax(2, keepdim=True).clamp(0.05, 0.95)
    return _RUN_WEIGHTS * ((surest / (1 - surest)).log() - _RUN_DOUBT)


class Discriminator(nn.Module):
    """Says whether a trace is real and, as the auxiliary classifier, whose it is."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Conv1d(2, 16, 8, 4, 2)
        self.layers = nn.Sequential(
            *(
                layer
                for inputs, outputs in ((16, 32), (32, 48))
                for layer in (
                    nn.LeakyReLU(0.2),
                    nn.Conv1d(inputs, inputs, 8, 4, 2, groups=inputs),
                    nn.Conv1d(inputs, outputs, 1),
                )
            ),
            nn.LeakyReLU(0.2),
        )
        self.verdicts = nn.Sequential(
            nn.Linear(96, 48), nn.LeakyReLU(0.2), nn.Linear(48, 1 + KINDS)
        )

    def forward(self, kw: Tensor) -> tuple[Tensor, Tensor]:
        """kw: traces x steps. Returns the logit of being real, and traces x appliances logits."""
        features = self.layers(self.stem(torch.stack([kw, 4 * kw / (kw + 0.2)], 1)))
        verdicts = self.verdicts(torch.cat([features.mean(2), features.amax(2)], 1))
        return verdicts[:, 0], verdicts[:, 1:]
