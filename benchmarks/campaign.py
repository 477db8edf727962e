"""Rounds of visits to real homes, with and without learning from what each round found.

    python -m benchmarks.campaign DATA [FIRST_SEED [FLEETS]]

The thefts are there from the first reading and are mild, so no episode opens for them. Both
campaigns have the same budget and random share, and neither visits a meter twice. The `error`
is the largest standard error of a round's precision.
"""

import sys
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import polars as pl

from dashboards.leads import choose_visits, rank
from dashboards.leads.inspections import by_meter, no_visits
from meterwatch.settings.detection import DetectionSettings
from producers.files import ReadOptions, normalise
from streams.engine import Fleet
from streams.scan import scan

ROUNDS, VISITS, RANDOM_SHARE, THIEVES = 6, 20, 0.1, 0.08
SETTINGS = DetectionSettings()


def cases(data: Path) -> dict[str, tuple[pl.DataFrame, pl.Expr]]:
    """Each fleet, and the share of a thief's use that is recorded."""
    train = pl.read_csv(data / "london/households.csv").filter(split="train")
    summer = pl.col("start").is_between(*(datetime(2013, m, 1, tzinfo=UTC) for m in (4, 10)))
    london = pl.read_parquet(data / "london/daily.parquet").join(train, "meter_id", "semi")
    london = london.filter(summer, half_hours=48).select("meter_id", "start", "kwh", minutes=1440)
    swiss = pl.read_parquet(data / "swiss/quarter_hourly.parquet")
    weekend, night = pl.col("start").dt.weekday() > 5, pl.col("start").dt.hour() < 6
    options = ReadOptions(quiet=True)
    return {
        "London daily totals, half hidden at weekends": (
            normalise(london, options),
            1 - 0.5 * weekend,
        ),
        "Swiss quarter hours, 70% hidden at night": (normalise(swiss, options), 1 - 0.7 * night),
    }


def campaign(fleet: Fleet, thieves: set[str], learning: bool, seed: int) -> list[float]:
    """Each round's precision."""
    done, precisions = no_visits(), []
    for _ in range(ROUNDS):
        visits = choose_visits(rank([fleet], SETTINGS, by_meter(done)), VISITS, RANDOM_SHARE, seed)
        found = [meter_id in thieves for meter_id in visits["meter_id"]]
        outcomes = [("clean", "theft")[thief] if learning else "pending" for thief in found]
        done.extend(
            visits.select("meter_id", outcome=pl.Series(outcomes), date=pl.lit(None, pl.Date))
        )
        precisions.append(float(np.mean(found)))
    return precisions


def robbed(readings: pl.DataFrame, recorded: pl.Expr, seed: int) -> tuple[Fleet, set[str], int]:
    """The fleet, its thieves, and how many of them got a theft alert."""
    ids = readings["meter_id"].unique().sort()
    thieves = set(
        np.random.default_rng(seed).permutation(ids.to_list())[: round(THIEVES * len(ids))].tolist()
    )
    share = pl.when(pl.col("meter_id").is_in(thieves)).then(recorded).otherwise(1)
    found = scan([readings.with_columns((pl.col("kwh") * share).round(3))], SETTINGS)
    alerted = {alert.meter_id for alert in found.alerts if alert.kind == "suspected_theft"}
    return found.fleet, thieves, len(alerted & thieves)


def main(data: Path, first_seed: int = 0, fleets: int = 5) -> None:
    for name, (readings, recorded) in cases(data).items():
        results, alerted = [], 0
        for seed in range(first_seed, first_seed + fleets):
            fleet, thieves, caught = robbed(readings, recorded, seed)
            results.append([campaign(fleet, thieves, learning, seed) for learning in (False, True)])
            alerted += caught
        print(f"{name}: {len(fleet)} homes, {len(thieves)} thieves, {alerted / fleets} alerted")
        for arm, precisions in zip(("without", "with"), np.swapaxes(results, 0, 1), strict=True):
            rounds, error = precisions.mean(0), precisions.std(0).max() / np.sqrt(fleets)
            left = len(thieves) - VISITS * (rounds.cumsum() - rounds)
            print(f"  {arm:7} feedback:", *(f"{p:4.0%}" for p in rounds), f"| {rounds.mean():.0%}")
            print(f"  {'thieves left':>16}:", *(f"{n:4.0f}" for n in left), f"| error {error:.0%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
