"""The appliance model's accuracy on everything but its test home, and its fridge alerts.

python -m benchmarks.appliances DATA [MODELS]
"""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

import meterwatch
from benchmarks.british import british_home
from detectors.nilm.evaluate import Scores, held_out_scores, mean_of
from detectors.nilm.grid import HOUR, SLOT_SECONDS
from detectors.nilm.homes import Home, gridded_homes
from detectors.nilm.model import Disaggregator, hop_slots
from detectors.nilm.scores import score
from detectors.runtime import model_folder
from meterwatch.settings import Settings
from producers.simulator import Simulation

DEFAULT_LAG = Settings.model_construct().power_lag_minutes
ONSETS = np.linspace(0.35, 0.85, 8)  # as shares of a house's readings
FOLLOWED = 16 * HOUR


def pooled_scores(model: Disaggregator, homes: Sequence[Home]) -> tuple[Scores, Scores]:
    """The model's and always-zero's, over all the homes' time together."""
    labels = np.hstack([home.labels for home in homes])
    watts = np.hstack([model.series(home.mains, hop_slots(DEFAULT_LAG)) for home in homes])
    return score(labels, watts), score(labels, np.zeros_like(labels))


def readings_of(home: Home) -> pl.DataFrame:
    seconds = pl.duration(seconds=pl.int_range(pl.len()) * SLOT_SECONDS)
    return (
        pl.DataFrame({"watts": home.mains}, nan_to_null=True)
        .with_columns(
            meter_id=pl.lit(home.name), start=pl.datetime(2024, 1, 1, time_zone="UTC") + seconds
        )
        .drop_nulls()
    )


def with_failed_fridge(house: pl.DataFrame, onset: int, running: bool) -> pl.DataFrame:
    """From that row on the fridge is off, or stays at its usual watts."""
    stuck = running * np.median(house["fridge"].filter(house["fridge"] > 50))
    failed = (pl.col("watts") - pl.col("fridge")).clip(0) + stuck
    planted = pl.when(pl.int_range(pl.len()) >= onset).then(failed).otherwise("watts")
    return house.with_columns(watts=planted)


def fridge_failures(house: pl.DataFrame, models: Path | None) -> Iterator[tuple[float, bool]]:
    """The hours of readings until each is found, and whether the summary names its kind."""
    for running in (False, True):
        for onset in (ONSETS * len(house)).astype(int).tolist():
            failed = with_failed_fridge(house[: onset + FOLLOWED], onset, running)
            if alerts := meterwatch.disaggregate(failed, models=models)[1]:
                seen = int((failed["start"] <= alerts[0].detected_at).sum())
                yield (seen - onset) / HOUR, ("without a rest" in alerts[0].summary) == running
            else:
                yield np.inf, False


def main(data: Path, models: Path | None = None) -> None:
    model = Disaggregator.load(model_folder("nilm", models))
    houses = [pl.read_parquet(data / f"redd/house_{number}.parquet") for number in range(1, 7)]
    trained_on = gridded_homes(houses[1:], np.inf)
    for lag in (DEFAULT_LAG, 10, 4):
        by_home = [held_out_scores(model, home, hop_slots(lag)) for home in trained_on]
        error, f1 = (
            np.nanmean(np.array([mean_of(s, figure, lighting=False) for s in by_home], float))
            for figure in ("mae_watts", "f1")
        )
        print(f"Houses 2 to 6, test time, a lag of {lag} minutes: {error:.1f} W / {f1:.3f}")

    simulated = Simulation(40, 7, seed=0).power_frame(range(40), range(7))
    british = [british_home(seed, days=7) for seed in range(100)]
    for title, homes in {
        "Drawn British homes": british,
        "Simulated homes": gridded_homes([simulated], np.inf),
    }.items():
        found, zero = pooled_scores(model, homes)
        print(f"{title}, as MAE / F1 (always zero's MAE):")
        for name, own in found.items():
            print(f"  {name}: {own.mae_watts:.1f} / {own.f1:.2f} ({zero[name].mae_watts:.1f})")

    for title, frames in {
        "untouched houses": houses,
        "drawn British homes": map(readings_of, british),
        "simulated homes": [simulated],
    }.items():
        alerts = [a for frame in frames for a in meterwatch.disaggregate(frame, models=models)[1]]
        print(f"Episodes in the {title}: {len({alert.episode for alert in alerts})}")
    failures = [f for h in houses if "fridge" in h.columns for f in fridge_failures(h, models)]
    hours, named = np.transpose(failures)
    print(
        f"Fridge failures: {((hours > 0) & (hours <= 12)).sum()} of {len(hours)} within 12 hours,"
        f" median {np.median(hours):.1f}, slowest {hours.max():.1f}; {named.sum():.0f} named right"
    )


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
