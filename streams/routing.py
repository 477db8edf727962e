"""Each meter's home partition: murmur2 of its id, as with Java's and kafka-python's producers."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from meterwatch.compiled import kernel

_SEED, _FACTOR, _WORD = 0x9747B28C, 0x5BD1E995, 0xFFFFFFFF


def home_partitions(keys: Sequence[bytes], partitions: int) -> NDArray[np.int64]:
    sizes = np.fromiter(map(len, keys), np.int64, len(keys))
    return (_murmur2(np.frombuffer(b"".join(keys), np.uint8), sizes) & 0x7FFFFFFF) % partitions


@kernel
def _murmur2(joined: NDArray[np.uint8], sizes: NDArray[np.int64]) -> NDArray[np.int64]:
    hashes, at = np.empty_like(sizes), 0
    for index, size in enumerate(sizes):
        mixed = _SEED ^ size
        for left in range(size, 0, -4):
            word = 0
            for byte in range(min(left, 4)):
                word |= int(np.int64(joined[at + size - left + byte])) << 8 * byte
            if left >= 4:
                word = word * _FACTOR & _WORD
                mixed = (mixed * _FACTOR ^ (word ^ word >> 24) * _FACTOR) & _WORD
            else:
                mixed = (mixed ^ word) * _FACTOR & _WORD
        mixed = (mixed ^ mixed >> 13) * _FACTOR & _WORD
        hashes[index], at = mixed ^ mixed >> 15, at + size
    return hashes
