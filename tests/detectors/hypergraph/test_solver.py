"""The sparse solver against its formulas, written out on dense matrices."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from detectors.hypergraph import neighbours as searching
from detectors.hypergraph import representation as admm
from detectors.hypergraph.graph import hyperedges, l0_hypergraph, propagate, square, theft_scores
from detectors.hypergraph.neighbours import nearest


def cloud(count, features, seed=0):
    return np.random.default_rng(seed).standard_normal((count, features), np.float32)


def dense_admm(x):
    """x: features x customers. Every other customer is in each dictionary."""
    x = x.astype(np.float64) / np.linalg.norm(x, axis=0)
    count, mu = x.shape[1], admm.FIRST_PENALTY
    inverse = np.linalg.inv(x.T @ x + np.eye(count))
    j, y2 = np.zeros((2, count, count))
    e, y1 = np.zeros((2, *x.shape))
    for _ in range(admm.MOST_STEPS):
        z = np.where(j - y2 / mu > np.sqrt(2 / mu), j - y2 / mu, 0)
        j = inverse @ (x.T @ (x - e + y1 / mu) + z + y2 / mu)
        j -= inverse * (np.diag(j) / np.diag(inverse))  # holds the diagonal at zero
        wanted = x - x @ j + y1 / mu
        e = wanted * np.maximum(1 - admm.ERROR_WEIGHT / mu / np.linalg.norm(wanted, axis=0), 0)
        y1, y2 = y1 + mu * (x - x @ j - e), y2 + mu * (z - j)
        mu *= admm.PENALTY_GROWTH
    return z


def dense_theta(z):
    h = (np.abs(z) > np.abs(z).mean(0)) | np.eye(len(z), dtype=bool)
    a = (np.abs(z) + np.abs(z.T)) / 2
    w = np.array([np.triu(a[np.ix_(edge, edge)], 1).sum() for edge in h.T])
    by_vertex = np.diag((h @ w) ** -0.5)
    return by_vertex @ h @ np.diag(w / h.sum(0)) @ h.T @ by_vertex


@pytest.mark.parametrize("features", [6, 40])
def test_with_everyone_as_neighbours_the_coefficients_are_the_dense_solvers(features, monkeypatch):
    monkeypatch.setattr(admm, "TOLERANCE", 0)
    points = cloud(24, 4) @ cloud(4, features, 1) + 0.05 * cloud(24, features, 2)
    rows, _ = nearest(points, 23)
    ours, theirs = square(rows, admm.represent(points, rows)).toarray().T, dense_admm(points.T)
    assert 0 < np.count_nonzero(theirs) < 24 * 23
    assert np.array_equal(ours != 0, theirs != 0)
    np.testing.assert_allclose(ours, theirs, atol=2e-3)


@pytest.mark.parametrize("gamma", [0.4, 0.8, 0.99])
def test_propagation_is_the_dense_inverse(gamma):
    points = cloud(40, 5)
    rows, _ = nearest(points, 9)
    theta = dense_theta(square(rows, admm.represent(points, rows)).toarray().T)
    seeds = np.eye(40, 3, dtype=np.float32) * np.float32([1, 1, 0])
    expected = np.linalg.solve(np.eye(40) - gamma * theta, seeds)
    np.testing.assert_allclose(
        propagate(l0_hypergraph(points, rows), seeds, gamma), expected, atol=2e-3
    )


def test_a_hyperedge_leaves_out_small_coefficients_and_sums_its_pairs():
    rows = np.array([[1, 2], [0, 2], [0, 1]], np.int32)
    members, weights = hyperedges(rows, np.float32([[0.8, 0.1], [0.4, 0.4], [0, 0]]))
    assert members.toarray().tolist() == [[1, 1, 0], [1, 1, 1], [0, 0, 1]]
    assert weights.tolist() == pytest.approx([0.6, 0.85, 0])


def test_one_label_in_each_subspace_sorts_every_customer():
    bases = cloud(2, 60).reshape(2, 3, 20)
    points = np.concatenate([cloud(30, 3, seed) @ bases[seed] for seed in (0, 1)])
    seeds = np.zeros((60, 2), np.float32)
    seeds[0, 0] = seeds[30, 1] = 1
    scores = theft_scores(l0_hypergraph(points, nearest(points, 59)[0]), seeds)
    assert (scores > 0.5).tolist() == [True] * 30 + [False] * 30


def test_a_corrupted_customer_goes_into_the_error_and_not_into_others_coefficients():
    points = np.hstack([cloud(30, 3), np.zeros((30, 1), np.float32)])
    points[0] = [0, 0, 0, 50]
    rows, _ = nearest(points, 29)
    z = square(rows, admm.represent(points, rows)).toarray()
    assert not z[0].any()
    assert not z[:, 0].any()


@settings(max_examples=25)
@given(st.integers(1, 300), st.integers(1, 12), st.integers(0, 99))
def test_the_nearest_are_those_of_a_full_search(count, wanted, seed):
    points = cloud(count, 3, seed).round()  # many ties
    rows, distances = nearest(points, wanted)
    every = cdist(points, points, "sqeuclidean") + np.diag(np.full(count, np.inf))
    expected = np.sort(every, axis=1)[:, : min(wanted, count - 1)]
    np.testing.assert_allclose(np.sort(distances, axis=1), expected, atol=1e-4)
    assert np.array_equal(np.sort(np.take_along_axis(every, rows, 1), axis=1), expected)
    assert all(len(set(row)) == len(row) for row in rows.tolist())


def test_split_trees_find_nearly_all_of_the_nearest(monkeypatch):
    monkeypatch.setattr(searching, "_LEAF", 256)
    points = cloud(2000, 6)
    exact, found = nearest(points, 10)[0], nearest(points, 10, exact_up_to=0)[0]
    assert np.mean([len(set(a) & set(b)) for a, b in zip(exact, found, strict=True)]) > 9.3
    assert all(len(set(row)) == 10 for row in found.tolist())
