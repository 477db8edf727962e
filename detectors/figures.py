"""Figures as the bytes that `QuantileTransform` takes."""

import numpy as np
from numpy.typing import NDArray


def byte_of(values: NDArray[np.floating]) -> NDArray[np.uint8]:
    """Steps of 0.0125 near zero, widening to the limits of -6 and 6. NaN is byte 0, a gap."""
    levels = np.clip(128.5 + 40 * np.arcsinh(2 * values), 1, 255)
    return np.asarray(np.nan_to_num(levels), np.uint8)
