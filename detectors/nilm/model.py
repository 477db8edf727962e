"""The served model: windows of the mains in, each appliance's watts out."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import msgspec
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from detectors.manifests import read_model
from detectors.nilm.gates import share_out
from detectors.nilm.grid import MINUTE, WINDOW, Watts
from detectors.nilm.runs import KINDS
from detectors.nilm.tensor import window_tensors
from detectors.runtime import open_network

FORMAT = 1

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
            share_out(self.network(window_tensors(some)), some, watts[first : first + 4])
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
