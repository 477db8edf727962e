"""When an appliance counts as on, and what counts as one run of it."""

import numpy as np
from numpy.typing import NDArray

from detectors.nilm.grid import MINUTE
from meterwatch.power_messages import APPLIANCES

KINDS = len(APPLIANCES)
FRIDGE, DISHWASHER, MICROWAVE, WASHER_DRYER, LIGHTING = range(KINDS)
# The first four levels are those of the published REDD protocol.
ON_WATTS = np.array([50, 10, 200, 20, 20], np.float32)
# A shorter pause is part of the run.
PAUSE_SLOTS = np.array([MINUTE, 30 * MINUTE, MINUTE // 2, 10 * MINUTE, MINUTE])


def spells(on: NDArray[np.bool_], pause: int = 0) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Where each spell of `on` starts and ends, joining those at most `pause` apart."""
    edges = np.flatnonzero(np.diff(on, prepend=False, append=False))
    starts, ends = edges[::2], edges[1::2]
    apart = np.flatnonzero(starts[1:] - ends[:-1] > pause)
    return np.append(starts[:1], starts[apart + 1]), np.append(ends[apart], ends[-1:])
