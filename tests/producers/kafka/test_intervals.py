import json
import math
import sys
from datetime import UTC, date, datetime, timedelta

import msgspec
import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detectors.calendar import calendar_of
from meterwatch.limits import MAX_MESSAGE_BYTES
from meterwatch.messages import IntervalReading
from meterwatch.readings import frame_schema
from meterwatch.times import day_number
from producers.kafka.intervals import interval_messages
from producers.kafka.power import power_messages
from streams.intervals import to_readings

THURSDAY = datetime(2024, 1, 4, tzinfo=UTC)  # lists are cut at weeks since 1970


def row(minute, kwh=0.1, meter_id="A", minutes=30, export_kwh=None, estimated=False, event=None):
    start = THURSDAY + timedelta(minutes=minute)
    return (meter_id, start, minutes, kwh, export_kwh, estimated, event)


def packed(*rows):
    frame = pl.DataFrame(rows, frame_schema(), orient="row")
    return [json.loads(message.value) for message in interval_messages(frame)]


def unpacked(message):
    start, minutes = datetime.fromisoformat(message["start"]), message.get("minutes", 30)
    values, exports = message.get("kwh"), message.get("export_kwh")
    if not isinstance(values, list):
        values, exports = [values], [exports]
    for n, (kwh, export) in enumerate(zip(values, exports or [None] * len(values), strict=True)):
        at, estimated = start + timedelta(minutes=n * minutes), message.get("estimated", False)
        yield (message["meter_id"], at, minutes, kwh, export, estimated, message.get("event"))


def test_consecutive_readings_share_a_message_and_nulls_stay_null():
    assert packed(row(0, 0.21), row(30, None), row(60, 0.5, export_kwh=0.1)) == [
        {
            "meter_id": "A",
            "start": "2024-01-04T00:00:00Z",
            "kwh": [0.21, None, 0.5],
            "export_kwh": [None, None, 0.1],
        }
    ]


def test_a_duplicate_a_gap_an_estimate_and_an_event_each_end_a_list():
    messages = packed(
        *(row(0, 1), row(30, 2), row(30, 3), row(60, 4), row(120, 5)),
        *(row(150, 6, estimated=True), row(180, None, event="move"), row(180, 7)),
    )
    assert [m.get("event") or m["kwh"] for m in messages] == [[1, 2], [3, 4], 5, 6, "move", 7]


def test_a_list_of_days_ends_where_the_clocks_change_in_a_zone_that_it_fits():
    # Midnight in UTC is London's until 31 March 2024, and from then on that of the Azores.
    messages = packed(*(row(day * 1440, 1, minutes=1440) for day in range(84, 92)))
    assert [(m["start"][:10], m["kwh"]) for m in messages] == [
        ("2024-03-28", [1, 1, 1, 1]),
        ("2024-04-01", [1, 1, 1, 1]),
    ]


@pytest.mark.parametrize("zone", ["Europe/London", "America/Sao_Paulo", "Australia/Lord_Howe"])
@pytest.mark.parametrize("local", [True, False])
def test_a_worker_steps_through_lists_of_days_to_the_stamps_that_were_sent(zone, local):
    calendar, first = calendar_of(zone), day_number(date(2017, 1, 1))
    midnights = calendar.midnight[first : first + 400] * 10**6
    starts = midnights if local else midnights[0] + np.arange(400) * 86_400 * 10**6
    frame = pl.DataFrame([row(0, minutes=1440)] * 400, frame_schema(), orient="row")
    frame = frame.with_columns(start=pl.Series(starts).cast(frame["start"].dtype))
    messages = [
        msgspec.json.decode(m.value, type=IntervalReading) for m in interval_messages(frame)
    ]
    stepped = to_readings(messages, ["A"] * len(messages), calendar)[0].start
    on_grid = np.isin(starts, midnights)
    assert len(messages) < 30
    assert np.array_equal(np.isin(stepped, midnights), on_grid)
    assert np.array_equal(stepped[on_grid], starts[on_grid])


def test_rows_that_a_worker_refuses_whole_go_singly_so_that_each_is_counted():
    long_id = "x" * 129
    rows = [
        row(0, meter_id=long_id),
        row(30, meter_id=long_id),
        row(0, minutes=7),
        row(7, minutes=7),
    ]
    assert len(packed(*rows)) == 4


def test_infinity_is_sent_as_a_huge_number_and_not_as_a_missing_reading():
    (message,) = packed(row(0, math.inf), row(30, -math.inf), row(60, math.nan))
    assert message["kwh"] == [sys.float_info.max, -sys.float_info.max, None]


def test_meters_are_interleaved_week_by_week():
    rows = [row(30 * n, meter_id=meter) for meter in "AB" for n in range(2 * 336)]
    assert [(m["meter_id"], m["start"][:10], len(m["kwh"])) for m in packed(*rows)] == [
        ("A", "2024-01-04", 336),
        ("B", "2024-01-04", 336),
        ("A", "2024-01-11", 336),
        ("B", "2024-01-11", 336),
    ]


def test_the_largest_list_fits_the_message_limit():
    value = -1.2345678901234567e-300
    rows = [row(5 * n, value, minutes=5, export_kwh=value) for n in range(3000)]
    frame = pl.DataFrame(rows, frame_schema(), orient="row")
    assert max(len(message.value) for message in interval_messages(frame)) < MAX_MESSAGE_BYTES


values = st.none() | st.floats(-5, 5)
steps = st.tuples(
    st.sampled_from(["A", 'é"\\']),
    st.sampled_from([30, 30, 30, 0, 15, 17, 10_080]),
    st.sampled_from([30, 30, 30, 15, 1440]),
    values,
    values,
    st.sampled_from([False, False, True]),
    st.sampled_from([None, None, None, "move"]),
)


@given(st.lists(steps, max_size=40))
def test_unpacking_gives_back_each_meters_rows_in_order(changes):
    rows, clocks = [], {}
    for meter, step, minutes, kwh, export, estimated, event in changes:
        at = clocks[meter] = clocks.get(meter, 0) + step
        fields = (None, meter, 30, None, False, event) if event else None
        rows.append(row(at, *(fields or (kwh, meter, minutes, export, estimated))))
    again = [each for message in packed(*rows) for each in unpacked(message)]
    assert sorted(again, key=lambda each: each[0]) == sorted(rows, key=lambda each: each[0])


def test_power_lists_end_at_a_gap_and_at_the_hour():
    frame = pl.DataFrame(
        {
            "meter_id": "A",
            "start": [THURSDAY + timedelta(seconds=s) for s in (0, 3, 3594, 3597, 3600)],
            "seconds": 3,
            "watts": pl.Series([312.1, None, 1, 2, 3], dtype=pl.Float32),
        }
    )
    messages = list(power_messages(frame))
    assert [json.loads(m.value)["watts"] for m in messages] == [[312.1, None], [1, 2], [3]]
    assert [m.readings for m in messages] == [2, 2, 1]
