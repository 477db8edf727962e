"""The generator's input, for training and serving alike: a window as channels at 6-second steps.

Besides the level and its steps, the channels say how far the mains stands above every level that
lasts 48 seconds, 3 minutes, 13 minutes, 51 minutes and the whole window. An appliance's watts are
mostly one of those heights, which a small network could not work out for itself.
"""

import numpy as np
from numpy.typing import NDArray

from detectors.nilm.grid import WINDOW, Watts
from meterwatch.compiled import kernel

STEPS = WINDOW // 2
CHANNELS = 16
# The first channels hold the square root of each height in kW.
HEIGHTS = 5
# No home appliance draws more, and a wild reading must not swamp its window.
CEILING_WATTS = 20_000.0


@kernel
def window_tensors(mains: Watts) -> NDArray[np.float32]:
    """mains: windows x WINDOW. Returns windows x CHANNELS x STEPS."""
    tensors = np.empty((len(mains), CHANNELS, STEPS), np.float32)
    level, change = np.empty(STEPS, np.float32), np.zeros(STEPS, np.float32)
    spike = np.empty(STEPS, np.float32)
    for window in range(len(mains)):
        tensor = tensors[window]
        _pair_slots(mains[window], level, spike, tensor[15])
        lowest, width = level, 1
        for scale in range(HEIGHTS - 1):
            while width < 8 * 4**scale:
                lowest, width = np.minimum(lowest[:-width], lowest[width:]), 2 * width
            _height(level - _highest_covering(lowest, width), tensor, scale)
        _height(level - lowest.min(), tensor, HEIGHTS - 1)
        for step in range(1, STEPS):
            change[step] = level[step] - level[step - 1]
        _squash(change, 8, tensor[10])
        _squash(change, 100, tensor[11])
        _squash(change, 1500, tensor[12])
        _squash(spike, 100, tensor[13])
        _squash(level, 400, tensor[14])
    return tensors


@kernel
def _pair_slots(mains: Watts, level: Watts, spike: Watts, unknown: Watts) -> None:
    """An unknown slot repeats the last known one, so that a gap does not look like a switch."""
    held = np.float32(0)
    for watts in mains:
        if not np.isnan(watts):
            held = watts
            break
    for step in range(STEPS):
        first, second = mains[2 * step], mains[2 * step + 1]
        unknown[step] = np.isnan(first) or np.isnan(second)
        first = min(held if np.isnan(first) else first, np.float32(CEILING_WATTS))
        held = min(first if np.isnan(second) else second, np.float32(CEILING_WATTS))
        level[step], spike[step] = (first + held) * np.float32(0.5), first - held


@kernel
def _highest_covering(lowest: Watts, width: int) -> Watts:
    """For each step, the greatest of the minima of the spans of `width` steps that hold it."""
    highest = np.zeros(STEPS + width - 1, np.float32)
    inside = highest[width - 1 :]
    for step in range(len(lowest)):
        inside[step] = lowest[step]
    while width > 1:
        width //= 2
        highest = np.maximum(highest[:-width], highest[width:])
    return highest


@kernel
def _height(watts: Watts, tensor: NDArray[np.float32], scale: int) -> None:
    root = tensor[scale]
    for step in range(STEPS):
        root[step] = np.sqrt(watts[step] * np.float32(0.001))
    _squash(watts, 100, tensor[HEIGHTS + scale])


@kernel
def _squash(watts: Watts, half_watts: int, channel: Watts) -> None:
    for step in range(STEPS):
        channel[step] = watts[step] / (abs(watts[step]) + np.float32(half_watts))
