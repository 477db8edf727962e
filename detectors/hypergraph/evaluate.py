"""The paper's experiment: hide most labels, spread the rest, and score what was hidden."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from numpy.typing import NDArray
from sklearn.metrics import normalized_mutual_info_score, roc_auc_score

from detectors.hypergraph.baselines import GaussianGraph, knn_hypergraph
from detectors.hypergraph.descriptors import Days, vertices
from detectors.hypergraph.graph import GAMMA, Values, dictionary_size, l0_hypergraph, theft_scores
from detectors.hypergraph.neighbours import nearest
from detectors.tables import table_text
from meterwatch.errors import InputError
from meterwatch.progress import track

OURS = "L0 hypergraph"
METRICS = ("accuracy", "nmi", "auc")
_FIGURES = (*METRICS, "auc_sd", "auc_behind", "behind_se")
FEWEST_OF_A_CLASS = 5
# The paper varies gamma with this share of labels.
GAMMA_SHARE = 0.1

Method = Callable[[Values], NDArray[np.floating]]


def compare(
    kwh: Days,
    thief: NDArray[np.bool_],
    shares: Sequence[float],
    gammas: Sequence[float],
    repeats: int = 5,
    seed: int = 0,
    series: bool = False,
    neighbours: int | None = None,
) -> pl.DataFrame:
    """One row for each method, share of labels and gamma, with the mean of each metric.

    `auc_behind` is how far a row is below the L0 hypergraph on the same draws, and `behind_se` the
    standard error of that difference.
    """
    if min(thief.sum(), (~thief).sum()) < FEWEST_OF_A_CLASS:
        raise InputError(
            f"the experiment needs {FEWEST_OF_A_CLASS} thieves and {FEWEST_OF_A_CLASS} honest"
            f" customers with readings, and has {thief.sum():,} and {(~thief).sum():,}"
        )
    points = vertices(kwh, series)
    rows, distances = nearest(points, neighbours or dictionary_size(len(points)))
    ours, gaussian = l0_hypergraph(points, rows), GaussianGraph.of(rows, distances)
    methods: list[tuple[str, float | None, Method]] = [
        (OURS, GAMMA, partial(theft_scores, ours)),
        ("kNN hypergraph", GAMMA, partial(theft_scores, knn_hypergraph(rows, distances))),
        ("Gaussian graph", None, gaussian.harmonic_scores),
        ("Laplacian eigenmap", None, gaussian.eigenmap_scores),
    ]
    trials = [(share, *method) for share in shares for method in methods]
    if gammas and GAMMA_SHARE not in shares:
        trials.append((GAMMA_SHARE, *methods[0]))
    trials += [
        (GAMMA_SHARE, OURS, gamma, partial(theft_scores, ours, gamma=gamma))
        for gamma in gammas
        if gamma != GAMMA
    ]
    results: list[dict[str, Any]] = []
    our_aucs: dict[float, NDArray[np.float64]] = {}
    for share, name, gamma, method in track(trials, "Spreading labels", len(trials)):
        draws = [reveal(thief, share, seed + repeat) for repeat in range(repeats)]
        scored = np.array([_metrics(method, thief, shown) for shown in draws])
        aucs = scored[:, -1]
        behind = our_aucs.setdefault(share, aucs) - aucs
        figures = [*scored.mean(0), aucs.std(), behind.mean(), _standard_error(behind)]
        named = dict(zip(_FIGURES, np.round(figures, 4), strict=True))
        results.append({"method": name, "labelled": share, "gamma": gamma, **named})
    return pl.DataFrame(results)


def _standard_error(values: NDArray[np.float64]) -> float:
    return float(values.std() / np.sqrt(len(values) - 1)) if len(values) > 1 else np.nan


def reveal(thief: NDArray[np.bool_], share: float, seed: int) -> NDArray[np.bool_]:
    """That share of each class, but never none of it or all of it."""
    rng, shown = np.random.default_rng(seed), np.zeros(len(thief), np.bool_)
    for members in (np.flatnonzero(thief), np.flatnonzero(~thief)):
        count = np.clip(round(share * len(members)), 1, len(members) - 1)
        shown[rng.permutation(members)[:count]] = True
    return shown


def _metrics(method: Method, thief: NDArray[np.bool_], shown: NDArray[np.bool_]) -> list[float]:
    """As many are called thieves as the shown labels lead one to expect."""
    seeds = np.stack([shown & thief, shown & ~thief], 1).astype(np.float32)
    scores, truth = method(seeds)[~shown], thief[~shown]
    called = np.zeros(len(truth), np.bool_)
    called[np.argsort(-scores, kind="stable")[: round(thief[shown].mean() * len(truth))]] = True
    return [
        float((called == truth).mean()),
        normalized_mutual_info_score(truth, called),
        roc_auc_score(truth, scores),
    ]


def plot(results: pl.DataFrame, path: Path) -> None:
    figure = Figure((13, 3.4), layout="constrained")
    *by_share, by_gamma = figure.subplots(1, 4)
    usual = results.filter(pl.col("gamma").fill_null(GAMMA) == GAMMA).sort("labelled")
    for axes, metric, title in zip(by_share, METRICS, ("Accuracy", "NMI", "AUC"), strict=True):
        for name in results["method"].unique(maintain_order=True):
            rows = usual.filter(method=name)
            axes.plot(100 * rows["labelled"], rows[metric], "o-", label=name)
        axes.set(title=title, xlabel="Customers labelled, %")
    by_share[-1].legend(frameon=False)
    rows = results.filter(method=OURS, labelled=GAMMA_SHARE).sort("gamma")
    by_gamma.plot(rows["gamma"], rows["auc"], "o-")
    by_gamma.set(title=f"AUC with {GAMMA_SHARE:.0%} labelled", xlabel="Gamma")
    figure.savefig(path, dpi=110)


def table(results: pl.DataFrame) -> str:
    headings = "accuracy", "NMI", "AUC", "AUC sd", "behind", "its se"
    rows = [
        {"method": name, "labelled": f"{100 * share:g}%", "gamma": str(gamma or "")}
        | {heading: f"{figure:.4f}" for heading, figure in zip(headings, figures, strict=True)}
        for name, share, gamma, *figures in results.rows()
    ]
    return table_text(rows)
