"""Turns fields of decoded messages into arrays, with little Python work for each."""

from collections.abc import Sequence
from datetime import datetime
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from meterwatch.compiled import kernel

_FIXEXT4, _FIXEXT8, _ARRAY16, _ARRAY32 = 0xD6, 0xD7, 0xDC, 0xDD


def flatten(values: Sequence[Any]) -> tuple[NDArray[np.float64], NDArray[np.int64] | None]:
    """Numbers and lists of numbers, end to end, with NaN for None; and the length of each.

    The lengths are None if there is no list.
    """
    try:
        return np.fromiter(values, np.float64, len(values)), None
    except (ValueError, TypeError):
        lists = [value if type(value) is list else (value,) for value in values]
        lengths = np.fromiter(map(len, lists), np.int64, len(lists))
        return np.fromiter(chain.from_iterable(lists), np.float64, int(lengths.sum())), lengths


def microseconds(instants: list[datetime]) -> NDArray[np.int64]:
    """Aware times as microseconds since 1970.

    MessagePack's timestamps are that already, and msgspec writes them ten times as fast as
    `datetime.timestamp` runs.
    """
    return _timestamps(np.frombuffer(msgspec.msgpack.encode(instants), np.uint8), len(instants))


@kernel
def _big_endian(data: NDArray[np.uint8], at: int, size: int) -> int:
    value = 0
    for byte in range(size):
        value = value << 8 | int(np.int64(data[at + byte]))
    return value


@kernel
def _timestamps(packed: NDArray[np.uint8], count: int) -> NDArray[np.int64]:
    """packed: a MessagePack array of `count` timestamps, each in one of its three forms."""
    times = np.empty(count, np.int64)
    at = 5 if packed[0] == _ARRAY32 else 3 if packed[0] == _ARRAY16 else 1
    for index in range(count):
        if packed[at] == _FIXEXT4:
            nanoseconds, seconds, at = 0, _big_endian(packed, at + 2, 4), at + 6
        elif packed[at] == _FIXEXT8:
            nanoseconds = _big_endian(packed, at + 2, 4) >> 2
            seconds, at = _big_endian(packed, at + 5, 5) & (2**34 - 1), at + 10
        else:
            nanoseconds = _big_endian(packed, at + 3, 4)
            seconds, at = _big_endian(packed, at + 7, 8), at + 15
        times[index] = seconds * 1_000_000 + nanoseconds // 1000
    return times
