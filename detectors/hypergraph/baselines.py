"""The three methods that the paper compares itself with, each on the same near neighbours.

Each has the form that scored best on SGCC: kernels as wide as the local distances, graded members
of a hyperedge, and few eigenvectors.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.linalg import cg, eigsh

from detectors.hypergraph.graph import Hypergraph, Sparse, Values, square

EIGENVECTORS = 15


def knn_hypergraph(neighbours: NDArray[np.int32], distances: NDArray[np.float32]) -> Hypergraph:
    """After Zhou, Huang and Schoelkopf 2006: a hyperedge is a customer and all its neighbours."""
    closeness = np.exp(-2 * distances / _widths(distances))
    members = square(neighbours, closeness) + sparse.eye_array(len(neighbours))
    return Hypergraph.of(members, np.ones(len(neighbours)))


def _widths(distances: NDArray[np.float32]) -> NDArray[np.float32]:
    return np.asarray(distances.mean(1, keepdims=True) + 1e-6)


@dataclass(frozen=True)
class GaussianGraph:
    weights: Sparse

    @classmethod
    def of(cls, neighbours: NDArray[np.int32], distances: NDArray[np.float32]) -> "GaussianGraph":
        widths = _widths(distances)
        closeness = np.exp(-distances / np.sqrt(widths * widths[neighbours, 0]))
        weights = square(neighbours, closeness + 1e-6)
        return cls(weights.maximum(weights.T).astype(np.float64))

    def harmonic_scores(self, seeds: Values) -> NDArray[np.float64]:
        """Zhu, Ghahramani and Lafferty 2003: each unlabelled customer is its neighbours' mean."""
        free, degrees = ~seeds.any(1), self.weights.sum(1)
        rows, scores = self.weights[free], seeds[:, 0].astype(np.float64)
        laplacian = sparse.diags_array(degrees[free]) - rows[:, free]
        scores[free], _ = cg(laplacian, rows @ scores, M=sparse.diags_array(1 / degrees[free]))
        return scores

    def eigenmap_scores(self, seeds: Values) -> NDArray[np.float64]:
        """Belkin and Niyogi 2003: least squares on the Laplacian's smoothest eigenvectors."""
        labelled = seeds.any(1)
        basis = self._eigenmap[:, : max(int(labelled.sum()) // 5, 2)]
        return np.asarray(basis @ np.linalg.lstsq(basis[labelled], seeds[labelled, 0])[0])

    @cached_property
    def _eigenmap(self) -> NDArray[np.float64]:
        scale = sparse.diags_array(self.weights.sum(1) ** -0.5)
        size = self.weights.shape[0]
        start = np.random.default_rng(0).random(size)
        adjacency = scale @ self.weights @ scale
        _, vectors = eigsh(adjacency, min(EIGENVECTORS, size - 2), which="LA", v0=start, tol=1e-3)
        return np.asarray(scale @ vectors[:, ::-1])
