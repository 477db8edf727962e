from datetime import UTC, datetime, timedelta, timezone

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from detectors.calendar import calendar_of
from meterwatch.messages import IntervalReading
from meterwatch.times import EPOCH
from streams.columns import microseconds
from streams.intervals import to_readings

START = datetime(2024, 3, 30, tzinfo=UTC)
ZONES = st.sampled_from([UTC, timezone(timedelta(hours=5, minutes=45))])


def rows(*messages):
    ids = [message.meter_id for message in messages]
    found, refusals = to_readings(messages, ids, calendar_of("Europe/London"))
    hours = (found.start - microseconds([START])) / 3.6e9
    kwh, export = (np.where(np.isnan(x), None, x) for x in (found.kwh, found.export_kwh))
    columns = (found.meter, hours, found.minutes, kwh, export, found.estimated, found.event)
    return list(zip(*(column.tolist() for column in columns), strict=True)), refusals


@given(st.lists(st.datetimes(min_value=datetime(1, 1, 2), timezones=ZONES), max_size=40))  # noqa: DTZ001
def test_any_time_becomes_its_exact_microsecond(instants):
    expected = [(instant - EPOCH) // timedelta(microseconds=1) for instant in instants]
    assert microseconds(instants).tolist() == expected


def test_more_times_than_a_short_array_holds():
    assert microseconds([EPOCH] * 70_000 + [START])[-2:].tolist() == [0, 1711756800_000000]


def test_lists_singles_and_events_become_rows_in_order():
    assert rows(
        IntervalReading("a", START, [1.0, None], minutes=15, export_kwh=[None, 0.5]),
        IntervalReading("b", START, None),
        IntervalReading("a", START, event="tamper"),
        IntervalReading("c", START, [2.0, 3.0], estimated=True),
        IntervalReading("d", START, [4.0], export_kwh=0.25),
    ) == (
        [
            (0, 0, 15, 1, None, False, 0),
            (0, 0.25, 15, None, 0.5, False, 0),
            (1, 0, 30, None, None, False, 0),
            (2, 0, 30, None, None, False, 5),
            (3, 0, 30, 2, None, True, 0),
            (3, 0.5, 30, 3, None, True, 0),
            (4, 0, 30, 4, 0.25, False, 0),
        ],
        {},
    )


def test_a_list_of_days_follows_the_clock_change():
    found, _ = rows(IntervalReading("a", START, [9.0, 9.0, 9.0], minutes=1440))
    assert [row[1] for row in found] == [0, 24, 47]


def test_a_message_whose_fields_disagree_gives_no_row():
    found, refusals = rows(
        IntervalReading("a", START),
        IntervalReading("a", START, [1.0, 2.0], event="move"),
        IntervalReading("a", START, [1.0, 2.0], export_kwh=1.0),
        IntervalReading("a", START, 1.0, export_kwh=[1.0, 2.0]),
        IntervalReading("a", START, 5.0),
    )
    assert found == [(4, 0, 30, 5, None, False, 0)]
    assert [refusals[at].detail for at in range(4)] == [
        *["expected either kwh or event"] * 2,
        *["export_kwh and kwh differ in length"] * 2,
    ]
