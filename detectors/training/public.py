"""The public homes behind the shipped weights. London's test homes are never read."""

from pathlib import Path

import numpy as np
import polars as pl
from numpy.random import Generator
from numpy.typing import NDArray

from detectors.days import SLOTS
from detectors.training.homes import Grid, Home, homes_from, split
from meterwatch.settings.detection import DetectionSettings

Populations = dict[str, list[Home]]


_HELD_OUT = 0.22
_OFFSET = np.float32(4)


def public_homes(data: Path, seed: int) -> tuple[Populations, Populations]:
    """The homes to fit on and those held out, by population. A home is on one side in all files."""
    rng = np.random.default_rng(seed)
    fitted, held = {}, {}
    for name, homes in _recorded(data).items():
        fitted[name], held[name] = split(homes, _HELD_OUT, seed)
    is_held = {home.meter_id: False for home in fitted["london_hourly"]}
    is_held |= {home.meter_id: True for home in held["london_hourly"]}
    recorded = {home.meter_id for home in fitted["london"] + held["london"]}
    days = _london(data, "daily").filter(half_hours=SLOTS).sort("meter_id", "start")
    for meter in days.partition_by("meter_id"):
        meter_id = meter["meter_id"][0]
        if meter_id not in recorded and len(meter) > 90:
            side = held if is_held.get(meter_id, rng.random() < _HELD_OUT) else fitted
            side.setdefault("london_reshaped", []).append(reshaped(meter, side["london"], rng))
    return fitted, held


def _recorded(data: Path) -> Populations:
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
    # Small loads add to the base load, and large ones dwarf it.
    below = np.clip(np.expm1(logs - middle) / (np.expm1(low - middle) - 1e-6), 0, 1)
    above = np.clip((logs - middle) / (high - middle + 1e-6), 0, 1)
    least, median, most, mean, _ = wanted.T[:, :, None]
    bend, lowered = np.zeros_like(mean), below * (np.exp(median) - np.exp(least))
    for step in 0.8 * 0.5 ** np.arange(8):
        bent = np.exp(median + above ** np.exp(bend) * (most - median)) - lowered
        bend += step * np.sign(np.log(bent.mean(1, keepdims=True)) - mean)

    numbers = days["start"].dt.epoch("d").to_numpy()
    wh = np.full((numbers[-1] - numbers[0] + 1, SLOTS), np.nan, np.float32)
    wh[numbers - numbers[0]] = np.maximum(np.rint(bent - _OFFSET), 0)
    return Home(days["meter_id"][0], int(numbers[0]), wh)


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
