"""Plots and tables of appliances: a home's day, a model's scores, and a federation's rounds."""

from collections import Counter
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from dashboards.terminal import REMEDIES, count_lines
from detectors.nilm.evaluate import Scores, mean_of
from detectors.nilm.grid import kwh
from detectors.tables import aligned
from meterwatch.errors import InputError, SettingsError
from meterwatch.power_messages import APPLIANCES
from meterwatch.readings import Outcome
from meterwatch.text import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7")
_FIGURES = {
    "mae_watts": ("MAE, W", "{:.1f}"),
    "f1": ("F1", "{:.3f}"),
    "energy_error": ("Energy error", "{:.1%}"),
    "state_accuracy": ("On/off accuracy", "{:.3f}"),
    "power_accuracy": ("Power accuracy", "{:.3f}"),
}


def blank_figure(path: Path) -> "Figure":
    """Call it before the work, so that a plot that cannot be made is refused at once."""
    from matplotlib.figure import Figure

    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise SettingsError(f"--plot takes a .png, .svg or .pdf file, not {path.name}")
    return Figure(figsize=(12, 8), dpi=110, layout="constrained")


def draw_day(figure: "Figure", slots: pl.LazyFrame, meter_id: str | None, zone: str) -> None:
    """One home's mains and appliances, on the day on which they used most."""
    from matplotlib.dates import DateFormatter

    if meter_id is None:
        meter_id = slots.select(pl.col("meter_id").min()).collect().item()
    own = slots.filter(pl.col("meter_id") == meter_id).sort("start").collect()
    if own.is_empty():
        raise InputError(f"--meter: there are no readings of {meter_id!r} to plot")
    own = own.with_columns(day=pl.col("start").dt.convert_time_zone(zone).dt.date())
    use = own.group_by("day").agg(used=pl.sum_horizontal(APPLIANCES).sum()).sort("used", "day")
    day = own.filter(pl.col("day") == use["day"][-1]).upsample("start", every=timedelta(seconds=3))
    times = day["start"].to_numpy()
    axes = figure.subplots(1 + len(APPLIANCES), sharex=True, height_ratios=[2, 1, 1, 1, 1, 1])
    for axis, name, colour in zip(axes, ("watts", *APPLIANCES), ("#555", *_COLOURS), strict=True):
        watts = day[name].to_numpy()
        axis.fill_between(times, watts, color=colour, linewidth=0.5)
        title = "Mains" if name == "watts" else name.replace("_", "-").capitalize()
        axis.set_title(f"{title}: {kwh(np.nansum(watts)):.2f} kWh", loc="left", size=10)
        axis.set(ylabel="W", ylim=(0, max(1.05 * np.nanmax(watts), 100)), xmargin=0)
        axis.spines[["top", "right"]].set_visible(False)
    axes[-1].xaxis.set_major_formatter(DateFormatter("%H:%M", ZoneInfo(zone)))  # type: ignore[no-untyped-call]
    title = f"{printable(meter_id)}: estimated appliances on {use['day'][-1]} ({zone})"
    figure.suptitle(title, parse_math=False)


def draw_rounds(figure: "Figure", histories: Mapping[str, Mapping[int, Scores]]) -> None:
    """Each home's figures on its validation time, for the shared model after each round."""
    axes = figure.subplots(2, sharex=True)
    for axis, name in zip(axes, ("state_accuracy", "mae_watts"), strict=True):
        lines = [
            axis.plot(list(history), [mean_of(s, name) for s in history.values()], marker=".")[0]
            for history in histories.values()
        ]
        axis.set(ylabel=_FIGURES[name][0])
        axis.grid(alpha=0.3)
        axis.locator_params("x", integer=True)
    axes[-1].set(xlabel="Round")
    legend = figure.legend(lines, list(map(printable, histories)), loc="outside right upper")
    for text in legend.get_texts():
        text.set_parse_math(False)
    figure.suptitle("The shared model in each home, by round")


def _cell(value: float | None, figure: str) -> str:
    return "-" if value is None else _FIGURES[figure][1].format(value)


def score_tables(name: str, methods: Mapping[str, Scores]) -> str:
    """A table for each figure. Its mean leaves lighting out, as the published ones do."""
    tables = [printable(name)]
    for figure, (title, _) in _FIGURES.items():
        rows = [[title, *APPLIANCES[:-1], "mean", APPLIANCES[-1]]]
        for method, scores in methods.items():
            values = [getattr(scores.get(appliance), figure, None) for appliance in APPLIANCES]
            values.insert(-1, mean_of(scores, figure, lighting=False))
            rows.append([method, *(_cell(value, figure) for value in values)])
        tables.append(aligned(rows))
    return "\n\n".join(tables)


def home_tables(homes: Mapping[str, Mapping[str, Scores]]) -> str:
    """Each home's means over its labelled appliances, for each kind of training."""
    order = ("pre-trained", "trained", "local-only", "federated", "personalised", "centralised")
    kinds = [kind for kind in order if any(kind in found for found in homes.values())]
    tables = []
    for figure in ("mae_watts", "f1", "state_accuracy"):
        rows = [
            [printable(name), *(_cell(mean_of(found.get(k, {}), figure), figure) for k in kinds)]
            for name, found in homes.items()
        ]
        tables.append(aligned([[_FIGURES[figure][0], *kinds], *rows]))
    return "\n\n".join(tables)


def energy_table(slots: pl.LazyFrame, most: int = 20) -> str:
    """The kWh of the first few homes."""
    energy = pl.col("watts", *APPLIANCES).cast(pl.Float64).sum() * kwh(1)
    homes = slots.group_by("meter_id").agg(energy).sort("meter_id").collect(engine="streaming")
    rows = [[printable(name), *(f"{v:.2f}" for v in used)] for name, *used in homes[:most].rows()]
    more = f"\nand {len(homes) - most:,} more homes" if len(homes) > most else ""
    return aligned([["kWh", "mains", *APPLIANCES], *rows]) + more


def outcome_lines(counts: Counter[Outcome]) -> list[str]:
    return [
        line.replace(REMEDIES[Outcome.BAD_INTERVAL], "not 1 to 10 seconds apart")
        for line in count_lines(counts)
    ]
