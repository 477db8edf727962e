"""The public homes behind the shipped weights. London's test homes are never read."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

from detectors.days import HALF_HOURLY, SLOTS
from detectors.training.homes import Grid, Home, homes_from
from meterwatch.settings.detection import DetectionSettings

Populations = dict[str, list[Home]]


def public_homes(data: Path) -> Populations:
    """The homes with real intervals, by population. `data` has london, swiss and solar folders."""
    solar = pl.read_parquet(data / "solar/hourly.parquet")
    net = pl.col("load_kwh") - pl.col("solar_kwh")
    return {
        "london": _homes(_london(data, "half_hourly"), 30),
        "london_hourly": _homes(_london(data, "hourly"), 60),
        "swiss": _homes(pl.read_parquet(data / "swiss/quarter_hourly.parquet"), 15),
        "california": _homes(solar.with_columns(kwh="load_kwh"), 60),
        "california_solar": _homes(
            solar.with_columns(kwh=net.clip(0), export_kwh=(-net).clip(0)), 60
        ),
    }


def london_days(data: Path) -> dict[str, pl.DataFrame]:
    """Each daily meter's whole days, with the statistics of their half hours."""
    days = _london(data, "daily").filter(half_hours=SLOTS).sort("meter_id", "start")
    return {str(key[0]): rows for key, rows in days.partition_by("meter_id", as_dict=True).items()}


def reshaped(days: pl.DataFrame, donors: list[Home], rng: Generator) -> Home:
    """A half-hourly home that has a daily meter's real minimum, median, maximum and total.

    Each day borrows the most alike day of one similar donor, and bends it to those figures. This
    gives training a thousand homes' real holidays, moves and new appliances.
    """
    figures = days.select("min_kwh", "median_kwh", "max_kwh", pl.col("kwh") / SLOTS, "std_kwh")
    wanted = np.log(1000 * figures.to_numpy().astype(np.float32) + _OFFSET)
    tried = [donors[at].wh for at in rng.permutation(len(donors))[:6]]
    tried = [wh[wh.min(1) >= 0] for wh in tried]
    misfits = [_distances(wanted[:: len(wanted) // 24 + 1], wh).min(1).mean() for wh in tried]
    donor = tried[int(np.argmin(misfits))]
    distances = _distances(wanted, donor)
    logs = np.log(donor[(distances * rng.uniform(1, 2, distances.shape)).argmin(1)] + _OFFSET)

    low, middle, high = np.quantile(logs, [0, 0.5, 1], axis=1, keepdims=True)
    below = np.clip((middle - logs) / (middle - low + 1e-6), 0, 1)
    above = np.clip((logs - middle) / (high - middle + 1e-6), 0, 1)
    least, median, most, mean, _ = wanted.T[:, :, None]
    bend = np.zeros_like(mean)
    for step in 0.8 * 0.5 ** np.arange(8):
        bent = np.exp(median - below * (median - least) + above ** np.exp(bend) * (most - median))
        bend += step * np.sign(np.log(bent.mean(1, keepdims=True)) - mean)

    numbers = days["start"].dt.epoch("d").to_numpy()
    wh = np.full((numbers[-1] - numbers[0] + 1, SLOTS), np.nan, np.float32)
    wh[numbers - numbers[0]] = np.maximum(np.rint(bent - _OFFSET), 0)
    return replace(_BLANK, meter_id=days["meter_id"][0], first_day=int(numbers[0]), wh=wh)


_OFFSET = np.float32(4)
_BLANK = Home("", 0, np.zeros((0, SLOTS), np.float32), None, HALF_HOURLY)


def _distances(wanted: Grid, wh: Grid) -> NDArray[np.float32]:
    """wanted days x donor days: how unlike their shapes are, whatever their size."""
    figures = [wh.min(1), np.median(wh, 1), wh.max(1), wh.mean(1), wh.std(1)]
    ours, theirs = wanted, np.log(np.stack(figures, 1) + _OFFSET)
    ours, theirs = ours - ours.mean(1, keepdims=True), theirs - theirs.mean(1, keepdims=True)
    squares = (ours**2).sum(1)[:, None] + (theirs**2).sum(1) - 2 * ours @ theirs.T
    return np.asarray(np.maximum(squares, 0), np.float32)


def _london(data: Path, name: str) -> pl.DataFrame:
    households = pl.read_csv(data / "london/households.csv").filter(split="train")
    return pl.read_parquet(data / f"london/{name}.parquet").join(households, "meter_id", "semi")


def _homes(rows: pl.DataFrame, minutes: int) -> list[Home]:
    exported = pl.col("export_kwh") if "export_kwh" in rows.columns else pl.lit(0.0)
    frame = rows.with_columns(minutes=minutes, estimated=False, export_kwh=exported)
    return homes_from([frame], DetectionSettings())
