"""A closed hop's watts as each appliance's energy and runs, and as a step of the fridge's watch."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.nilm.fridge import LEAD_IN, NOTHING, follow, settle
from detectors.nilm.grid import HOUR, SLOT_SECONDS, WINDOW, Watts
from detectors.nilm.runs import FRIDGE, PAUSE_SLOTS
from meterwatch.compiled import kernel
from streams.power.rings import HOP, ROW

WATT_SLOTS, RUNS, SLOTS = range(3)
MAINS = -1


@kernel
def summarise(
    homes: NDArray[Any],
    places: NDArray[np.int64],
    mains: Watts,
    watts: Watts,
    opens_from_s: int,
    watches: NDArray[Any],
) -> tuple[NDArray[np.float64], NDArray[np.uint8]]:
    """mains: windows x WINDOW. watts: windows x appliances x hop.

    Returns windows x (appliances, MAINS) x (WATT_SLOTS, RUNS, SLOTS), and each window's step of
    its episode. Where there is a step, `watches` gets the watch as it was then.
    """
    count, kinds, hop = watts.shape
    totals, steps = np.zeros((count, kinds + 1, 3)), np.zeros(count, np.uint8)
    for window in range(count):
        home, first = homes[places[window, ROW]], places[window, HOP] * hop
        own = mains[window, WINDOW - 2 * hop : WINDOW - hop]
        for slot in range(hop):
            if np.isnan(own[slot]):
                continue
            totals[window, MAINS, WATT_SLOTS] += own[slot]
            totals[window, MAINS, SLOTS] += 1
            for kind in range(kinds):
                if watts[window, kind, slot] > 0:
                    pause = first + slot - home.last_on[kind] - 1
                    totals[window, kind, RUNS] += pause > PAUSE_SLOTS[kind]
                    totals[window, kind, WATT_SLOTS] += watts[window, kind, slot]
                    totals[window, kind, SLOTS] += 1
                    home.last_on[kind] = first + slot
        # Beside a gap the network misses cycles, and a gap is never a fault.
        if not np.isnan(mains[window, WINDOW - 2 * hop - HOUR // 2 :].sum()):
            may_open = (first + hop) * SLOT_SECONDS >= opens_from_s
            seen = mains[window, WINDOW - 2 * hop - LEAD_IN : WINDOW - hop]
            steps[window] = follow(home.watch, first, seen, watts[window, FRIDGE], may_open)
            if steps[window] != NOTHING:
                watches[window] = home.watch
                settle(home.watch, steps[window])
    return totals, steps
