import numpy as np
import pytest

from detectors.hypergraph.descriptors import describe_days, standardise
from detectors.hypergraph.feedback import learn

KIND = np.arange(300) // 100


@pytest.fixture
def figures():
    """Three kinds of meter, far apart."""
    return np.float32(
        np.random.default_rng(0).standard_normal((300, 9)) + 8 * np.eye(3)[KIND].repeat(3, 1)
    )


def test_a_few_finds_raise_their_kind_and_clean_visits_lower_theirs(figures):
    inspected = np.r_[0:5, 100:110]
    after = learn(figures, np.full(300, 0.02), inspected, inspected < 100).probability
    assert after[5:100].min() > 0.03
    assert np.quantile(after[110:200], 0.95) < 0.02
    assert np.median(after[:100]) > 5 * np.median(after[200:])


def test_clearing_unsuspected_neighbours_leaves_an_episode_standing(figures):
    prior = np.where(np.arange(300) == 50, 0.9, 0.005)
    assert learn(figures, prior, np.arange(30), np.zeros(30, bool)).probability[50] > 0.88


def test_many_outcomes_overrule_a_prior_that_points_the_wrong_way(figures):
    inspected = np.arange(0, 300, 3)
    prior = np.where(KIND == 0, 0.001, 0.05)
    after = learn(figures, prior, inspected, KIND[inspected] == 0).probability
    assert after[:100].min() > after[100:].max()


@pytest.mark.parametrize("count", [1, 2, 3, 40])
def test_meters_that_are_all_the_same_get_finite_probabilities(count):
    same = np.zeros((count, 4), np.float32)
    after = learn(same, np.full(count, 0.01), np.array([0]), np.array([True])).probability
    assert ((after >= 0.0099) & (after < 1)).all()


def test_descriptors_do_not_depend_on_padding_or_on_other_customers():
    kwh = np.float32(np.random.default_rng(0).gamma(4, 2, (5, 30)))
    kwh[1], kwh[2, 4:9] = 0, np.nan
    padded = np.pad(kwh, ((0, 0), (20, 0)), constant_values=np.nan)
    np.testing.assert_allclose(describe_days(padded)[1:3], describe_days(kwh[1:3]), atol=1e-4)


def test_ranks_become_normal_scores_and_an_unknown_is_the_middle():
    points = standardise(np.float32([[1, np.nan], [np.nan, np.nan], [1000, np.nan]]))
    np.testing.assert_allclose(points, [[-0.6745, 0], [0, 0], [0.6745, 0]], atol=1e-4)


def test_a_theft_that_shows_only_between_two_figures_is_learnt_from_six_finds():
    rng, thief = np.random.default_rng(0), np.arange(600) < 48
    figures = np.float32(rng.standard_normal((600, 30)))
    figures[:, 1:10] = figures[:, :1] + 0.2 * figures[:, 1:10]
    figures[thief, 1] -= 1.2
    inspected = np.r_[0:6, 100:120]
    after = learn(figures, np.full(600, 0.01), inspected, thief[inspected]).probability
    unvisited = np.delete(np.arange(600), inspected)
    assert thief[unvisited[np.argsort(-after[unvisited])[:20]]].mean() >= 0.8


def test_mended_thefts_do_not_discredit_the_detectors(figures):
    prior, inspected = np.where(KIND == 0, 0.001, 0.01), np.arange(20)
    prior[250] = 0.08
    found = np.ones(20, bool)
    unmended, mended = (learn(figures, prior, inspected, found, e) for e in (False, found))
    assert unmended.probability[250] == pytest.approx(0.01, abs=0.002)
    assert mended.probability[250] == pytest.approx(0.08, abs=0.002)


@pytest.mark.parametrize("seed", range(10))
def test_clean_visits_lower_every_meter_of_a_kind_that_stands_apart(seed):
    # Ranks close the gaps between kinds, so it takes six figures each to keep their edges apart.
    noise = np.random.default_rng(seed).standard_normal((300, 18))
    figures, inspected = np.float32(noise + 8 * np.eye(3)[KIND].repeat(6, 1)), np.r_[0:5, 100:110]
    after = learn(figures, np.full(300, 0.02), inspected, inspected < 100).probability
    assert after[110:200].max() < 0.02 < after[5:100].min()
