"""The papers' figures, as PNG files."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from sklearn.metrics import confusion_matrix, precision_recall_curve, roc_curve

from detectors.customers.samples import Customers
from detectors.customers.tensor import whole_kwh
from detectors.days import SLOTS
from detectors.faults.samples import Days
from detectors.faults.tensor import BELOW_MEAN, CHANNELS, FAULT_KINDS
from detectors.tables import Rows
from meterwatch.messages import KINDS

DAY_CLASSES = "normal", *KINDS[:FAULT_KINDS]


def _figure(rows: int, columns: int, width: float, height: float) -> tuple[Figure, Any]:
    figure = Figure((width, height), dpi=110, layout="constrained")
    return figure, figure.subplots(rows, columns)


def write_metrics(rows: Rows, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    pl.DataFrame(rows).write_csv(out / "metrics.csv", float_precision=4)


def plot_confusion(
    classes: NDArray[np.int64], guesses: NDArray[np.int64], names: Sequence[str], path: Path
) -> None:
    counts = confusion_matrix(classes, guesses, labels=range(len(names)))
    shares = counts / np.maximum(counts.sum(1, keepdims=True), 1)
    figure, axes = _figure(1, 1, 4 + len(names) / 2, 3 + len(names) / 2)
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (true, guess), count in np.ndenumerate(counts):
        colour = "white" if shares[true, guess] > 0.5 else "black"
        axes.text(guess, true, f"{count:,}", ha="center", va="center", color=colour)
    axes.set_xticks(range(len(names)), names, rotation=30, ha="right", parse_math=False)
    axes.set_yticks(range(len(names)), names, parse_math=False)
    axes.set(xlabel="Predicted", ylabel="True")
    figure.savefig(path)


def plot_fault_days(days: Days, path: Path) -> None:
    figure, panels = _figure(2, 3, 11, 5.5)
    ratios = np.exp(days.tensors[:, BELOW_MEAN : SLOTS * CHANNELS : CHANNELS])
    for label, (name, axes) in enumerate(zip(DAY_CLASSES, panels.flat, strict=True)):
        axes.axhline(1, color="grey", linewidth=0.6)
        axes.semilogy(np.arange(SLOTS) / 2, ratios[days.classes == label][:3].T, linewidth=1)
        axes.set(title=name, ylim=(0.015, 70), xlim=(0, 24), xticks=range(0, 25, 6))
    figure.supxlabel("Hour of the day")
    figure.supylabel("Use over the meter's usual")
    figure.savefig(path)


def plot_ratios(rows: Rows, path: Path) -> None:
    figure, panels = _figure(1, 4, 13, 4)
    methods = pl.DataFrame(rows).partition_by("classifier", "oversampling", as_dict=True)
    for axes, metric in zip(panels, ("accuracy", "precision", "recall", "F1"), strict=True):
        for (name, how), own in methods.items():
            axes.plot(own["ratio"].to_list(), own[metric], "o-", label=f"{name}, {how}")
        axes.set(title=metric, xlabel="Generated to real")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    figure.savefig(path)


def plot_curves(
    thief: NDArray[np.int64], scores: Mapping[str, NDArray[np.float64]], path: Path
) -> None:
    figure, (left, right) = _figure(1, 2, 11, 4.8)
    for name, own in scores.items():
        left.plot(*roc_curve(thief, own)[:2], label=name, linewidth=1.2)
        precision, recall, _ = precision_recall_curve(thief, own)
        right.plot(recall[:-1], precision[:-1], linewidth=1.2)
    left.plot([0, 1], [0, 1], ":", color="grey", label="chance")
    right.axhline(thief.mean(), linestyle=":", color="grey")
    left.set(title="ROC", xlabel="Share of honest customers flagged", ylabel="Share of thieves")
    right.set(title="Precision and recall", xlabel="Recall", ylabel="Precision", ylim=(0, 1))
    left.legend(loc="lower right")
    figure.savefig(path)


def plot_customers(customers: Customers, path: Path) -> None:
    """The trend, the weekly season and the Gramian angular field of each class's mean days."""
    figure, panels = _figure(2, 2, 10, 8)
    for label, name in enumerate(("honest", "thieves")):
        kwh = np.ma.masked_invalid(whole_kwh(customers.days[customers.thief == label]))
        # A few factories would otherwise be the whole mean.
        mean = np.ma.exp(np.ma.log(kwh + 1).mean(0)) - 1
        days = mean.filled(mean.mean())
        trend = np.pad(sliding_window_view(days, 7).mean(1), 3, mode="edge")
        panels[0, 0].plot(np.arange(1, len(days) + 1), trend, label=name)
        panels[0, 1].plot(range(1, 8), (days - trend).reshape(-1, 7).mean(0), "o-")
        angles = np.arccos(np.clip(2 * (days - days.min()) / (np.ptp(days) or 1) - 1, -1, 1))
        field = panels[1, label].imshow(np.cos(angles + angles[:, None]), vmin=-1, vmax=1)
        panels[1, label].set(title=f"Gramian angular field: {name}", xlabel="Day", ylabel="Day")
    panels[0, 0].set(title="Trend", xlabel="Day of the window", ylabel="kWh a day, geometric mean")
    panels[0, 1].set(title="Weekly season", xlabel="Day of the window's week", ylabel="kWh")
    panels[0, 0].legend()
    figure.colorbar(field, ax=panels[1])
    figure.savefig(path)
