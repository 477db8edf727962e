"""Hyperedges from the sparse coefficients, their weights, and propagation over them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from detectors.hypergraph.neighbours import Points
from detectors.hypergraph.representation import represent
from meterwatch.compiled import kernel

GAMMA = 0.8
LARGEST_DICTIONARY = 200
_TOLERANCE = 1e-4

Sparse = Any  # a scipy CSR array
Values = NDArray[np.float32]  # customers x columns


@dataclass(frozen=True)
class Hypergraph:
    """Theta = Dv^-1/2 H W De^-1 H' Dv^-1/2, kept as its sparse factor and never multiplied out."""

    factor: Sparse  # hyperedges x customers

    @classmethod
    def of(cls, members: Sparse, weights: NDArray[np.floating]) -> "Hypergraph":
        """members: hyperedges x customers, saying how far each belongs."""
        degrees = members.T @ weights
        by_edge = sparse.diags_array(np.sqrt(weights / members.sum(1)))
        by_vertex = sparse.diags_array(np.where(degrees > 0, degrees, 1) ** -0.5)
        return cls((by_edge @ members @ by_vertex).astype(np.float32))

    def step(self, values: Values) -> Values:
        return np.asarray(self.factor.T @ (self.factor @ values))


def dictionary_size(customers: int) -> int:
    return min(round(1.5 * math.sqrt(customers)), LARGEST_DICTIONARY)


def l0_hypergraph(points: Points, neighbours: NDArray[np.int32]) -> Hypergraph:
    return Hypergraph.of(*hyperedges(neighbours, represent(points, neighbours)))


def hyperedges(
    neighbours: NDArray[np.int32], coefficients: NDArray[np.float32]
) -> tuple[Sparse, NDArray[np.float64]]:
    """One for each customer: itself, and those whose coefficient exceeds the mean."""
    above = coefficients > coefficients.sum(1, keepdims=True) / len(coefficients)
    members = square(neighbours, above) + sparse.eye_array(len(above), dtype=np.float32)
    z = square(neighbours, coefficients)
    return members, _pair_sums(members.indptr, members.indices, z.indptr, z.indices, z.data)


def square(neighbours: NDArray[np.int32], values: NDArray[Any]) -> Sparse:
    """customers x customers, with each value that is not zero in its neighbour's column."""
    kept = values != 0
    ends = np.concatenate([[0], np.cumsum(kept.sum(1))])
    stored = values[kept].astype(np.float32), neighbours[kept], ends
    return sparse.csr_array(stored, shape=(len(values), len(values)))


@kernel
def _pair_sums(
    edge_ends: NDArray[np.integer],
    members: NDArray[np.integer],
    ends: NDArray[np.integer],
    others: NDArray[np.integer],
    sizes: NDArray[np.float32],
) -> NDArray[np.float64]:
    """Each hyperedge's sum over its pairs of (|Z_ij| + |Z_ji|) / 2."""
    weights, inside = np.zeros(len(edge_ends) - 1), np.zeros(len(ends) - 1, np.float32)
    for edge in range(len(weights)):
        held, total = members[edge_ends[edge] : edge_ends[edge + 1]], 0.0
        inside[held] = 1
        for member in held:
            for at in range(ends[member], ends[member + 1]):
                total += sizes[at] * inside[others[at]]
        inside[held], weights[edge] = 0, total / 2
    return weights


def propagate(graph: Hypergraph, seeds: Values, gamma: float = GAMMA) -> Values:
    """(I - gamma Theta)^-1 seeds, by conjugate gradients on all of the columns at once."""
    spread, residual = np.zeros((2, *seeds.shape), np.float32)
    residual += seeds
    direction, size = residual.copy(), np.square(residual).sum(0)
    goal = size * _TOLERANCE**2
    while (size > goal).any():
        image = direction - np.float32(gamma) * graph.step(direction)
        stride = size / np.maximum((direction * image).sum(0), 1e-30)
        spread += stride * direction
        residual -= stride * image
        size, before = np.square(residual).sum(0), size
        direction = residual + size / np.maximum(before, 1e-30) * direction
    return np.asarray(spread)


def theft_scores(graph: Hypergraph, seeds: Values, gamma: float = GAMMA) -> NDArray[np.float32]:
    """seeds: customers x (theft, clean). Thieves are rare, so each class spreads the same mass."""
    spread = np.maximum(propagate(graph, seeds, gamma), 0)
    theft, clean = (spread / np.maximum(spread.sum(0), 1e-30) + 1e-12).T
    return np.asarray(theft / (theft + clean))
