"""Where a list of daily readings must end, in whatever time zone the workers have."""

from contextlib import suppress
from functools import cache
from zoneinfo import available_timezones

import numpy as np
import polars as pl
from numpy.typing import NDArray

from meterwatch.times import DAY_US

MOST_STAMPS = 50_000

_zones = cache(available_timezones)


def plain_days(start_us: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Whether one local day after each start is 24 hours after it, wherever that could matter.

    Workers step through a list by the local days of a zone that `feed` does not know. So a day is
    not plain if, in any zone, it begins or ends at midnight and the clocks change during it.
    """
    stamps = np.unique(start_us)
    if not 0 < len(stamps) <= MOST_STAMPS:
        return np.zeros(len(start_us), np.bool_)
    edges = stamps + np.array([[-1], [0], [DAY_US - 1], [DAY_US]])
    instants = pl.Series(edges.ravel()).cast(pl.Datetime("us", "UTC"))
    plain = np.ones(len(stamps), np.bool_)
    for zone in _zones():
        with suppress(pl.exceptions.ComputeError):  # a file such as `localtime`, which is no zone
            clocks = instants.dt.convert_time_zone(zone).dt.replace_time_zone(None).to_physical()
            local = clocks.to_numpy().reshape(edges.shape)
            at_midnight = (local[::2] // DAY_US != local[1::2] // DAY_US).any(axis=0)
            plain &= ~at_midnight | (local[3] - local[0] == DAY_US + 1)
    return plain[np.searchsorted(stamps, start_us)]
