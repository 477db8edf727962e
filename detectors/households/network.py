"""AEW-GCN, the graph convolutional network with self-learnt edge weights, on one week of one home.

The paper never says what a node is. Here the nodes are the week's days, so a home's class does not
depend on who is scored beside it. Other departures: the adjacency is made symmetric and joins
consecutive days, which keeps its eigenvalues apart; the node data are the GRU-CNN's states; the
GLU gates read magnitudes, and their skips are plain sums, so that the result does not depend on
the signs of the eigenvectors; and a ReLU follows the Chebyshev convolution.
"""

from typing import Any

import torch
from torch import Tensor, nn

from detectors.codes import UNKNOWN
from detectors.days import SLOTS
from detectors.households.tensor import DAYS

STEPS = 12
WIDTH = 24
_GLU_LAYERS = 2
_CHEBYSHEV_ORDER = 3
_PARTS_OF_DAY = 4
_EIGENVALUE_GAP = 0.05


class Eigenvectors(torch.autograd.Function):
    """Of symmetric matrices. The true gradient divides by gaps between eigenvalues; this one
    fades to zero where a gap closes."""

    @staticmethod
    def forward(context: Any, matrices: Tensor) -> Tensor:
        values, vectors = torch.linalg.eigh(matrices)
        context.save_for_backward(values, vectors)
        return torch.as_tensor(vectors)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> Tensor:
        values, vectors = context.saved_tensors
        gaps = values[..., None, :] - values[..., None]
        inner = vectors.mT @ gradients[0] * gaps / (gaps**2 + _EIGENVALUE_GAP**2)
        gradient: Tensor = vectors @ inner @ vectors.mT
        return (gradient + gradient.mT) / 2


def day_signals(levels: Tensor) -> Tensor:
    """levels: weeks x DAYS x SLOTS bytes. Returns weeks x DAYS x SLOTS x 3, with gaps filled."""
    known = (levels != UNKNOWN).float()
    level = (levels.float() - 80) / 30 * known
    mean = level.sum(2, keepdim=True) / known.sum(2, keepdim=True).clamp(min=1)
    level = level + mean * (1 - known)
    step = (level - torch.cat([level[..., :1], level[..., :-1]], 2)).abs()
    return torch.stack([level, 1.5 * (level - mean), 2 * (step + 0.01).sqrt() - 1], 3)


class GraphLayer(nn.Module):
    """The GRU-CNN and the attention that weighs the edges."""

    chain: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.gru = nn.GRU(3 * SLOTS // STEPS, WIDTH)
        self.cnn = nn.Linear(3 * WIDTH, WIDTH)
        self.query, self.key = nn.Linear(WIDTH, 8, bias=False), nn.Linear(WIDTH, 8, bias=False)
        following = torch.ones(DAYS - 1).diag(1)
        self.register_buffer("chain", (following + following.T) / 2)

    def forward(self, levels: Tensor) -> tuple[Tensor, Tensor]:
        """Returns the nodes, weeks x DAYS x STEPS x WIDTH, and weeks x DAYS x DAYS Laplacians."""
        steps = day_signals(levels).reshape(-1, STEPS, self.gru.input_size)
        states = self.gru(steps.transpose(0, 1))[0]
        # A convolution of width three that wraps at midnight.
        around = torch.cat([states.roll(1, 0), states, states.roll(-1, 0)], 2)
        nodes = self.cnn(around).relu().transpose(0, 1).reshape(-1, DAYS, STEPS, WIDTH)
        summary = nodes.mean(2)
        weights = (self.query(summary) @ self.key(summary).transpose(1, 2) / 8**0.5).softmax(2)
        adjacency = (weights + weights.transpose(1, 2)) / 2 + self.chain
        # ONNX Runtime rounds a sum of seven by its place in the batch, but not this product.
        scale = (adjacency @ adjacency.new_ones(DAYS, 1)).rsqrt()
        identity = torch.eye(DAYS, device=levels.device)
        return nodes, identity - scale * adjacency * scale.transpose(1, 2)


class SpectralGlu(nn.Module):
    """A gated linear unit on complex spectra: ... x 2 x frequencies x WIDTH."""

    def __init__(self) -> None:
        super().__init__()
        self.value, self.gate = nn.Linear(WIDTH, WIDTH, bias=False), nn.Linear(WIDTH, WIDTH)

    def forward(self, spectra: Tensor) -> Tensor:
        magnitude = (spectra.square().sum(-3, keepdim=True) + 1e-3).sqrt()
        gated: Tensor = self.value(spectra) * self.gate(magnitude).sigmoid()
        return gated


class ClassLayer(nn.Module):
    """Both Fourier transforms, the GLU layers, their inverses and the Chebyshev convolution."""

    fourier: Tensor

    def __init__(self, classes: int) -> None:
        super().__init__()
        # The real DFT as a matrix, scaled so that its transpose is its inverse.
        waves = torch.fft.rfft(torch.eye(STEPS), dim=0, norm="ortho")
        waves[1:-1] *= 2**0.5
        self.register_buffer("fourier", torch.cat([waves.real, waves.imag]))
        self.glus = nn.ModuleList(SpectralGlu() for _ in range(_GLU_LAYERS))
        self.chebyshev = nn.Linear(_CHEBYSHEV_ORDER * WIDTH, WIDTH)
        self.dense = nn.Sequential(nn.Dropout(0.2), nn.Linear(_PARTS_OF_DAY * WIDTH, classes))

    def forward(self, nodes: Tensor, laplacian: Tensor, basis: Tensor) -> Tensor:
        modes = (basis.transpose(1, 2) @ nodes.flatten(2)).reshape(-1, STEPS, WIDTH)
        spectra = (self.fourier @ modes).reshape(-1, 2, STEPS // 2 + 1, WIDTH)
        for glu in self.glus:
            spectra = spectra + glu(spectra)
        modes = self.fourier.T @ spectra.flatten(1, 2)
        rebuilt = basis @ modes.reshape(-1, DAYS, STEPS * WIDTH)
        # A normalised Laplacian's eigenvalues lie within 0 and 2.
        scaled = laplacian - torch.eye(DAYS, device=nodes.device)
        terms = [rebuilt, scaled @ rebuilt]
        while len(terms) < _CHEBYSHEV_ORDER:
            terms.append(2 * scaled @ terms[-1] - terms[-2])
        stacked = torch.cat([term.reshape(-1, DAYS, STEPS, WIDTH) for term in terms], 3)
        convolved = self.chebyshev(stacked).relu().mean(1)
        parts = convolved.reshape(-1, _PARTS_OF_DAY, STEPS // _PARTS_OF_DAY, WIDTH).mean(2)
        logits: Tensor = self.dense(parts.flatten(1))
        return logits


class HouseholdNetwork(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.graph, self.classifier = GraphLayer(), ClassLayer(classes)

    def forward(self, levels: Tensor) -> Tensor:
        """levels: weeks x DAYS x SLOTS bytes. Returns weeks x classes logits."""
        nodes, laplacian = self.graph(levels)
        logits: Tensor = self.classifier(nodes, laplacian, Eigenvectors.apply(laplacian))
        return logits
