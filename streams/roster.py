"""Which row of a table holds which meter."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from meterwatch.compiled import lean_kernel
from meterwatch.limits import MAX_ID_BYTES
from streams.table import Table

NO_ROW = -1
_FEWEST_SLOTS = 64


class Roster:
    """Gives meters rows in a table whose records have `used`, `id_length` and `id`.

    An id is known by Python's 64-bit hash of it, which is keyed afresh in each process and never
    stored. That takes a sixth of a dict's memory, and far fewer cache misses in a large fleet.
    Among 250,000 meters, the chance that two share a hash is under one in 500 million.
    """

    def __init__(self, table: Table, new_parts: int, max_meters: int | None) -> None:
        """`new_parts` has a bit for each part of the record that `add` writes to."""
        self.max_meters = max_meters
        self._table, self._new_parts = table, np.uint64(new_parts)
        self._hashes = np.zeros(0, np.int64)  # by row; 0 for a free one
        self._count = self._taken = 0  # meters, and slots
        self._rebuild()

    def __len__(self) -> int:
        return self._count

    def find(self, meter_ids: Sequence[str]) -> NDArray[np.int32]:
        """The row of each meter, or NO_ROW."""
        rows = np.empty(len(meter_ids), np.int32)
        _look_up(self._slots, self._hashes, _hashes_of(meter_ids), rows)
        return rows

    def ids(self, rows: NDArray[np.integer]) -> list[str]:
        records = self._table.records
        padded, lengths = records["id"][rows].tobytes(), records["id_length"][rows].tolist()
        return [
            padded[at * MAX_ID_BYTES : at * MAX_ID_BYTES + length].decode()
            for at, length in enumerate(lengths)
        ]

    def add(self, meter_ids: Sequence[str]) -> NDArray[np.int64]:
        """Give rows to new meters, in order, while there is room. Returns the rows."""
        room = None if self.max_meters is None else max(self.max_meters - len(self), 0)
        names = list(dict.fromkeys(meter_ids))[:room]
        encoded = [name.encode() for name in names]
        rows = self._table.allocate(len(names))
        records = self._table.records
        padded = np.array(encoded, f"S{MAX_ID_BYTES}").view(np.uint8)
        records["id"][rows] = padded.reshape(-1, MAX_ID_BYTES)
        records["id_length"][rows] = [len(name) for name in encoded]
        records["used"][rows] = 1
        self._table.changed[rows] |= self._new_parts
        self._enrol(names, rows)
        return rows

    def remove(self, rows: NDArray[np.int64]) -> None:
        # Their slots stay taken until the next rebuild, so that searches still pass over them.
        self._hashes[rows] = 0
        self._count -= len(rows)
        self._table.release(rows)

    def loaded(self) -> None:
        self._table.loaded()
        rows = self._table.used()
        self._hashes, self._count = np.zeros(0, np.int64), 0
        self._rebuild()
        self._enrol(self.ids(rows), rows)

    def _enrol(self, meter_ids: Sequence[str], rows: NDArray[np.int64]) -> None:
        self._hashes.resize(len(self._table.records), refcheck=False)
        self._hashes[rows] = _hashes_of(meter_ids)
        self._count, self._taken = self._count + len(rows), self._taken + len(rows)
        if 2 * self._taken > len(self._slots):
            self._rebuild()
        else:
            _insert(self._slots, self._hashes, rows)

    def _rebuild(self) -> None:
        size = 1 << (3 * self._count + _FEWEST_SLOTS).bit_length()
        self._slots, self._taken = np.full(size, NO_ROW, np.int32), self._count
        _insert(self._slots, self._hashes, np.flatnonzero(self._hashes))


def _hashes_of(meter_ids: Sequence[str]) -> NDArray[np.int64]:
    hashes = np.fromiter(map(hash, meter_ids), np.int64, len(meter_ids))
    # The empty id hashes to 0, which marks a free row. Python gives nothing the hash -1.
    hashes[hashes == 0] = -1
    return hashes


@lean_kernel
def _insert(slots: NDArray[np.int32], hashes: NDArray[np.int64], rows: NDArray[np.int64]) -> None:
    last = len(slots) - 1
    for row in rows:
        slot = hashes[row] & last
        while slots[slot] != NO_ROW:
            slot = slot + 1 & last
        slots[slot] = row


@lean_kernel
def _look_up(
    slots: NDArray[np.int32],
    hashes: NDArray[np.int64],
    wanted: NDArray[np.int64],
    out: NDArray[np.int32],
) -> None:
    last = len(slots) - 1
    for at in range(len(wanted)):
        slot = wanted[at] & last
        while slots[slot] != NO_ROW and hashes[slots[slot]] != wanted[at]:
            slot = slot + 1 & last
        out[at] = slots[slot]
