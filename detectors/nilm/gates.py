"""From the network's outputs to watts: who is on, and how the mains is shared among them."""

import numpy as np
from numpy.typing import NDArray

from detectors.nilm.grid import DECODED, WINDOW, Watts
from detectors.nilm.runs import (
    DISHWASHER,
    FRIDGE,
    KINDS,
    LIGHTING,
    MICROWAVE,
    ON_WATTS,
    WASHER_DRYER,
)
from meterwatch.compiled import kernel

Outputs = NDArray[np.float32]

# Who is served first where the estimates outdo the mains: the surest first, and lighting last.
_PRECEDENCE = (FRIDGE, DISHWASHER, WASHER_DRYER, MICROWAVE, LIGHTING)
# No evidence passes a step in the mains of this many watts, and a third passes half of it.
_SWITCHES = ((DISHWASHER, 120), (WASHER_DRYER, 400))
# The share of the evidence that passes 6 seconds of a flat mains.
_KEPT = 0.99


@kernel
def share_out(outputs: Outputs, mains: Watts, watts: Watts) -> None:
    """Gate the network's watts, and cut them so that together they never pass the mains.

    outputs: windows x (logits, then watts) x steps. watts: windows x appliances x hop, to fill.
    """
    hop = watts.shape[2]
    for window in range(len(mains)):
        logits = _steadied(outputs[window, :KINDS], mains[window, WINDOW - DECODED :])
        for slot in range(hop):
            step = (DECODED - 2 * hop + slot) // 2
            left = np.float64(mains[window, WINDOW - 2 * hop + slot])
            for kind in _PRECEDENCE:
                wanted = _gated(logits[kind, step], outputs[window, KINDS + kind, step], kind)
                # Sixteenths of a watt add up exactly, in any order and any precision.
                given = np.floor((wanted if wanted < left else left) * 16) / 16
                watts[window, kind, slot] = given
                left -= given


@kernel
def _steadied(logits: Outputs, mains: Watts) -> Outputs:
    """A programme switches only when the mains does, so sum its logits between switches."""
    sums, steps = logits.copy(), logits.shape[1]
    changes = np.nan_to_num(np.diff(mains[::2] + mains[1::2]) / 2, nan=np.inf)
    for kind, switch_watts in _SWITCHES:
        kept = _KEPT * np.maximum(1 - (changes / switch_watts) ** 2, 0) ** 4
        before = after = 0.0
        for step in range(1, steps):
            back = steps - 1 - step
            before = (before + logits[kind, step - 1]) * kept[step - 1]
            after = (after + logits[kind, back + 1]) * kept[back]
            sums[kind, step] += before
            sums[kind, back] += after
    return sums


@kernel
def _gated(logit: float, watts: float, kind: int) -> float:
    if kind == LIGHTING:
        # Lamps look like many other loads, so the expected watts err less than all or nothing.
        watts /= 1 + np.exp(-logit)
        return watts if watts >= ON_WATTS[kind] else 0.0
    return max(watts, float(ON_WATTS[kind])) if logit > 0 else 0.0
