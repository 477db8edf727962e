import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from detectors.adapting.calibration import Watch, updated
from detectors.runtime import Detector, Sensitivity
from detectors.training.sensitivity import THRESHOLDS
from meterwatch.errors import InputError
from producers.simulator import Simulation
from tests.detectors.commanding import meterwatch

RATES = 100 * np.exp(-THRESHOLDS)
PRIOR = Sensitivity(THRESHOLDS.tolist(), RATES.tolist())


def threshold_after(rates, years):
    return updated(PRIOR, Watch(rates * years / 100, years), 2.5).threshold(2.5)


def test_a_long_history_sets_the_threshold_and_a_short_one_hardly_moves_it():
    before = PRIOR.threshold(2.5)
    assert threshold_after(5 * RATES, 10_000) == pytest.approx(before + np.log(5), abs=0.1)
    assert threshold_after(RATES / 5, 10_000) == pytest.approx(before - np.log(5), abs=0.1)
    assert threshold_after(0 * RATES, 1) == pytest.approx(before, abs=0.02)


def test_plain_thefts_in_the_history_do_not_blind_the_detector():
    with_thefts = RATES + 10 * (THRESHOLDS < 15)
    assert threshold_after(with_thefts, 10_000) == pytest.approx(PRIOR.threshold(2.5), abs=0.05)


@given(st.lists(st.floats(0, 25), max_size=50), st.floats(0.01, 1e5))
def test_a_higher_threshold_never_gives_more_alerts(peaks, years):
    episodes = (np.array(peaks)[:, None] > THRESHOLDS).sum(0)
    rates = updated(PRIOR, Watch(episodes, years), 2.5).false_alerts
    assert rates == sorted(rates, reverse=True)
    assert rates[-1] > 0


def test_calibrating_changes_only_the_tables_of_the_meters_seen(tmp_path):
    homes, first, second = tmp_path / "homes.parquet", tmp_path / "first", tmp_path / "second"
    Simulation(10, 150, event_share=0).frame().write_parquet(homes)
    lines = meterwatch("calibrate", homes, "--out", first).stdout.splitlines()
    assert [line.split()[:2] for line in lines[1:]] == [
        ["faults", "half-hourly"],
        ["theft", "half-hourly"],
    ]
    for name in "faults", "theft":
        ours, shipped = Detector(name, first), Detector(name)
        pairs = zip(ours.manifest.sensitivity, shipped.manifest.sensitivity, strict=True)
        assert [a == b for a, b in pairs] == [False, True, True]
        assert len({(each.folder / "model.onnx").read_bytes() for each in (ours, shipped)}) == 1
    assert "Meters scanned: 10." in meterwatch("scan", homes, "--models", first).stderr

    (first / "households").mkdir()
    (first / "households/model.json").write_text("{}")
    meterwatch("calibrate", homes, "--models", first, "--out", second)
    assert sorted(path.name for path in second.iterdir()) == ["faults", "households", "theft"]


def test_too_short_a_history_is_refused_and_nothing_is_written(tmp_path):
    Simulation(2, 10).frame().write_parquet(tmp_path / "short.parquet")
    with pytest.raises(InputError, match="more than three weeks"):
        meterwatch("calibrate", tmp_path / "short.parquet", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()
