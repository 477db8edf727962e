"""Random numbers that are a function of seed, name, home and day.

Nothing depends on what was drawn before, so any home and any day can be simulated alone, in any
order, and a fleet that grows or restarts keeps its past.
"""

from dataclasses import dataclass
from typing import Any
from zlib import crc32

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Integers = NDArray[np.int64]


def _mix(state: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64's output function, in place."""
    state += np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state ^= state >> np.uint64(shift)
        state *= np.uint64(factor)
    state ^= state >> np.uint64(31)
    return state


@dataclass(frozen=True)
class Dice:
    """An array of independent dice. Throwing them under the same name gives the same result."""

    state: NDArray[np.uint64]

    @classmethod
    def seeded(cls, seed: int) -> "Dice":
        return cls(_mix(np.array([seed % 2**64], np.uint64)))

    def at(self, index: ArrayLike) -> "Dice":
        """New dice for each index, broadcast against these."""
        return Dice(_mix(self.state ^ np.asarray(index).astype(np.uint64)))

    def uniform(self, name: str, low: float = 0, high: float = 1) -> Floats:
        bits = self.at(crc32(name.encode())).state >> np.uint64(41)
        return (bits.astype(np.float32) + 0.5) * ((high - low) / 2**23) + low

    def chance(self, name: str, probability: ArrayLike) -> NDArray[np.bool_]:
        return np.less(self.uniform(name), probability)

    def normal(self, name: str, mean: float = 0, spread: float = 1) -> Floats:
        # Tukey's lambda distribution: close to normal, with no draw beyond four deviations.
        share = self.uniform(name)
        bell: Floats = 4.91 * (share**0.14 - (1 - share) ** 0.14)
        return mean + spread * bell

    def lognormal(self, name: str, median: float, spread: float) -> Floats:
        return median * np.exp(self.normal(name, 0, spread))

    def drift(self, name: str, position: ArrayLike, length: float) -> Floats:
        """Noise of deviation about 1 that changes smoothly over `length` steps of `position`."""
        knot, part = np.divmod(np.asarray(position) / length + self.uniform(f"{name} phase"), 1)
        before, after = (self.at(knot.astype(np.int64) + n).normal(name) for n in (0, 1))
        return np.asarray(1.2 * (before + (after - before) * part), np.float32)
