import msgspec
import polars as pl
import pytest

from meterwatch.power_messages import APPLIANCES, ApplianceWindow
from meterwatch.settings import Settings
from producers.files import ReadOptions, read_power
from producers.simulator import Simulation
from streams.power.disaggregation import Disaggregation


@pytest.fixture(params=["simulated", "redd"])
def house(request, tmp_path):
    if request.param == "redd":
        return request.getfixturevalue("shared") / "data/redd/house_2.parquet"
    Simulation(3, 1).power_frame(range(3), range(1)).write_parquet(tmp_path / "homes.parquet")
    return tmp_path / "homes.parquet"


def test_a_fed_house_gives_the_windows_of_disaggregate(pipeline, house):
    worker = pipeline.worker().launch()
    assert pipeline.run("feed", house).returncode == 0
    found = Disaggregation(Settings(), keep_windows=True)
    slots = pl.concat(found.run(read_power([house], ReadOptions(quiet=True))))
    pipeline.drain()

    messages = pipeline.read(pipeline.topics.appliances)
    windows = [msgspec.json.decode(m.value(), type=ApplianceWindow) for m in messages]
    assert sorted(windows, key=lambda w: (w.meter_id, w.start)) == found.windows
    kwh = slots.group_by("meter_id", pl.col("start").dt.truncate("15m")).agg(
        pl.col(APPLIANCES).cast(pl.Float64).sum() / 1_200_000
    )
    by_window = {(meter, start): used for meter, start, *used in kwh.rows()}
    assert len(by_window) == len(windows) + 2 * slots["meter_id"].n_unique()
    for window in windows:
        used = [window.appliances[name].kwh for name in APPLIANCES]
        assert used == pytest.approx(by_window[window.meter_id, window.start])
    for name in APPLIANCES:
        total = sum(window.appliances[name].kwh for window in windows)
        assert worker.metric("meterwatch_appliance_kwh_total", appliance=name) == pytest.approx(
            total
        )
    assert worker.metric("meterwatch_readings_total", stream="power") == found.counts.total()
