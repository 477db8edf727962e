"""The state of a set of meters."""

import zlib
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from detectors.calendar import Calendar
from detectors.theft.evidence import STRIDE
from streams.engine.state import HEAD, IDENTITY, METER, METER_CUTS, RING, RING_CUTS, State
from streams.roster import Roster
from streams.table import Table


class Fleet(Roster):
    """`tables` is all of the state. After loading them, call `loaded`."""

    def __init__(self, max_meters: int | None = None) -> None:
        self.meters, self.rings = Table(METER, METER_CUTS), Table(RING, RING_CUTS)
        self.tables = {"meters": self.meters, "rings": self.rings}
        super().__init__(self.meters, 1 << HEAD | 1 << IDENTITY, max_meters)

    def state(self, calendar: Calendar) -> State:
        meters, rings = self.meters, self.rings
        return State(
            *(meters.records, meters.changed, rings.records, rings.changed),
            *(calendar.midnight, calendar.change),
        )

    def add(self, meter_ids: Sequence[str]) -> NDArray[np.int64]:
        rows = super().add(meter_ids)
        phases = [zlib.crc32(name.encode()) % STRIDE for name in self.ids(rows)]
        self.meters.records["phase"][rows] = phases
        self.add_rings(rows, np.zeros(len(rows), np.uint8))
        return rows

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
        rings = self.meters.records["rings"][rows].astype(np.int64)
        self.rings.release(rings[rings > 0] - 1)
        super().remove(rows)

    def loaded(self) -> None:
        self.rings.loaded()
        super().loaded()
