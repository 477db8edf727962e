"""The state of a set of homes: four hours of the mains each, and the fridge's watch."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.nilm.fridge import WATCH
from detectors.nilm.grid import SLOT_SECONDS, WINDOW
from meterwatch.limits import MAX_ID_BYTES
from meterwatch.power_messages import APPLIANCES
from streams.table import Table

FORMAT = 1
NO_ROW = -1
# The parts of a record that a checkpoint writes separately.
IDENTITY, HEAD, HISTORY, OPEN = 0, 1, 2, 16
HISTORY_PARTS, OPEN_PARTS = OPEN - HISTORY, 64 - OPEN


def home_record(hop: int) -> np.dtype[Any]:
    """Both rings hold watts negated, so that the zero bytes of a new record mean no reading."""
    return np.dtype(
        [
            ("used", "u1"),
            ("id_length", "u1"),
            ("id", "u1", MAX_ID_BYTES),
            ("heard_s", "i8"),
            # The older of the two open hops, counted from 1970. 0 until the clock has started.
            ("hop", "i8"),
            # A reading far ahead of the others, kept until the next one shows if it was right.
            ("held_second", "i8"),
            ("held_watts", "f4"),
            ("held_last", "u1"),
            ("last_on", "i8", len(APPLIANCES)),
            ("watch", WATCH),
            ("history", "f4", WINDOW - 2 * hop),  # by slot
            ("open", "f4", 2 * hop * SLOT_SECONDS),  # by second
        ],
        align=True,
    )


def _cuts(record: np.dtype[Any]) -> list[int]:
    assert record.fields
    cuts = [0, record.fields["heard_s"][1]]
    for ring, parts in (("history", HISTORY_PARTS), ("open", OPEN_PARTS)):
        size, offset = record[ring].shape[0], record.fields[ring][1]
        cuts += [offset + 4 * -(-part * size // parts) for part in range(parts)]
    return cuts


class Homes:
    """`tables` is all of the state. After loading them, call `loaded`."""

    def __init__(self, hop: int, max_meters: int | None = None) -> None:
        self.max_meters = max_meters
        record = home_record(hop)
        self.table = Table(record, _cuts(record))
        self.tables = {"homes": self.table}
        self._rows: dict[str, int] = {}
        self.ids: dict[int, str] = {}

    def __len__(self) -> int:
        return len(self._rows)

    def find(self, meter_ids: Sequence[str]) -> NDArray[np.int32]:
        """The row of each home, or NO_ROW."""
        return np.fromiter(map(self._rows.get, meter_ids, repeat(NO_ROW)), np.int32, len(meter_ids))

    def add(self, meter_ids: Sequence[str]) -> None:
        """Give rows to new homes, in order, while there is room."""
        room = None if self.max_meters is None else max(self.max_meters - len(self), 0)
        names = list(dict.fromkeys(meter_ids))[:room]
        encoded = [name.encode() for name in names]
        rows = self.table.allocate(len(names))
        records = self.table.records
        padded = np.array(encoded, f"S{MAX_ID_BYTES}").view(np.uint8)
        records["id"][rows] = padded.reshape(-1, MAX_ID_BYTES)
        records["id_length"][rows] = [len(name) for name in encoded]
        records["used"][rows] = 1
        self.table.changed[rows] |= np.uint64(1 << IDENTITY)
        self._rows.update(zip(names, rows.tolist(), strict=True))
        self.ids.update(zip(rows.tolist(), names, strict=True))

    def remove(self, rows: NDArray[np.int64]) -> None:
        for row in rows.tolist():
            del self._rows[self.ids.pop(row)]
        self.table.release(rows)

    def loaded(self) -> None:
        self.table.loaded()
        records = self.table.records
        self.ids = {
            row: records["id"][row, : records["id_length"][row]].tobytes().decode()
            for row in self.table.used().tolist()
        }
        self._rows = {name: row for row, name in self.ids.items()}
