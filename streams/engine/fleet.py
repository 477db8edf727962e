"""The state of a set of meters, and the row of each."""

import zlib
from collections.abc import Sequence
from itertools import repeat

import numpy as np
from numpy.typing import NDArray

from detectors.calendar import Calendar
from detectors.theft.evidence import STRIDE
from meterwatch.limits import MAX_ID_BYTES
from streams.engine import state
from streams.engine.state import HEAD, IDENTITY, METER, METER_CUTS, RING, RING_CUTS, State
from streams.table import Table

NO_ROW = -1
_NEW = np.uint64(1 << HEAD | 1 << IDENTITY)


def is_valid_id(meter_id: str) -> bool:
    return 0 < len(meter_id.encode()) <= MAX_ID_BYTES


class Fleet:
    """`tables` is all of the state. After loading them, call `loaded`."""

    FORMAT = state.FORMAT

    def __init__(self, max_meters: int | None = None) -> None:
        self.max_meters = max_meters
        self.meters, self.rings = Table(METER, METER_CUTS), Table(RING, RING_CUTS)
        self.tables = {"meters": self.meters, "rings": self.rings}
        self._rows: dict[str, int] = {}

    def __len__(self) -> int:
        return len(self._rows)

    def state(self, calendar: Calendar) -> State:
        meters, rings = self.meters, self.rings
        return State(
            *(meters.records, meters.changed, rings.records, rings.changed),
            *(calendar.midnight, calendar.change),
        )

    def find(self, meter_ids: Sequence[str]) -> NDArray[np.int32]:
        """The row of each meter, or NO_ROW."""
        return np.fromiter(map(self._rows.get, meter_ids, repeat(NO_ROW)), np.int32, len(meter_ids))

    def ids(self, rows: NDArray[np.integer]) -> list[str]:
        records = self.meters.records
        padded, lengths = records["id"][rows].tobytes(), records["id_length"][rows].tolist()
        return [
            padded[at * MAX_ID_BYTES : at * MAX_ID_BYTES + length].decode()
            for at, length in enumerate(lengths)
        ]

    def add(self, meter_ids: Sequence[str]) -> None:
        """Give rows to new meters, in order, while there is room."""
        room = None if self.max_meters is None else max(self.max_meters - len(self), 0)
        names = list(dict.fromkeys(meter_ids))[:room]
        encoded = [name.encode() for name in names]
        rows = self.meters.allocate(len(names))
        records = self.meters.records
        padded = np.array(encoded, f"S{MAX_ID_BYTES}").view(np.uint8)
        records["id"][rows] = padded.reshape(-1, MAX_ID_BYTES)
        records["id_length"][rows] = [len(name) for name in encoded]
        records["phase"][rows] = [zlib.crc32(name) % STRIDE for name in encoded]
        records["used"][rows] = 1
        self.meters.changed[rows] |= _NEW
        self._rows.update(zip(names, rows.tolist(), strict=True))
        self.add_rings(rows, np.zeros(len(rows), np.uint8))

    def add_rings(self, rows: NDArray[np.integer], positions: NDArray[np.uint8]) -> None:
        """Make sure that each meter has a ring for the position beside it."""
        rings = self.meters.records["rings"]
        lacking = rings[rows, positions] == 0
        if lacking.any():
            wanted = np.unique(rows[lacking].astype(np.int64) * 8 + positions[lacking])
            new = self.rings.allocate(len(wanted))
            self.rings.records["used"][new] = 1
            self.rings.changed[new] |= np.uint64(1)
            rings[wanted // 8, wanted % 8] = new + 1
            self.meters.changed[wanted // 8] |= np.uint64(1 << HEAD)

    def remove(self, rows: NDArray[np.int64]) -> None:
        for meter_id in self.ids(rows):
            del self._rows[meter_id]
        rings = self.meters.records["rings"][rows].astype(np.int64)
        self.rings.release(rings[rings > 0] - 1)
        self.meters.release(rows)

    def loaded(self) -> None:
        for table in self.tables.values():
            table.loaded()
        rows = self.meters.used()
        self._rows = dict(zip(self.ids(rows), rows.tolist(), strict=True))
