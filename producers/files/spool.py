"""An external sort: records go in in any order, and come back in bounded groups by key."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from io import BufferedRandom
from tempfile import TemporaryFile
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

# Small runs and groups stay in the processor's cache and in memory that is already mapped.
RUN_ROWS = 1 << 18
MAX_GROUP_ROWS = 1 << 20
# Each run keeps every 256th key in memory, so finding a key on disk reads one small page.
_PAGE_ROWS = 1 << 8

Records = NDArray[Any]  # of a structured dtype whose size is a multiple of 8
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


class _Ramps(NamedTuple):
    """A column that rises in equal steps, apart from a few breaks: stamps and lines mostly do."""

    step: np.uint64
    rows: NDArray[np.intp]  # where each stretch begins, and then the column's length
    bases: NDArray[np.uint64]  # what each stretch would hold in row 0

    @classmethod
    def of(cls, column: NDArray[np.uint64]) -> Self | None:
        sample = np.sort(np.diff(column[:_PAGE_ROWS], prepend=column[:1]))
        step = sample[len(sample) // 2]
        if (sample != step).sum() * 2 > len(sample):
            return None
        rows = np.append(0, 1 + np.flatnonzero(np.diff(column) != step))
        if len(rows) > 1 + len(column) // _PAGE_ROWS:
            return None
        return cls(step, np.append(rows, len(column)), column[rows] - rows.astype(np.uint64) * step)

    def between(self, first: int, end: int) -> NDArray[np.uint64]:
        values = np.repeat(self.bases, np.diff(self.rows.clip(first, end)))
        return values + np.arange(first, end, dtype=np.uint64) * self.step if self.step else values


@dataclass
class _Run:
    """Sorted records on disk, less the 8-byte words that follow a rule: often all but the value."""

    offset: int  # in the spool's file
    rows: int
    page_keys: Keys  # each page's first key, and then the run's last
    ramps: "list[_Ramps | None]"  # for each word; None if it is on disk
    given: int = 0  # the rows that have been handed back

    @property
    def stored(self) -> list[int]:
        return [word for word, ramps in enumerate(self.ramps) if ramps is None]


class Spool:
    """Holds up to a run in memory, and the rest as sorted runs in a file that has no name."""

    def __init__(self, key: Callable[[Records], Keys]) -> None:
        self._key = key
        self._held: list[Records] = []
        self._held_rows = 0
        self._file: BufferedRandom | None = None
        self._runs: list[_Run] = []
        self._keys: Keys = np.empty(0, np.int64)
        self._counts: Keys = np.empty(0, np.int64)
        self._dtype: np.dtype[Any] = np.dtype(np.uint8)
        self.rows = 0

    def add(self, records: Records) -> None:
        if not len(records):
            return
        if self._held and self._held_rows + len(records) > RUN_ROWS:
            self._close_run()
        self._held.append(records)
        self._held_rows += len(records)
        self._dtype = records.dtype
        self.rows += len(records)

    def groups(self, *, large: bool = False) -> Iterator[Records]:
        """Groups in key order, with no key split. A key's records keep their order of arrival."""
        if not self._runs:
            if self._held:
                yield self._take_held()
            return
        self._close_run()
        # Each group takes a piece of every run, and a piece must be worth its read.
        rows = min(max(RUN_ROWS, len(self._runs) << 11, large * MAX_GROUP_ROWS), MAX_GROUP_ROWS)
        totals = np.cumsum(self._counts)
        cuts = np.searchsorted(totals, np.arange(rows, self.rows, rows), "right")
        given = 0
        for cut in np.unique(np.append(cuts[cuts > 0], len(totals))):
            group, filled = np.empty(totals[cut - 1] - given, self._dtype), 0
            for run in self._runs:
                if count := self._rows_through(run, self._keys[cut - 1]) - run.given:
                    self._read(run, run.given, group[filled : filled + count])
                    run.given, filled = run.given + count, filled + count
            self._runs = [run for run in self._runs if run.given < run.rows]
            given += filled
            yield group
        self.close()

    def close(self) -> None:
        if self._file:
            self._file.close()

    def _take_held(self) -> Records:
        held, self._held, self._held_rows = self._held, [], 0
        return join(held)

    def _close_run(self) -> None:
        records = self._take_held()
        keys = self._key(records)
        if (ordered := sort_by(records, keys)) is not records:
            records, keys = ordered, self._key(ordered)
        self._file = self._file or TemporaryFile(prefix="meterwatch-")  # noqa: SIM115
        page_keys = np.append(keys[::_PAGE_ROWS], keys[-1])
        words = _words(records)
        run = _Run(self._file.tell(), len(words), page_keys, [_Ramps.of(w) for w in words.T])
        self._runs.append(run)
        packed = np.empty((len(words), len(run.stored)), np.uint64)
        for place, word in enumerate(run.stored):
            packed[:, place] = words[:, word]
        self._file.write(packed.ravel().data)

        firsts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
        counts = np.append(self._counts, np.diff(firsts, append=len(keys)))
        keys = np.append(self._keys, keys[firsts])
        order = np.argsort(keys, kind="stable")
        firsts = np.flatnonzero(np.append(True, keys[order[1:]] != keys[order[:-1]]))
        self._keys, self._counts = keys[order[firsts]], np.add.reduceat(counts[order], firsts)

    def _rows_through(self, run: _Run, key: np.int64) -> int:
        if key < run.page_keys[0] or key >= run.page_keys[-1]:
            return 0 if key < run.page_keys[0] else run.rows
        first = (int(run.page_keys.searchsorted(key, "right")) - 1) * _PAGE_ROWS
        page = np.empty(min(_PAGE_ROWS, run.rows - first), self._dtype)
        self._read(run, first, page)
        return first + int(self._key(page).searchsorted(key, "right"))

    def _read(self, run: _Run, first: int, target: Records) -> None:
        assert self._file
        packed = np.empty((len(target), len(run.stored)), np.uint64)
        self._file.seek(run.offset + first * 8 * len(run.stored))
        self._file.readinto(packed.ravel().data)
        stored = iter(packed.T)
        for word, ramps in zip(_words(target).T, run.ramps, strict=True):
            word[:] = ramps.between(first, first + len(target)) if ramps else next(stored)


def _words(records: Records) -> NDArray[np.uint64]:
    """records x words"""
    return records.view(np.uint64).reshape(len(records), -1)
