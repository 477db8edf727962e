import numpy as np
import pytest

from detectors.nilm.baselines import Classics
from detectors.nilm.homes import Home
from detectors.nilm.scores import Score, score


def only(kind, steps):
    """Labels for one appliance, from its watts at 6-second steps."""
    labels = np.full((5, 2 * len(steps)), np.nan, np.float32)
    labels[kind] = np.repeat(steps, 2)
    return labels


def test_figures_follow_the_protocol():
    truth = only(0, [500] * 20 + [4] * 60 + [np.nan] * 50 + [0] * 20)
    estimate = only(0, [300] * 10 + [49] * 10 + [100] * 10 + [0] * 50 + [300] * 50 + [0] * 20)
    assert score(truth, estimate) == {"fridge": Score(60, 0.5, 0.5, 0.8, 0.625)}


def test_only_the_truth_is_smoothed():
    washer = only(3, ([2000] * 20 + [0] * 20) * 10 + [0] * 100 + [2000] * 20)
    found = score(washer, washer)["washer_dryer"]
    assert (found.mae_watts, found.f1) == (0, pytest.approx(2 * 200 / (380 + 220)))


def test_an_appliance_that_never_ran_has_no_f1():
    idle = only(2, [0] * 10)
    assert score(idle, idle) == {"microwave": Score(0, None, None, 1, None)}


def test_both_classics_recover_clean_levels_and_only_the_fhmm_rides_out_noise():
    slots = np.arange(24_000)
    labels = np.zeros((5, len(slots)), np.float32)
    labels[0], labels[2] = 100 * (slots % 1200 < 400), 1500 * (slots % 3000 < 40)
    clean = labels.sum(0) + 70
    classics = Classics([Home("A", clean, labels)])
    assert np.array_equal(classics.combinatorial(clean), labels)
    assert np.array_equal(classics.factorial(clean), labels)
    clean[700] += 55
    assert classics.combinatorial(clean)[0, 700] == 100
    assert classics.factorial(clean)[0, 700] == 0
