"""An external sort: records go in in any order, and come back in bounded groups by key."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from tempfile import TemporaryFile
from typing import IO, Any, TypeVar

import numpy as np
from numpy.typing import NDArray

# Small runs and groups stay in the processor's cache and in memory that is already mapped.
RUN_ROWS = 1 << 18
MAX_GROUP_ROWS = 1 << 20
# Each run keeps every 256th key in memory, so finding a key on disk reads one small page.
_PAGE_ROWS = 1 << 8

Records = NDArray[Any]  # of a structured dtype
Keys = NDArray[np.int64]
Item = TypeVar("Item")


def sort_by(records: Records, keys: NDArray[Any]) -> Records:
    """A stable sort."""
    if not len(keys) or (keys[1:] >= keys[:-1]).all():
        return records
    keys = keys.astype(np.int64) - int(keys.min())
    bits = len(keys).bit_length()
    if int(keys.max()).bit_length() + bits > 63:
        return records.take(np.argsort(keys, kind="stable"))
    # numpy sorts plain integers several times faster than it finds a stable order.
    packed = (keys << bits) | np.arange(len(keys))
    packed.sort()
    return records.take(packed & ((1 << bits) - 1))


def join(parts: list[Records]) -> Records:
    """As `np.concatenate`, which would copy field by field."""
    if len(parts) == 1:
        return parts[0]
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)


def ahead(items: Iterable[Item]) -> Iterator[Item]:
    """Make each item on another thread while the one before it is in use."""
    iterator = iter(items)
    with ThreadPoolExecutor(1) as thread:
        item = next(iterator, None)
        while item is not None:
            coming = thread.submit(next, iterator, None)
            yield item
            item = coming.result()


class Spool:
    """Holds up to a run in memory, and the rest as sorted runs in a file that has no name."""

    def __init__(self, key: Callable[[Records], Keys]) -> None:
        self._key = key
        self._held: list[Records] = []
        self._file: IO[bytes] | None = None
        self._runs: list[
            tuple[int, int, Keys]
        ] = []  # first row, rows, pages' first keys and the last
        self._keys: Keys = np.empty(0, np.int64)
        self._counts: Keys = np.empty(0, np.int64)
        self._dtype: np.dtype[Any] = np.dtype(np.uint8)
        self._written = 0
        self.rows = 0

    def add(self, records: Records) -> None:
        if not len(records):
            return
        if self.rows - self._written + len(records) > RUN_ROWS and self._held:
            self._spill()
        self._held.append(records)
        self._dtype = records.dtype
        self.rows += len(records)

    def groups(self, *, large: bool = False) -> Iterator[Records]:
        """Groups in key order, with no key split. A key's records keep their order of arrival."""
        # Each group takes a piece of every run, and a piece must be worth its read.
        rows = (
            MAX_GROUP_ROWS if large else min(max(RUN_ROWS, len(self._runs) << 11), MAX_GROUP_ROWS)
        )
        if not self._runs:
            if self._held:
                yield self._take_held()
            return
        self._spill()
        assert self._file
        with self._file:
            totals = np.cumsum(self._counts)
            cuts = np.searchsorted(totals, np.arange(rows, self.rows, rows), "right")
            starts = [first for first, _, _ in self._runs]
            for cut in np.unique(np.append(cuts[cuts > 0], len(totals))):
                ends = [self._end(run, self._keys[cut - 1]) for run in self._runs]
                yield self._read(starts, ends)
                starts = ends

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _take_held(self) -> Records:
        held, self._held = self._held, []
        return join(held)

    def _spill(self) -> None:
        records = self._take_held()
        records = sort_by(records, self._key(records))
        keys = self._key(records)
        self._file = self._file or TemporaryFile(prefix="meterwatch-")  # noqa: SIM115
        self._file.write(records.view(np.uint8).data)
        self._runs.append((self._written, len(records), np.append(keys[::_PAGE_ROWS], keys[-1])))
        self._written += len(records)

        firsts = np.flatnonzero(np.diff(keys, prepend=keys[0] - 1))
        counts = np.append(self._counts, np.diff(firsts, append=len(keys)))
        keys = np.append(self._keys, keys[firsts])
        order = np.argsort(keys, kind="stable")
        firsts = np.flatnonzero(np.diff(keys[order], prepend=keys[order[0]] - 1))
        self._keys, self._counts = keys[order[firsts]], np.add.reduceat(counts[order], firsts)

    def _end(self, run: tuple[int, int, Keys], last_key: np.int64) -> int:
        first, rows, page_keys = run
        if last_key < page_keys[0] or last_key >= page_keys[-1]:
            return first if last_key < page_keys[0] else first + rows
        start = first + (int(page_keys.searchsorted(last_key, "right")) - 1) * _PAGE_ROWS
        records = self._read([start], [min(start + _PAGE_ROWS, first + rows)])
        return start + int(np.searchsorted(self._key(records), last_key, "right"))

    def _read(self, starts: list[int], ends: list[int]) -> Records:
        assert self._file
        size = self._dtype.itemsize
        buffer = np.empty((sum(ends) - sum(starts)) * size, np.uint8)
        filled = 0
        for start, end in zip(starts, ends, strict=True):
            if start == end:
                continue
            self._file.seek(start * size)
            filled += self._file.readinto(buffer[filled : filled + (end - start) * size])  # type: ignore[attr-defined]
        return buffer.view(self._dtype)
