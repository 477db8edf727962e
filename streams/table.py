"""Fixed-size records that remember which of their parts changed since the last checkpoint."""

import ctypes
import mmap
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from meterwatch.compiled import kernel

WHOLE = np.uint64(2**64 - 1)
# From this size an array always has a mapping of its own.
_LARGE_BYTES = 33 * 2**20


@dataclass(frozen=True, slots=True)
class Patches:
    """Byte ranges that bring a stored copy of a table up to date. None crosses a record."""

    row: NDArray[np.int64]  # ascending
    offset: NDArray[np.int64]  # within the record
    length: NDArray[np.int64]
    data: NDArray[np.uint8]  # the ranges, end to end


class Table:
    """A growing array of records. An all-zero record is free, and a used one starts with non-zero.

    A record is cut into at most 64 parts at the byte offsets `cuts`. Code that writes to part `p`
    of `records[row]` sets bit `p` of `changed[row]`. Keep no view of either array across
    `allocate` or `load`, which may move them.
    """

    def __init__(self, dtype: np.dtype[Any], cuts: Sequence[int]) -> None:
        self.records: NDArray[Any] = np.zeros(0, dtype)
        self.changed = np.zeros(0, np.uint64)
        self._edges = np.array([*cuts, dtype.itemsize], np.int64)
        self._free: list[int] = []

    def allocate(self, count: int) -> NDArray[np.int64]:
        """Rows of zeroed records. The caller makes the first byte of each non-zero."""
        if count > len(self._free):
            size = len(self.records)
            self._resize(size + max(count - len(self._free), size // 64, 16))
            self._free[:0] = range(len(self.records) - 1, size - 1, -1)
        return np.array([self._free.pop() for _ in range(count)], np.int64)

    def release(self, rows: NDArray[np.int64]) -> None:
        self._bytes()[rows] = 0
        self.changed[rows] = WHOLE
        self._free += rows.tolist()

    def used(self) -> NDArray[np.int64]:
        return np.flatnonzero(self._bytes()[:, 0])

    def take_patches(self) -> Patches:
        """What changed since the last call. A stored copy starts as zeros."""
        rows = np.flatnonzero(self.changed)
        patches = Patches(*_gather(self._bytes(), rows, self.changed[rows], self._edges))
        self.changed[rows] = 0
        return patches

    def whole_records(self, first_row: int, end_row: int) -> Patches:
        """Patches that write these records in full, whether or not they changed."""
        records = self._bytes()[first_row:end_row]
        rows = np.arange(first_row, first_row + len(records))
        lengths = np.full(len(rows), self.records.itemsize)
        return Patches(rows, np.zeros_like(rows), lengths, records.reshape(-1))

    def load(self, first_row: int, stored: bytes) -> None:
        """Put back whole stored records. Call `loaded` after the last."""
        records = np.frombuffer(stored, np.uint8).reshape(-1, self.records.itemsize)
        self._resize(max(len(self.records), first_row + len(records)))
        self._bytes()[first_row : first_row + len(records)] = records

    def loaded(self) -> None:
        self._free = np.flatnonzero(self._bytes()[:, 0] == 0)[::-1].tolist()

    def _resize(self, size: int) -> None:
        # In place, so that growing a large fleet never needs twice its memory.
        large = _LARGE_BYTES // self.records.itemsize
        if len(self.records) < large <= size:
            self.records.resize(large, refcheck=False)
            _prefer_huge_pages(self.records)
        self.records.resize(size, refcheck=False)
        self.changed.resize(size, refcheck=False)

    def _bytes(self) -> NDArray[np.uint8]:
        return self.records.view(np.uint8).reshape(-1, self.records.itemsize)


def _prefer_huge_pages(records: NDArray[Any]) -> None:
    """With small pages, each reading of a large fleet misses the processor's page cache.

    The advice stays with the mapping as it grows. numpy gives it only to arrays born large.
    """
    if sys.platform == "linux":
        before = records.ctypes.data % mmap.PAGESIZE
        start = ctypes.c_void_p(records.ctypes.data - before)
        ctypes.CDLL(None).madvise(start, records.nbytes + before, mmap.MADV_HUGEPAGE)


@kernel
def _gather(
    records: NDArray[np.uint8],
    rows: NDArray[np.int64],
    changed: NDArray[np.uint64],
    edges: NDArray[np.int64],
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64], NDArray[np.uint8]]:
    """Join neighbouring changed parts into ranges: one pass to measure, and one to copy."""
    one, parts = np.uint64(1), len(edges) - 1
    ranges, data = np.empty((3, 0), np.int64), np.empty(0, np.uint8)
    for copying in (False, True):
        count = size = 0
        for i in range(len(rows)):
            bits, part = changed[i], 0
            while bits and part < parts:
                first = part
                while bits & one and part < parts:
                    bits, part = bits >> one, part + 1
                if part == first:
                    bits, part = bits >> one, part + 1
                    continue
                offset, length = edges[first], edges[part] - edges[first]
                if copying:
                    ranges[0, count], ranges[1, count], ranges[2, count] = rows[i], offset, length
                    source, target = records[rows[i], offset:], data[size:]
                    for at in range(length):
                        target[at] = source[at]
                count, size = count + 1, size + length
        if not copying:
            ranges, data = np.empty((3, count), np.int64), np.empty(size, np.uint8)
    return ranges[0], ranges[1], ranges[2], data
