"""Each customer's nearest others: exact in a small fleet, and from a few split trees in a large."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from meterwatch.compiled import kernel

Points = NDArray[np.float32]  # customers x features

EXACT_UP_TO = 20_000
_LEAF, _TREES, _BLOCK = 4096, 4, 256


def nearest(
    points: Points, count: int, exact_up_to: int = EXACT_UP_TO
) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    """The rows of each customer's nearest others, and their squared distances: customers x count.

    They come in no particular order. A fleet of `count` or fewer gives all of the others.
    """
    count = min(count, len(points) - 1)
    rows = np.full((len(points), count), -1, np.int32)
    distances = np.full(rows.shape, np.inf, np.float32)
    rng = np.random.default_rng(0)
    # Shuffled, so that the order of the fleet does not settle ties between equal customers.
    everyone = rng.permutation(len(points)).astype(np.int32)
    exact = len(points) <= exact_up_to
    for _ in range(0 if not count else 1 if exact else _TREES):
        for leaf in [everyone] if exact else _leaves(points, everyone, rng):
            centred = points[leaf] - points[leaf].mean(0)
            lengths = np.einsum("ij,ij->i", centred, centred)
            for first in range(0, len(leaf), _BLOCK):
                products = centred[first : first + _BLOCK] @ centred.T
                _offer(leaf, first, lengths, products, rows, distances)
    return rows, np.maximum(distances, 0)


def _leaves(
    points: Points, members: NDArray[np.int32], rng: np.random.Generator
) -> Iterator[NDArray[np.int32]]:
    if len(members) <= _LEAF:
        yield members
        return
    sample = points[rng.choice(members, 32)]
    direction = rng.standard_normal(len(sample), np.float32) @ (sample - sample.mean(0))
    ordered = members[np.argsort(points[members] @ direction, kind="stable")]
    for half in np.array_split(ordered, 2):
        yield from _leaves(points, half, rng)


@kernel
def _offer(
    leaf: NDArray[np.int32],
    first: int,
    lengths: NDArray[np.float32],
    products: NDArray[np.float32],
    rows: NDArray[np.int32],
    distances: NDArray[np.float32],
) -> None:
    """Each customer's row of `distances` is a heap, with its farthest neighbour first."""
    count, known = rows.shape[1], np.full(len(rows), -1, np.int32)
    for at in range(len(products)):
        own = first + at
        kept, heap = rows[leaf[own]], distances[leaf[own]]
        known[leaf[own]] = own
        for row in kept:
            if row >= 0:
                known[row] = own
        # Each starts elsewhere, so that many equal customers do not all keep the same few.
        for step in range(len(leaf)):
            other = own + step if own + step < len(leaf) else own + step - len(leaf)
            distance = lengths[own] + lengths[other] - np.float32(2) * products[at, other]
            if distance >= heap[0] or known[leaf[other]] == own:
                continue
            place = 0
            while 2 * place + 1 < count:
                child = 2 * place + 1
                if child + 1 < count and heap[child + 1] > heap[child]:
                    child += 1
                if heap[child] <= distance:
                    break
                heap[place], kept[place], place = heap[child], kept[child], child
            heap[place], kept[place] = distance, leaf[other]
