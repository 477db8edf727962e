from datetime import UTC, datetime

import numpy as np
import polars as pl
import pytest

from meterwatch.readings import Outcome as O
from streams.engine.state import METER, RING
from tests.streams.engine.driving import NOW, Run, at, event, home, rows, series


@pytest.mark.parametrize(
    ("change", "outcome"),
    [
        ({}, O.ACCEPTED),
        ({"kwh": [0.0]}, O.ACCEPTED),
        ({"kwh": [None]}, O.MISSING),
        ({"kwh": [-0.1]}, O.NEGATIVE),
        ({"export_kwh": -0.1}, O.NEGATIVE),
        ({"kwh": [4294967.295]}, O.IMPLAUSIBLE),
        ({"kwh": [float("inf")]}, O.IMPLAUSIBLE),
        ({"minutes": 20}, O.BAD_INTERVAL),
        ({"meter_id": ""}, O.BAD_METER_ID),
        ({"meter_id": "é" * 65}, O.BAD_METER_ID),
        ({"meter_id": "é" * 64}, O.ACCEPTED),
        ({"starts": [datetime(2099, 1, 1, tzinfo=UTC)]}, O.FUTURE),
        ({"starts": [datetime.fromtimestamp(NOW + 86_400, UTC)]}, O.ACCEPTED),
        ({"starts": [datetime(1970, 1, 1, tzinfo=UTC)]}, O.OUT_OF_RANGE),
        ({"starts": [at(0, 0.25)]}, O.OFF_GRID),
        ({"starts": [at(0, 0.25)], "minutes": 15}, O.ACCEPTED),
        ({"starts": [at(0, 0.25)], "minutes": 10}, O.OFF_GRID),
        ({"starts": [at(0, 0.5)], "minutes": 60}, O.ACCEPTED),
        ({"starts": [at(0, 1)], "minutes": 1440}, O.OFF_GRID),
    ],
)
def test_each_reading_gets_its_outcome(change, outcome):
    assert Run().send(rows(**{"starts": [at(0)], "kwh": [0.2]} | change)) == [outcome]


@pytest.mark.parametrize("days_before", [0, 3])
def test_an_actual_replaces_an_estimate_and_a_later_actual_an_earlier(days_before):
    run = Run(series(home(3)).head(48 * days_before))
    sent = rows([at(3)] * 6, [9.0, 8.0, 0.4, 9.0, 0.4, 0.5], estimated=[1, 1, 0, 1, 0, 0])
    assert run.send(sent) == [O.ACCEPTED, O.REVISED, O.REVISED, O.DUPLICATE, O.DUPLICATE, O.REVISED]


def test_a_reading_fills_its_day_for_28_days():
    run = Run(series(home(1), at(40)))
    assert run.send(rows([at(12), at(11, 23.5)], [0.2, 0.2])) == [O.ACCEPTED, O.LATE]


def test_five_minute_readings_each_keep_their_identity():
    readings = series(np.arange(24) / 1000, minutes=5)
    run = Run(readings)
    assert run.send(readings) == [O.DUPLICATE] * 24
    assert run.send(rows([at(0, 1 / 12)], [0.5], minutes=5)) == [O.REVISED]


@pytest.mark.parametrize("position", [0, 1, 500])
def test_a_lone_reading_far_ahead_does_not_make_the_others_late(position):
    readings = series(home(20))
    stray = rows([at(400)], [0.2])
    run = Run(readings[:position], stray, readings[position:], stray)
    assert run.counts == {O.ACCEPTED: 961, O.DUPLICATE: 1}


def test_the_clock_follows_a_meter_that_comes_back_after_a_long_gap():
    back = series(home(1), at(100))
    run = Run(series(home(2)), back)
    assert run.send(back) == [O.DUPLICATE] * 48
    assert run.send(rows([at(2)], [0.2])) == [O.LATE]


def test_only_four_lone_readings_are_held_and_the_fifth_is_refused():
    run, readings = Run(), series(home(1))
    outcomes = []
    for stray in range(5):
        run.send(readings[2 * stray : 2 * stray + 2])
        outcomes += run.send(rows([at(300 + stray)], [0.2]))
    assert outcomes == [O.ACCEPTED] * 4 + [O.FAR_AHEAD]


def test_readings_months_apart_are_all_accepted():
    assert Run(rows([at(40 * n) for n in range(12)], [0.2] * 12)).counts == {O.ACCEPTED: 12}


def test_a_full_fleet_refuses_new_meters_and_serves_the_known():
    run = Run()
    run.fleet.max_meters = 2
    sent = rows([at(0)] * 3 + [at(0, 1)], [0.2] * 4, ["a", "b", "c", "a"])
    assert run.send(sent) == [O.ACCEPTED, O.ACCEPTED, O.TOO_MANY_METERS, O.ACCEPTED]


def test_a_forgotten_meter_leaves_no_byte_behind():
    run = Run(series(np.repeat(home(3), 2) / 2, minutes=15), event("forget", at(3)))
    assert len(run.fleet) == 0
    assert not any(t.records.view(np.uint8).any() for t in run.fleet.tables.values())


def test_a_meter_starts_afresh_after_it_is_forgotten():
    day = series(home(1))
    assert Run(pl.concat([day, event("forget", at(1)), day])).counts == {O.ACCEPTED: 96, O.EVENT: 1}


def test_a_half_hourly_meter_fits_in_ten_kilobytes():
    assert METER.itemsize + RING.itemsize <= 9500
