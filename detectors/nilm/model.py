"""The served model: windows of the mains in, each appliance's watts out."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import msgspec
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from detectors.manifests import read_model
from detectors.nilm.grid import DECODED, MINUTE, WINDOW, Watts
from detectors.nilm.runs import (
    DISHWASHER,
    FRIDGE,
    KINDS,
    LIGHTING,
    MICROWAVE,
    ON_WATTS,
    WASHER_DRYER,
)
from detectors.nilm.tensor import window_tensors
from detectors.runtime import open_network
from meterwatch.compiled import kernel

FORMAT = 1
# Who is served first where the estimates outdo the mains: the surest first, and lighting last.
_PRECEDENCE = (FRIDGE, DISHWASHER, WASHER_DRYER, MICROWAVE, LIGHTING)

Network = Callable[[NDArray[np.float32]], NDArray[np.float32]]


class Manifest(msgspec.Struct):
    format: int = FORMAT
    model: str = "nilm"
    separable: bool = True


def hop_slots(lag_minutes: int) -> int:
    """A result covers this many slots, and is made from a window that ends as many after it."""
    return lag_minutes * MINUTE // 2


class Disaggregator:
    def __init__(self, network: Network, version: str) -> None:
        self.network, self.version = network, version

    @classmethod
    def load(cls, folder: Path) -> "Disaggregator":
        _, (stored,) = read_model(folder, "nilm", FORMAT, Manifest, "model.onnx")
        session = open_network(stored, folder)

        def one_by_one(tensors: NDArray[np.float32]) -> NDArray[np.float32]:
            # A window's rounding must not depend on what was run beside it.
            return np.concatenate([session.run(None, {"tensors": t[None]})[0] for t in tensors])

        return cls(one_by_one, hashlib.sha256(stored).hexdigest()[:12])

    def windows(self, mains: Watts, hop: int) -> Watts:
        """mains: windows x WINDOW, gaps bridged. Returns windows x appliances x hop.

        The result is for each window's last hop but one. It is NaN where the mains is.
        """
        watts = np.empty((len(mains), KINDS, hop), np.float32)
        # A few at a time, so that the tensors stay in the processor's cache.
        for first in range(0, len(mains), 4):
            some = np.ascontiguousarray(mains[first : first + 4])
            _share_out(self.network(window_tensors(some)), some, watts[first : first + 4])
        return watts

    def series(self, mains: Watts, hop: int) -> Watts:
        """mains: slots, gaps bridged. Returns appliances x slots, as a worker would give them."""
        hops = -(-len(mains) // hop)
        before = WINDOW - 2 * hop
        padded = np.full(before + (hops + 1) * hop, np.nan, np.float32)
        padded[before:][: len(mains)] = mains
        windows = sliding_window_view(padded, WINDOW)[::hop]
        watts = np.full((hops, KINDS, hop), np.nan, np.float32)
        known = np.flatnonzero(~np.isnan(windows[:, before:-hop]).all(1))
        for some in np.array_split(known, len(known) // 256 + 1):
            watts[some] = self.windows(windows[some], hop)
        return watts.transpose(1, 0, 2).reshape(KINDS, -1)[:, : len(mains)]


@kernel
def _gated(logit: float, watts: float, kind: int) -> float:
    if kind == LIGHTING:
        # Lamps look like many other loads, so the expected watts err less than all or nothing.
        watts /= 1 + np.exp(-logit)
        return watts if watts >= ON_WATTS[kind] else 0.0
    return max(watts, float(ON_WATTS[kind])) if logit > 0 else 0.0


@kernel
def _share_out(outputs: NDArray[np.float32], mains: Watts, watts: Watts) -> None:
    """Gate the network's watts, and cut them so that together they never pass the mains."""
    hop = watts.shape[2]
    for window in range(len(mains)):
        for slot in range(hop):
            step = (DECODED - 2 * hop + slot) // 2
            left = np.float64(mains[window, WINDOW - 2 * hop + slot])
            for kind in _PRECEDENCE:
                wanted = _gated(
                    outputs[window, kind, step], outputs[window, KINDS + kind, step], kind
                )
                # Sixteenths of a watt add up exactly, in any order and any precision.
                given = np.floor((wanted if wanted < left else left) * 16) / 16
                watts[window, kind, slot] = given
                left -= given
