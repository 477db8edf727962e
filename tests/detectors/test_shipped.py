"""The shipped fault and theft models, and the folders that hold models."""

import json
import shutil

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from benchmarks.detection import solar_thefts, worst_day
from detectors.faults import tensor as fault_tensor
from detectors.runtime import Detector, model_folder
from detectors.theft import tensor as theft_tensor
from meterwatch.errors import InputError
from producers.simulator import Simulation
from tests.streams.engine.driving import Run


def tensors(name, count):
    rng = np.random.default_rng(0)
    if name == "faults":
        return rng.normal(0, 0.5, (count, fault_tensor.WIDTH)).astype(np.float32)
    return rng.integers(100, 150, (count, theft_tensor.WIDTH), np.uint8)


@pytest.mark.parametrize("name", ["faults", "theft"])
def test_a_score_does_not_depend_on_its_batch(name):
    detector, batch = Detector(name), tensors(name, 150)
    together = detector.run(batch)
    for size in (1, 3, 7, 50):
        apart = [detector.run(batch[at : at + size]) for at in range(0, len(batch), size)]
        assert np.array_equal(np.concatenate(apart), together)


@pytest.mark.parametrize("name", ["faults", "theft"])
def test_fewer_false_alerts_take_a_higher_threshold(name):
    detector = Detector(name)
    assert (detector.thresholds(2)[1:] > detector.thresholds(20)[1:]).all()


@pytest.mark.parametrize(
    ("name", "detector"), [("faults", "gru"), ("theft", "resnet_dsc_attention")]
)
def test_with_a_networks_output_held_constant_its_alerts_vanish(name, detector, tmp_path):
    path = shutil.copytree(model_folder(name, None), tmp_path / name) / "model.onnx"
    model = onnx.load(path)
    next(node for node in model.graph.node if "outputs" in node.output).output[0] = "real"
    model.graph.initializer.append(numpy_helper.from_array(np.float32(0), "nothing"))
    model.graph.node.append(helper.make_node("Mul", ["real", "nothing"], ["outputs"]))
    onnx.save(model, path)
    readings = Simulation(meters=30, days=130, seed=3, event_share=1.0).frame()
    everyone = {"gru", "resnet_dsc_attention", "validation"}
    assert {alert.detector for alert in Run(readings).alerts} == everyone
    assert {alert.detector for alert in Run(readings, models=tmp_path).alerts} == everyone - {
        detector
    }


def test_a_model_of_another_format_is_refused(tmp_path):
    path = shutil.copytree(model_folder("theft", None), tmp_path / "theft") / "model.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    with pytest.raises(InputError, match="holds format 99 of the theft model"):
        Detector("theft", tmp_path)


def test_a_damaged_network_is_refused(tmp_path):
    folder = shutil.copytree(model_folder("faults", None), tmp_path / "faults")
    (folder / "model.onnx").write_bytes(b"not a network")
    with pytest.raises(InputError, match="holds no usable ONNX network"):
        Detector("faults", tmp_path)


def test_no_real_solar_home_is_suspected_when_its_panels_start(shared):
    assert solar_thefts(shared, {}) == set()


@pytest.mark.parametrize("name", ["swiss/quarter_hourly.parquet", "london/daily.parquet"])
def test_winter_and_christmas_are_not_faults(shared, name):
    assert worst_day(shared, name, {})[0] <= 0.03
