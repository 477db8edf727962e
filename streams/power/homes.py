"""The state of a set of homes: four hours of the mains each, and the fridge's watch."""

from typing import Any

import numpy as np

from detectors.nilm.fridge import WATCH
from detectors.nilm.grid import SLOT_SECONDS, WINDOW
from meterwatch.limits import MAX_ID_BYTES
from meterwatch.power_messages import APPLIANCES
from streams.roster import Roster
from streams.table import Table

FORMAT = 1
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


class Homes(Roster):
    """`tables` is all of the state. After loading them, call `loaded`."""

    def __init__(self, hop: int, max_meters: int | None = None) -> None:
        record = home_record(hop)
        self.table = Table(record, _cuts(record))
        self.tables = {"homes": self.table}
        super().__init__(self.table, 1 << IDENTITY, max_meters)
