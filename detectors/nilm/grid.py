"""The 3-second grid. A slot holds the mean of the readings that start in it, and NaN is unknown."""

import numpy as np
from numpy.typing import NDArray

from meterwatch.compiled import kernel

Watts = NDArray[np.float32]

SLOT_SECONDS = 3
MINUTE = 60 // SLOT_SECONDS
HOUR = 60 * MINUTE
WINDOW = 4 * HOUR
GAP = 2 * MINUTE
# The end of a window that the served network decodes: the longest lag that can be set.
DECODED = HOUR


def kwh(watt_slots: float) -> float:
    return watt_slots * SLOT_SECONDS / 3_600_000


def nearest_second(start_us: NDArray[np.int64]) -> NDArray[np.int64]:
    return (start_us + 500_000) // 1_000_000


@kernel
def bridge_gaps(watts: Watts) -> None:
    """Interpolate, in place, between known slots that are less than two minutes apart."""
    last = -GAP
    for slot in range(len(watts)):
        if np.isnan(watts[slot]):
            continue
        if 1 < slot - last < GAP:
            slope = (watts[slot] - watts[last]) / (slot - last)
            for between in range(last + 1, slot):
                watts[between] = watts[last] + slope * (between - last)
        last = slot
