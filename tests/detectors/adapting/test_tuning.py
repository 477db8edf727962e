import numpy as np
import polars as pl
import pytest

from detectors.adapting.tuning import shipped_network
from detectors.faults.network import FaultNetwork
from detectors.faults.train import draw_days
from detectors.runtime import Detector
from detectors.theft.network import TheftNetwork
from detectors.theft.train import draw_samples
from detectors.training.fitting import predict
from detectors.training.homes import homes_from
from meterwatch.errors import InputError
from meterwatch.settings.detection import DetectionSettings
from producers.simulator import Simulation
from tests.detectors.commanding import meterwatch, table
from tests.streams.engine.driving import at, home, series


@pytest.fixture(autouse=True)
def few_events(monkeypatch):
    monkeypatch.setattr("detectors.adapting.tuning._EPOCH_EVENTS", 400)
    monkeypatch.setattr("detectors.adapting.comparison._EVENTS", 300)


@pytest.mark.parametrize(
    ("name", "network", "draw"),
    [("faults", FaultNetwork, draw_days), ("theft", TheftNetwork, draw_samples)],
)
def test_the_shipped_file_gives_back_its_torch_network(name, network, draw):
    homes = homes_from([Simulation(2, 120).frame()], DetectionSettings())
    tensors = draw(homes, 5, np.random.default_rng(0)).tensors
    ours = predict(shipped_network(name, network()), tensors)
    assert ours == pytest.approx(Detector(name).run(tensors), abs=1e-3)


@pytest.mark.parametrize("name", ["faults", "theft"])
def test_a_few_homes_give_a_new_model_that_is_no_worse(name, tmp_path):
    homes, out = tmp_path / "homes.parquet", tmp_path / "models"
    Simulation(4, 200, event_share=0).frame().write_parquet(homes)
    result = meterwatch("train", name, homes, "--out", out, "--epochs", 1)
    assert "Started from the shipped weights, and kept 3% of the change." in result.stderr
    rows = table(result.stdout)
    assert float(rows[str(out)]["AUC"]) > float(rows["shipped"]["AUC"]) - 0.01
    ours, shipped = Detector(name, out), Detector(name)
    assert len({(each.folder / "model.onnx").read_bytes() for each in (ours, shipped)}) == 2
    assert ours.thresholds(5) == pytest.approx(shipped.thresholds(5), rel=0.2)
    assert "Meters scanned: 4." in meterwatch("scan", homes, "--models", out).stderr


def test_labels_teach_a_fault_that_is_never_injected(tmp_path, monkeypatch):
    """Here the fault is a supply that drops out in every other half hour of the evening."""
    monkeypatch.setattr("detectors.adapting.tuning._GENTLE_RATE", 2e-3)
    frames, labels = [], []
    for number in range(9):
        kwh, days = home(150, number), range(30, 150, 8)
        kwh[days, 30::2] *= 0.3
        frames.append(series(kwh.round(3), meter_id=f"M{number}"))
        labels += [(f"M{number}", at(day).date(), "branch_line_fault") for day in days]
    pl.concat(frames[:8]).write_parquet(tmp_path / "known.parquet")
    frames[8].write_parquet(tmp_path / "other.parquet")
    pl.DataFrame(labels, ["meter_id", "day", "kind"], orient="row").write_csv(tmp_path / "l.csv")
    flags = "--labels", tmp_path / "l.csv", "--out", tmp_path, "--epochs", 5
    result = meterwatch("train", "faults", tmp_path / "known.parquet", *flags)
    assert "Labelled days to learn from: 90." in result.stderr

    def alerts(*flags):
        lines = meterwatch("scan", tmp_path / "other.parquet", *flags).stdout
        return lines.count("opened   branch_line_fault")

    assert alerts() < 5
    assert alerts("--models", tmp_path) > 10


def test_one_meter_is_too_few(tmp_path):
    Simulation(1, 30).frame().write_parquet(tmp_path / "one.parquet")
    with pytest.raises(InputError, match="two meters or more"):
        meterwatch("train", "theft", tmp_path / "one.parquet", "--out", tmp_path)
