from datetime import date
from functools import cache

import numpy as np
import pytest
import torch

from detectors.days import HOURLY, YEAR
from detectors.faults.train import borderline_samples, draw_days, fit_faults, save_faults
from detectors.runtime import Detector
from detectors.theft.injection import THEFTS, steal
from detectors.theft.network import QuantileTransform
from detectors.theft.train import draw_samples, fit_theft, save_theft
from detectors.training.fitting import predict
from detectors.training.homes import homes_from, observe, split
from detectors.training.lives import another_life
from meterwatch.errors import InputError
from meterwatch.settings.detection import DetectionSettings
from meterwatch.times import day_number
from producers.simulator import Simulation
from tests.streams.engine.driving import Run, home, series


@cache
def homes():
    return homes_from([Simulation(meters=12, days=200, event_share=0).frame()], DetectionSettings())


@pytest.mark.parametrize("minutes", [15, 30, 60, 1440])
def test_training_sees_the_summaries_that_the_engine_keeps(minutes):
    quarters = np.repeat(home(20), 2, axis=1)
    kwh = quarters.reshape(-1, minutes // 15).sum(1).round(3)
    kwh[5] = np.nan
    readings = series(kwh, minutes=minutes)
    (grid,) = homes_from([readings], DetectionSettings())
    kept = Run(readings).fleet.meters.records["summaries"][0]
    days = day_number(date(2024, 1, 1)) + np.arange(20)
    summaries, _ = observe(grid.wh, None, grid.resolution)
    assert np.abs(summaries.astype(int) - kept[days % YEAR]).max() <= (minutes == 1440)


def test_no_customer_is_on_both_sides_of_a_split():
    fitted, held = split(homes() * 2, 0.25, seed=1)
    assert (len(fitted), len(held)) == (18, 6)
    assert not {h.meter_id for h in fitted} & {h.meter_id for h in held}


def test_other_lives_leave_the_home_as_it_was():
    original = homes()[0].coarsened(HOURLY)
    before = original.wh.copy()
    for seed in range(40):
        assert not (another_life(original, np.random.default_rng(seed)).wh < 0).any()
    assert np.array_equal(original.wh, before)


@pytest.mark.parametrize("family", THEFTS)
def test_every_theft_hides_energy_and_keeps_gaps(family):
    used = homes()[0].wh[:40].copy()
    used[3, 7] = np.nan
    for seed in range(10):
        metered = steal(used, family, np.random.default_rng(seed))
        assert 0 <= np.nansum(metered) < np.nansum(used)
        assert np.isnan(metered[3, 7])


def test_borderline_smote_makes_faulty_samples_only():
    days = draw_days(homes(), 300, np.random.default_rng(0))
    made, classes = borderline_samples(days.tensors, days.classes, 1.0, seed=0)
    assert len(made) > 100
    assert classes.min() > 0


def test_the_quantile_transform_leaves_gaps_out_of_its_fit():
    transform = QuantileTransform(torch.tensor([0]))
    transform.fit(np.array([[0]] * 50 + [[10], [20], [30]], np.uint8))
    gap, low, middle, high = transform(torch.tensor([[0], [10], [20], [30]])).flatten().tolist()
    assert (gap, middle, low) == (0, 0, pytest.approx(-high))
    assert high > 0.5


def test_a_trained_fault_model_is_the_same_in_torch_and_onnx(tmp_path):
    network = fit_faults(homes()[:8], epochs=3, seed=0, faults=2500)
    save_faults(network, homes()[8:], 0, tmp_path)
    days = draw_days(homes()[8:], 200, np.random.default_rng(1))
    logits = Detector("faults", tmp_path).run(days.tensors)
    np.testing.assert_allclose(logits, predict(network, days.tensors), atol=1e-3)
    assert (logits.argmax(1) == days.classes)[days.classes > 0].mean() > 0.3


def test_a_trained_theft_model_is_the_same_in_torch_and_onnx(tmp_path):
    network = fit_theft(homes()[:8], epochs=2, seed=0, thefts=1500)
    save_theft(network, homes()[8:], 0, tmp_path)
    tensors, _, onset = draw_samples(homes()[8:], 200, np.random.default_rng(1))
    outputs = Detector("theft", tmp_path).run(tensors)
    np.testing.assert_allclose(outputs, predict(network, tensors), atol=1e-3)
    assert np.median(outputs[onset >= 0, 0]) > np.quantile(outputs[onset < 0, 0], 0.8)


def test_histories_that_are_too_short_are_refused():
    short = homes_from([series(home(10))], DetectionSettings())
    with pytest.raises(InputError, match="more than 42 days"):
        draw_samples(short, 10, np.random.default_rng(0))
