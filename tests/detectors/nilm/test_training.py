import numpy as np
import polars as pl
import pytest
import torch

from detectors.nilm import train as training
from detectors.nilm.gan import Game, Networks, examples
from detectors.nilm.homes import Home, gridded_homes
from detectors.nilm.mixtures.mixer import Mixer
from detectors.nilm.mixtures.shapes import remade
from detectors.nilm.mixtures.traces import take_apart
from detectors.nilm.train import Recipe, train
from detectors.training.muon import Muon
from meterwatch.errors import InputError
from producers.simulator import Simulation


@pytest.fixture(scope="module")
def frame():
    return Simulation(1, 5).power_frame(range(1), range(5))


@pytest.fixture(scope="module")
def home(frame):
    return gridded_homes([frame], 1e6)[0]


def test_the_parts_share_the_time_6_2_2(home):
    known = np.array([~np.isnan(home.part(p).mains) for p in ("training", "validation", "test")])
    assert known.mean(1).tolist() == [0.6, 0.2, 0.2]
    assert (known.sum(0) == 1).all()


def test_a_stray_date_costs_no_memory(frame):
    stray = frame[:1].with_columns(pl.col("start").dt.offset_by("-30y"))
    (home,) = gridded_homes([stray, frame[:1200]], 1e6)
    assert (len(home.mains), np.isfinite(home.mains).sum()) == (6000, 1201)


def test_a_home_without_labels_is_refused(frame):
    with pytest.raises(InputError, match="no appliance readings beside its mains"):
        gridded_homes([frame.select("meter_id", "start", "watts")], 1e6)


def test_a_late_sub_meter_and_apparent_power_leave_nothing_in_the_rest():
    labels = np.full((5, 12_000), np.nan, np.float32)
    fridge = (100 * (np.arange(12_000) % 1200 // 400 == 1)).astype(np.float32)
    labels[0] = np.roll(fridge, 3)
    traces = take_apart(Home("A", 1.4 * fridge + 50, labels))
    assert np.array_equal(traces.labels[0], fridge)
    np.testing.assert_allclose(traces.rest, 50, atol=0.01)


def test_other_loads_are_cut_from_the_rest_only_where_no_appliance_can_hide():
    mains, labels = np.full(12_000, 200, np.float32), np.zeros((5, 12_000), np.float32)
    mains[5000:5060] += 2000
    (kettle,) = take_apart(Home("A", mains, labels)).others
    assert kettle.tolist() == [0] * 20 + [2000] * 60 + [0] * 20
    labels[2] = np.nan
    assert take_apart(Home("A", mains, labels)).others == []


@pytest.mark.parametrize("seed", range(5))
def test_a_remade_run_keeps_its_phases_in_order_and_its_heater(seed):
    run = np.repeat([400.0, 1400, 0, 400], 200)
    other = remade(np.random.default_rng(seed), run)
    pump, heating, pause, again = other[np.flatnonzero(np.diff(other, prepend=0))]
    assert (heating - pump, pause, again) == (pytest.approx(1000), 0, pump)
    assert pump != 400
    assert len(other) != len(run)


def test_windows_of_the_rest_favour_the_minutes_in_which_it_switches():
    mains, labels = np.full(12_000, 200, np.float32), np.zeros((5, 12_000), np.float32)
    mains[5000:5060] += 2000
    assert take_apart(Home("A", mains, labels)).busy.tolist() == [5000, 5060]


@pytest.mark.parametrize("shape", [(8, 24, 1, 1), (24, 2, 1, 4)])
def test_muon_steps_about_as_far_along_a_weak_gradient_as_a_strong_one(shape):
    kernel = torch.nn.Parameter(torch.zeros(shape))
    directions = torch.eye(shape[0], kernel[0].numel())
    kernel.grad = (directions * torch.logspace(0, -2, shape[0])[:, None]).reshape(shape)
    Muon([kernel], weight_decay=0).step(rate=1)
    moved = -kernel.detach().flatten(1)
    assert torch.equal(moved > 0, directions > 0)
    assert moved.diagonal().max() < 2 * moved.diagonal().min()


def test_mixtures_are_seeded_and_an_absent_label_stays_unknown(home):
    labels = home.labels.copy()
    labels[2] = np.nan
    homes = [Home("A", home.mains, labels)]
    (mains, truth), (again, _) = Mixer(homes, 3).batch(30), Mixer(homes, 3).batch(30)
    assert np.array_equal(mains, again, equal_nan=True)
    assert np.nanmin(mains) >= 0
    assert np.isnan(Mixer(homes, 3, as_metered=1).batch(5)[1][:, 2]).all()
    assert (np.nanmax(truth, (0, 2)) > 50).all()


def test_the_discriminator_takes_three_steps_to_one_and_the_generator_learns(home):
    torch.manual_seed(0)
    game, batch = Game(Networks(), tuning=False), examples(*Mixer([home], 0).batch(3))
    losses = [game.step(*batch, rate=5e-3) for _ in range(15)]
    assert losses[-1] < 0.8 * losses[0]
    optimisers = (game._generating, game._judging)
    assert [int(next(iter(o.state.values()))["step"]) for o in optimisers] == [15, 45]


def test_training_stops_early_and_keeps_the_best_weights(home, monkeypatch):
    seen, losses = [], iter([3, 1, *[2] * 30])

    def scripted(generator, batches):
        seen.append(generator.readout.detach().clone())
        return next(losses)

    monkeypatch.setattr(training, "validation_loss", scripted)
    networks = train([home], [home], Recipe(20, batch=2, quiet=True))
    assert len(seen) == 2 + training.PATIENCE
    assert torch.equal(networks.generator.readout, seen[1])
