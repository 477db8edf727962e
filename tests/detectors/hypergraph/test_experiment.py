import numpy as np
import polars as pl
import pytest

from detectors.hypergraph.evaluate import compare, reveal
from meterwatch.errors import InputError
from tests.detectors.commanding import meterwatch, sgcc_file

METHODS = ["L0 hypergraph", "kNN hypergraph", "Gaussian graph", "Laplacian eigenmap"]


def test_every_method_finds_plain_thefts_at_each_share_and_gamma(tmp_path):
    readings = sgcc_file(tmp_path / "data.csv", 240, 0)
    flags = "--shares", "0.1,0.2", "--gammas", "0.4,0.8", "--repeats", 2, "--out", tmp_path / "out"
    printed = meterwatch("evaluate", "hypergraph", readings, *flags).stdout
    results = pl.read_csv(tmp_path / "out/hypergraph.csv")
    assert results["method"].to_list() == [*METHODS, *METHODS, METHODS[0]]
    assert results["labelled", "gamma"].row(-1) == (0.1, 0.4)
    assert results["auc"].min() > 0.95
    assert len(printed.splitlines()) == 10
    assert (tmp_path / "out/hypergraph.png").read_bytes().startswith(b"\x89PNG")


def test_labels_that_mean_nothing_score_as_chance():
    rng = np.random.default_rng(0)
    kwh, thief = np.float32(rng.gamma(4, 2, (600, 26))), rng.random(600) < 0.3
    for series in (False, True):
        results = compare(kwh, thief, [0.3], [], repeats=3, series=series)
        assert results["auc"].to_list() == pytest.approx([0.5] * 4, abs=0.08)
        behind = results["auc"][0] - results["auc"]
        assert results["auc_behind"].to_list() == pytest.approx(behind.to_list(), abs=2e-4)
        assert (results["behind_se"] > 0).to_list() == [False, True, True, True]


def test_a_share_of_each_class_is_shown_but_never_none_of_it():
    thief = np.arange(1000) < 10
    shown = reveal(thief, 0.02, 0)
    assert ((shown & thief).sum(), (shown & ~thief).sum()) == (1, 20)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ("meter_id,outcome\nC0-0000,theft\nC0-0001,no access\nC0-0002,clean", "has 1 and 1"),
        ("meter_id,flag\nC0-0000,maybe", "line 2: flag is 'maybe'"),
        ("meter_id,note\nC0-0000,1", "needs a column named flag"),
    ],
)
def test_unusable_labels_are_refused_with_the_cause(tmp_path, labels, message):
    (tmp_path / "labels.csv").write_text(labels)
    readings = sgcc_file(tmp_path / "data.csv", 20, 0)
    with pytest.raises(InputError, match=message):
        meterwatch("evaluate", "hypergraph", readings, "--labels", tmp_path / "labels.csv")
