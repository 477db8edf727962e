"""The peer score on real homes that are robbed from their first reading, and whom it burdens.

    python -m benchmarks.first_day DATA

The homes are London's test split and the half of the Swiss ones that the weights never saw.
"""

import sys
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import roc_auc_score

from detectors.days import DAILY, HALF_HOURLY
from detectors.peers.train import Trial, swiss_halves
from detectors.training.homes import homes_from
from detectors.training.public import public_homes
from meterwatch.settings.detection import DetectionSettings


def report(name: str, trial: Trial, resolution: int, groups: pl.DataFrame) -> None:
    compared = trial.compared(resolution)
    rows = pl.DataFrame(
        {
            "meter_id": [home.meter_id for home in trial.homes],
            "family": trial.families,
            "lost": trial.lost_kwh,
            "chance": compared.probabilities(),
            "hidden": compared.hidden_kwh(),
        }
    ).filter(compared.peers > 0)
    rows = rows.with_columns(worth=pl.col("chance") * pl.col("hidden"))
    honest, robbed = rows.filter(family=""), rows.filter(pl.col("lost") > 0)
    caught = (pl.col("chance") > honest["chance"].quantile(0.98, "higher")).mean()
    error = np.median(np.abs(np.log(robbed["hidden"] / robbed["lost"])))
    print(
        f"{name}: AUC {roc_auc_score(rows['lost'] > 0, rows['chance']):.2f};"
        f" {robbed.select(caught).item():.0%} score above 98% of honest homes, whose mean is"
        f" {honest.select(pl.mean('chance')).item():.2%}; the loss is off {np.exp(error):.1f}-fold"
    )
    print("  by family:", *robbed.group_by("family").agg(caught.round(2)).sort("family").rows())
    burden = [
        pl.col("meter_id").n_unique(),
        (100 * pl.median("chance")).round(2),
        (pl.col("worth") > honest["worth"].quantile(0.9)).mean().round(2),
    ]
    for column in groups.columns[1:]:
        audit = honest.join(groups, "meter_id").drop_nulls(column).group_by(column).agg(burden)
        print("  honest homes, median %, share in the top tenth:", *audit.sort(column).rows())


def main(data: Path) -> None:
    rng = np.random.default_rng(0)
    acorn = pl.read_csv(data / "london/households.csv").filter(split="test")[:, :2]
    readings = pl.read_parquet(data / "london/half_hourly.parquet").join(acorn, "meter_id", "semi")
    readings = readings.with_columns(minutes=30, estimated=False, export_kwh=0.0)
    london = Trial.of(homes_from([readings], DetectionSettings()) * 10, 3, rng)
    swiss = Trial.of(swiss_halves(*public_homes(data, 0))[1], 5, rng)
    survey = pl.read_csv(data / "swiss/households.csv", infer_schema=False)
    for resolution, name in ((HALF_HOURLY, "half-hourly"), (DAILY, "daily")):
        report(f"London, {name}", london, resolution, acorn)
        report(f"Swiss, {name}", swiss, resolution, survey)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
