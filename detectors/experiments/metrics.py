"""The papers' measures."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics


def ranking_metrics(labels: NDArray[Any], scores: NDArray[np.floating]) -> dict[str, float]:
    """labels: 1 for a thief. MAP@K divides by the hits, so it means little without precision@K."""
    # Files often list their thieves first, so ties must not keep the given order.
    shuffled = np.random.default_rng(0).permutation(len(labels))
    ranked = labels[shuffled][np.argsort(-scores[shuffled], kind="stable")].astype(np.bool_)
    return {
        "AUC": float(metrics.roc_auc_score(labels, scores)),
        "MAP@100": _mean_average_precision(ranked[:100]),
        "MAP@200": _mean_average_precision(ranked[:200]),
        "PR-AUC": float(metrics.average_precision_score(labels, scores)),
        "precision@100": float(ranked[:100].mean()),
    }


def _mean_average_precision(hits: NDArray[np.bool_]) -> float:
    precisions = hits.cumsum() / np.arange(1, len(hits) + 1)
    return float(precisions[hits].mean()) if hits.any() else 0.0


def class_metrics(classes: NDArray[np.integer], guesses: NDArray[np.integer]) -> dict[str, float]:
    """Macro averages over the true classes. Macro recall is balanced accuracy."""
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        classes, guesses, labels=np.unique(classes), average="macro", zero_division=0
    )
    accuracy = float((classes == guesses).mean())
    return {"accuracy": accuracy, "precision": precision, "recall": recall, "F1": f1}
