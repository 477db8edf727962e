"""Local days in one time zone. A day's number counts local dates from 1970-01-01."""

from bisect import bisect
from datetime import date, datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from meterwatch.limits import FIRST_YEAR, LAST_YEAR
from meterwatch.times import DAY_US, SECOND_US, day_number

DAY = 86_400
HALF_HOUR = 1800
FIRST_DAY = day_number(date(FIRST_YEAR, 1, 1))
END_DAY = day_number(date(LAST_YEAR + 1, 1, 1))


class Calendar:
    """`midnight[day]` is when a day starts, in seconds since 1970.

    `change[day]` is how many half hours into the day its clocks change, or more than a day holds.
    """

    def __init__(self, timezone: str) -> None:
        self.zone = ZoneInfo(timezone)
        first = datetime(1970, 1, 1, tzinfo=self.zone)
        days = np.arange(END_DAY + 2)
        step = timedelta(days=1)
        offsets = [(first + step * day).utcoffset() or step * 0 for day in days.tolist()]
        self.midnight = days * DAY - np.array([o.total_seconds() for o in offsets], np.int64)
        self.change = np.full(len(days), 99, np.int64)
        for day in np.flatnonzero(np.diff(self.midnight) != DAY).tolist():
            self.change[day] = self._first_changed(int(self.midnight[day]), offsets[day])

    def _first_changed(self, midnight: int, offset: timedelta) -> int:
        def changed(half_hour: int) -> bool:
            moment = datetime.fromtimestamp(midnight + half_hour * HALF_HOUR, self.zone)
            return moment.utcoffset() != offset

        return bisect(range(52), False, key=changed)

    def days_of(self, seconds: NDArray[np.int64]) -> NDArray[np.int64]:
        days = np.searchsorted(self.midnight, seconds, side="right") - 1
        return np.clip(days, 0, END_DAY)

    def day_starts(
        self, first_us: NDArray[np.int64], offsets: NDArray[np.int64]
    ) -> NDArray[np.int64]:
        """The starts, in microseconds, of daily readings that lie `offsets` days after a first.

        Where the first is no local midnight, the others lie whole multiples of 24 hours after it.
        """
        days = self.days_of(first_us // SECOND_US)
        later = self.midnight[np.minimum(days + offsets, END_DAY)] * SECOND_US
        on_grid = self.midnight[days] * SECOND_US == first_us
        return np.where(on_grid, later, first_us + offsets * DAY_US)


calendar_of = cache(Calendar)
