"""Instants are counted from 1970, in microseconds unless a name says otherwise."""

from datetime import UTC, date, datetime

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

SECOND_US = 1_000_000
MINUTE_US = 60 * SECOND_US
HOUR_US = 60 * MINUTE_US
DAY_US = 24 * HOUR_US


def day_number(when: date) -> int:
    return when.toordinal() - EPOCH.toordinal()
