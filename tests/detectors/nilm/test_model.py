import shutil

import numpy as np
import pytest
import torch
from scipy.ndimage import grey_opening

from benchmarks.appliances import pooled_scores
from benchmarks.british import british_home
from detectors.nilm import folders
from detectors.nilm.grid import DECODED, WINDOW
from detectors.nilm.homes import gridded_homes
from detectors.nilm.mixtures.mixer import Mixer
from detectors.nilm.model import Disaggregator
from detectors.nilm.network import Generator
from detectors.nilm.runs import DISHWASHER, FRIDGE, MICROWAVE, WASHER_DRYER
from detectors.nilm.scores import score
from detectors.nilm.tensor import window_tensors
from detectors.runtime import model_folder
from meterwatch.errors import InputError
from producers.simulator import Simulation

SHIPPED = model_folder("nilm", None)


def test_onnx_serves_what_torch_trained():
    tensors = window_tensors(Mixer([], seed=1).batch(4)[0])
    in_torch = folders.in_torch(folders.load(SHIPPED).generator).network(tensors)
    served = Disaggregator.load(SHIPPED).network(tensors)
    np.testing.assert_allclose(served[:, :5], in_torch[:, :5], atol=2e-3)
    np.testing.assert_allclose(served[:, 5:], in_torch[:, 5:], atol=0.1)


def test_the_generator_is_light():
    sizes = [sum(p.numel() for p in Generator(kind).parameters()) for kind in (True, False)]
    assert sizes == [81_651, 323_123]


def test_the_shipped_model_beats_zero_on_unseen_mixtures():
    mains, labels = Mixer([], seed=987).batch(3000)
    watts = Disaggregator.load(SHIPPED).windows(mains, 300)
    truth, watts = np.hstack(labels[..., -600:-300]), np.hstack(watts)
    found, zero = score(truth, watts), score(truth, 0 * watts)
    assert all(found[name].mae_watts < 0.8 * zero[name].mae_watts for name in list(found)[:4])


def test_the_shipped_model_beats_zero_on_drawn_british_homes_read_every_8_seconds():
    homes = [british_home(seed) for seed in range(8)]
    found, zero = pooled_scores(Disaggregator.load(SHIPPED), homes)
    assert all(found[name].mae_watts < zero[name].mae_watts for name in list(found)[:4])


def test_the_shipped_model_finds_the_simulated_appliances():
    homes = gridded_homes([Simulation(12, 4).power_frame(range(12), range(4))], np.inf)
    found, _ = pooled_scores(Disaggregator.load(SHIPPED), homes)
    assert all(found[name].f1 > 0.7 for name in list(found)[:4])


@pytest.mark.parametrize(("best", "plain", "on"), [(0.97, 0.3, True), (0.55, 0.55, False)])
def test_laundry_is_served_whole_or_not_at_all(best, plain, on):
    class Scripted(torch.nn.Module):
        def forward(self, tensors, steps):
            chances = torch.full((1, 5, steps), plain)
            chances[..., -800:-550] = best
            return chances.logit(), torch.full_like(chances, 0.25)

    mains = np.full((1, WINDOW), 5000, np.float32)
    watts = folders.in_torch(Scripted()).windows(mains, 300)[0]
    assert set(watts[WASHER_DRYER]) == {250 * on}
    assert set(watts[[FRIDGE, DISHWASHER, MICROWAVE]].ravel()) == {250 * (plain > 0.5)}


@pytest.mark.parametrize("between", [1000, 1500, np.nan], ids=["flat", "switch", "gap"])
def test_a_programme_pauses_only_where_the_mains_may_have_switched(between):
    outputs = np.full((1, 10, DECODED // 2), 200, np.float32)
    outputs[0, :5], outputs[0, :5, 350:360] = 2, -2
    mains = np.full((1, WINDOW), 1000, np.float32)
    mains[0, [-502, -501, -480, -479]] = between
    watts = Disaggregator(lambda tensors: outputs, "").windows(mains, 300)[0]
    assert set(watts[[DISHWASHER, WASHER_DRYER], 100:120].ravel()) == {200 * (between == 1000)}
    assert set(watts[[FRIDGE, MICROWAVE], 100:120].ravel()) == {0}
    assert set(watts[:4, :98].ravel()) == set(watts[:4, 122:].ravel()) == {200}


def test_estimates_are_cut_to_the_mains_with_lighting_last():
    outputs = np.full((1, 10, DECODED // 2), 60, np.float32)
    outputs[0, 5:] = np.array([[100], [200], [1000], [50], [60]])
    mains = np.full((1, WINDOW), 400.05, np.float32)
    mains[0, -599], mains[0, -598] = np.nan, 5000
    watts = Disaggregator(lambda tensors: outputs, "").windows(mains, 300)[0].T
    assert watts[0].tolist() == [100, 200, 50, 50, 0]
    assert np.isnan(watts[1]).all()
    assert watts[2].tolist() == [100, 200, 1000, 50, 60]


def test_heights_are_the_mains_less_its_morphological_openings():
    level = np.repeat(np.random.default_rng(0).integers(0, 3000, 480), 5).astype(np.float32)
    (tensor,) = window_tensors(np.repeat(level, 2)[None])
    for scale, width in enumerate((8, 32, 128, 512)):
        opened = grey_opening(np.pad(level, width), width)[width:-width]
        np.testing.assert_allclose(tensor[scale] ** 2 * 1000, level - opened, atol=0.01)


def test_a_gap_is_masked_and_shows_no_step():
    mains = np.full((1, WINDOW), 300, np.float32)
    mains[0, :100] = mains[0, 2000:2400] = np.nan
    (tensor,) = window_tensors(mains)
    assert (tensor[15].sum(), np.abs(tensor[:14]).max()) == (250, 0)


@pytest.mark.parametrize(
    ("file", "content", "load", "cause"),
    [
        ("model.json", '{"format": 2, "model": "nilm"}', Disaggregator.load, "holds format 2"),
        ("model.json", "", folders.load, "cannot read the nilm model"),
        ("model.onnx", "text", Disaggregator.load, "no usable ONNX network"),
        ("weights.npz", "text", folders.load, "cannot read the nilm weights"),
    ],
)
def test_an_unusable_folder_is_refused(tmp_path, file, content, load, cause):
    shutil.copytree(SHIPPED, tmp_path / "nilm")
    (tmp_path / "nilm" / file).write_text(content)
    with pytest.raises(InputError, match=cause):
        load(tmp_path / "nilm")
