import math

import numpy as np
import onnxruntime
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from detectors.days import DAILY, HALF_HOURLY
from detectors.export import export_network
from detectors.peers.score import PREVALENCE, basis, compare, log_ratios
from detectors.peers.signs import COUNT, SIZE_SIGNS, USE, Profiles, in_units, profiles
from detectors.peers.train import Trial, fit_peers
from detectors.training.homes import Home, coarsen, observe
from tests.streams.engine.driving import home

DAYS = 60
PEERS = [home(DAYS, seed) * (0.6 + seed / 25) for seed in range(20)]


def profile(kwh, resolution=HALF_HOURLY, export=None):
    summaries, _ = observe(coarsen(1000 * kwh, resolution), export, resolution)
    zero = np.zeros(1, np.int64)
    return profiles(summaries[None], zero, zero, zero + len(kwh) - 1)


def against_peers(kwh, peers=PEERS, **options):
    found = [profile(kwh, **options), *map(profile, peers)]
    return compare(Profiles(*map(np.concatenate, zip(*found, strict=True))))


def test_a_capped_meter_stands_out_and_its_basis_says_why():
    compared = against_peers(np.minimum(home(DAYS, 99), 0.15))
    chances = compared.probabilities()
    assert chances[0] > 5 * chances[1:].max()
    assert "its daily peak" in basis(compared, np.array([0]))[0]
    assert compared.peers.tolist() == [20] * 21


def test_a_theft_that_ended_two_weeks_ago_or_a_holiday_shows_nothing():
    ended, holiday = home(DAYS, 99), home(DAYS, 99)
    ended[:-14], holiday[-20:] = np.minimum(ended[:-14], 0.15), 0.07
    for kwh in (ended, holiday):
        assert against_peers(kwh).probabilities()[0] < 2 * PREVALENCE


@settings(max_examples=30)
@given(st.lists(st.floats(-2, 6), min_size=COUNT, max_size=COUNT), st.booleans())
def test_small_size_at_most_triples_the_odds_and_no_sign_lowers_them(strengths, daily):
    average, tiny = np.float32([strengths, strengths])
    average[:SIZE_SIGNS], tiny[:SIZE_SIGNS] = 0, 6
    rows = np.vstack([average, tiny, average + np.eye(COUNT, dtype=np.float32)])
    odds = log_ratios(rows, np.full(len(rows), daily))
    assert odds[1] - odds[0] <= math.log(3) + 1e-5
    assert odds.min() >= odds[0] - 1e-5


def test_a_small_home_is_worth_no_more_than_an_average_one():
    small, average = (against_peers(home(DAYS, 99) * size) for size in (0.25, 1))
    worth = [(each.probabilities() * each.hidden_kwh())[0] for each in (small, average)]
    assert worth[0] < 1.25 * worth[1]


@pytest.mark.parametrize(
    "case",
    [
        {"peers": PEERS[:7]},
        {"resolution": DAILY},
        {"export": np.full((DAYS, 48), 50, np.float32)},
    ],
    ids=["too few peers", "another resolution", "solar panels"],
)
def test_a_meter_with_no_peers_keeps_the_base_rate(case):
    compared = against_peers(np.minimum(home(DAYS), 0.15), **case)
    assert (compared.peers[0], compared.probabilities()[0]) == (0, pytest.approx(PREVALENCE))


def test_fourteen_daily_totals_are_enough_and_thirteen_are_not():
    enough, short = (profile(np.full((days, 48), 0.25), DAILY) for days in (14, 13))
    assert in_units(enough.figures[:, USE], USE) == pytest.approx([12], rel=0.025)
    assert np.isnan(short.figures).all()


def test_a_fitted_network_separates_thefts_and_onnx_serves_it_as_torch_does(tmp_path):
    homes = [Home(str(at), 0, np.float32(1000 * kwh)) for at, kwh in enumerate(PEERS)]
    trial = Trial.of(homes, 2, np.random.default_rng(0))
    network = fit_peers([trial], steps=40)
    strengths = trial.compared(HALF_HOURLY).strengths
    export_network(network, torch.zeros(4, COUNT), tmp_path)
    served = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(
        None, {"tensors": strengths}
    )[0]
    np.testing.assert_allclose(served, network(torch.tensor(strengths)).detach(), atol=1e-4)
    assert np.median(served[trial.lost_kwh > 0, 0]) > served[trial.lost_kwh == 0, 0].max()
