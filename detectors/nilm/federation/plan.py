"""What the server asks of each home in a round, and the weights as they travel."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.nilm.gan import Networks

Arrays = list[NDArray[Any]]


@dataclass(frozen=True)
class Plan:
    """The defaults are the paper's."""

    rounds: int = 50
    fraction: float = 1.0
    batch_size: int = 6
    epochs: int = 5
    seed: int = 0
    timeout_s: float = 900  # for the homes to join, and for each to answer


def to_arrays(networks: Networks) -> Arrays:
    """Counters stay behind: they cannot be averaged."""
    return [array for array in networks.weights().values() if array.dtype == np.float32]


def fit_together(arrays: Arrays, like: Arrays) -> bool:
    return len(arrays) == len(like) and all(
        (array.shape, array.dtype) == (other.shape, other.dtype) and np.isfinite(array).all()
        for array, other in zip(arrays, like, strict=True)
    )


def from_arrays(networks: Networks, arrays: Arrays) -> None:
    weights = networks.weights()
    names = [name for name, array in weights.items() if array.dtype == np.float32]
    networks.set_weights(weights | dict(zip(names, arrays, strict=True)))
