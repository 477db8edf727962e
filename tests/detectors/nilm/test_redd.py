import polars as pl
import pytest

from benchmarks.appliances import with_failed_fridge
from meterwatch.settings import Settings
from streams.power.disaggregation import Disaggregation


def alerts(frame):
    found = Disaggregation(Settings())
    list(found.run([frame.with_columns(seconds=3)]))
    return found.alerts


def house(shared, number):
    return pl.read_parquet(shared / f"data/redd/house_{number}.parquet")


@pytest.mark.parametrize("number", range(1, 7))
def test_an_untouched_house_raises_no_alert(shared, number):
    assert alerts(house(shared, number)) == []


@pytest.mark.parametrize("number", [3, 5, 6])
@pytest.mark.parametrize("running", [False, True])
def test_a_planted_fridge_failure_is_found_within_12_hours(shared, number, running):
    frame = house(shared, number)[: 4 * 28_800]
    onset = frame["start"][2 * 28_800]
    first = alerts(with_failed_fridge(frame, 2 * 28_800, running))[0]
    assert 0 < (first.detected_at - onset).total_seconds() <= 12 * 3600
    assert ("without a rest" in first.summary) == running
