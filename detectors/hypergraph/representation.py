"""The robust L0 self-representation: minimise |Z|_0 + lambda |E|_2,1 where X = XZ + E.

The problem separates by customer. The paper gives each one every other customer as its dictionary;
here the dictionary is its near neighbours, so time and memory grow with the fleet, not its square.
It also holds Z at zero or above: a negative coefficient marks a customer on the far side, which
says nothing for sharing a label.
"""

import numpy as np
from numpy.typing import NDArray

from detectors.hypergraph.neighbours import Points

ERROR_WEIGHT = 100_000.0  # lambda
FIRST_PENALTY, PENALTY_GROWTH, MOST_STEPS = 50_000.0, 1.3, 30  # mu
TOLERANCE = 1e-3
_CACHED_VALUES = 1 << 18


def represent(points: Points, neighbours: NDArray[np.int32]) -> NDArray[np.float32]:
    """Each customer's coefficients on its `neighbours`. Both are customers x neighbours."""
    lengths = np.linalg.norm(points, axis=1, keepdims=True)
    units = points / np.maximum(lengths, np.float32(1e-9))
    coefficients = np.zeros(neighbours.shape, np.float32)
    size = max(_CACHED_VALUES // max(neighbours.shape[1] * points.shape[1], 1), 1)
    for first in range(0, len(points), size):
        some = slice(first, first + size)
        coefficients[some] = _admm(units[some], units[neighbours[some]])
    return coefficients


def _admm(x: Points, atoms: NDArray[np.float32]) -> NDArray[np.float32]:
    """x: customers x features. atoms: customers x neighbours x features. Names are the paper's."""
    fit = _ridge(atoms)
    e, y1 = np.zeros_like(x), np.zeros_like(x)
    z, j, y2 = np.zeros((3, *atoms.shape[:2]), np.float32)
    moving, mu = np.ones((len(x), 1), np.bool_), FIRST_PENALTY
    for _ in range(MOST_STEPS):
        wanted = j - y2 / mu
        z = np.where(moving, wanted * (wanted > (2 / mu) ** 0.5), z)

        near = z + y2 / mu
        j = near + np.matvec(fit, x - e + y1 / mu - np.vecmat(near, atoms))

        unexplained = x - np.vecmat(j, atoms)
        wanted = unexplained + y1 / mu
        length = np.maximum(np.linalg.norm(wanted, axis=1, keepdims=True), 1e-12)
        e = wanted * np.maximum(1 - ERROR_WEIGHT / mu / length, 0)

        y1 += mu * (unexplained - e)
        y2 += mu * (z - j)
        mu *= PENALTY_GROWTH
        moving &= np.abs(np.hstack([unexplained - e, z - j])).max(1, keepdims=True) > TOLERANCE
        if not moving.any():
            break
    return np.asarray(z)


def _ridge(atoms: NDArray[np.float32]) -> NDArray[np.float32]:
    """(D'D + I)^-1 D' for each dictionary D, through the smaller of its two Gram matrices."""
    count, features = atoms.shape[1:]
    identity = np.eye(min(count, features), dtype=np.float32)
    if count < features:
        return np.asarray(np.linalg.inv(atoms @ atoms.mT + identity) @ atoms)
    return np.asarray(atoms @ np.linalg.inv(atoms.mT @ atoms + identity))
