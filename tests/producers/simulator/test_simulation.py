from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

from meterwatch.messages import KINDS, Alert
from meterwatch.readings import frame_schema
from producers.simulator import Planted, Simulation, score

FLEET = Simulation(meters=120, days=200, event_share=1)
KWH = FLEET.kwh(range(120), range(200))
HONEST = replace(FLEET, event_share=0).kwh(range(120), range(200))


@settings(max_examples=25)
@given(st.integers(0, 110), st.integers(1, 10), st.integers(0, 170), st.integers(1, 30))
def test_any_slice_equals_that_part_of_the_whole(meter, meters, day, days):
    part = FLEET.kwh(range(meter, meter + meters), range(day, day + days))
    assert np.array_equal(part, KWH[meter : meter + meters, day : day + days])


def test_a_home_keeps_its_past_when_the_simulation_starts_later_but_not_under_another_seed():
    later = Simulation(first_day=date(2024, 1, 11), event_share=0)
    assert np.array_equal(later.kwh(range(5), range(3)), HONEST[:5, 10:13])
    assert not np.array_equal(replace(later, seed=1).kwh(range(5), range(3)), HONEST[:5, 10:13])


@pytest.mark.parametrize("minutes", [5, 15, 30, 60])
def test_frames_hold_every_interval_once(minutes):
    fleet = Simulation(meters=3, days=10, minutes=minutes, timezone="Asia/Tokyo")
    whole = fleet.frame()
    assert whole.schema == frame_schema()
    assert whole.select("meter_id", "start").n_unique() == len(whole) == 3 * 10 * 1440 // minutes
    assert whole["start"][0] == datetime(2023, 12, 31, 15, tzinfo=UTC)
    assert_frame_equal(pl.concat(fleet.frames()).sort("meter_id", "start"), whole)


def test_readings_change_where_an_event_is_planted_and_nowhere_else():
    planted = np.zeros((120, 200), bool)
    for event in FLEET.planted():
        first, last = ((at - FLEET.start_of(0)).days for at in (event.onset, event.end))
        meter = int(event.meter_id[4:])
        planted[meter, first:last] = True
        assert not np.array_equal(KWH[meter, first], HONEST[meter, first])
    assert np.array_equal(KWH[~planted], HONEST[~planted])
    assert {event.kind for event in FLEET.planted()} == set(KINDS) - {"appliance_fault"}


def test_homes_have_evenings_winters_and_holidays_with_the_base_load_left_on():
    assert HONEST[..., 38:42].mean() > 3 * HONEST[..., 6:10].mean()
    assert HONEST[:, :30].mean() > 1.2 * HONEST[:, 170:].mean()
    daily = HONEST.sum(axis=2)
    away = daily < 0.5 * np.median(daily, axis=1, keepdims=True)
    assert 0.02 < away.mean() < 0.08
    assert HONEST[away].min() > 0


def test_power_adds_up_to_the_interval_readings_and_holds_its_appliances():
    power = FLEET.power_frame(range(4), range(2))
    kwh = power["watts"].to_numpy().reshape(4, 2, 48, 600).mean(axis=3) / 2000
    assert np.abs(kwh - HONEST[:4, :2]).max() < 0.003
    labelled = power.select("fridge", "dishwasher", "microwave", "washer_dryer", "lighting")
    assert (power["watts"] - labelled.sum_horizontal()).min() > -7  # the meter's own noise
    assert 0.15 < (power["fridge"] > 50).mean() < 0.4


def traits(kwh):
    """Of one home, days x half hours: its usual day, the change from day to day, its roughness."""
    daily = np.stack([kwh.sum(1), kwh.min(1), np.median(kwh, 1), kwh.max(1)])
    logs = np.log(daily + 0.003)
    roughness = np.abs(np.diff(np.log(kwh + 0.003))).mean(1)
    return np.median([*daily[:, 1:], *np.abs(np.diff(logs)), roughness[1:]], axis=1)


def test_the_typical_home_is_within_a_third_of_a_london_one(shared):
    london = shared / "data" / "london"
    train = pl.scan_csv(london / "households.csv").filter(split="train").select("meter_id")
    readings = (
        pl.scan_parquet(london / "half_hourly.parquet")
        .join(train, on="meter_id")
        .drop_nulls("kwh")
        .filter(pl.len().over("meter_id", pl.col("start").dt.date()) == 48)
        .sort("meter_id", "start")
        .collect()
    )
    homes = [home["kwh"].to_numpy().reshape(-1, 48) for home in readings.partition_by("meter_id")]
    real, simulated = (np.median([traits(h) for h in fleet], axis=0) for fleet in (homes, HONEST))
    assert simulated == pytest.approx(real, rel=1 / 3)


def test_alerts_are_judged_by_meter_kind_and_time():
    def day(n):
        return FLEET.start_of(0) + timedelta(n)

    def alert(meter_id, kind, n, status="opened"):
        return Alert("i", "e", meter_id, kind, status, day(0), day(n), 1, 1, 1, "d", "1", "s")

    theft = Planted("A", "suspected_theft", "", day(10), day(80), day(55))
    surge = Planted("B", "usage_surge", "", day(10), day(13), day(14))
    early, drop, caught, elsewhere = alerts = [
        alert("A", "suspected_theft", 10),
        alert("A", "usage_drop", 12),
        alert("A", "suspected_theft", 20),
        alert("C", "usage_surge", 21),
    ]
    result = score([theft, surge], [*alerts, alert("B", "usage_surge", 12, "closed")])
    assert (result.found, result.missed) == ({theft: caught}, [surge])
    assert (result.related, result.false) == ({drop: theft}, [early, elsewhere])
