"""How well the fault and theft models do on real homes: `python -m benchmarks.detection SHARED`.

SHARED holds `data/` with the public homes, and `tools/replay.py`, an independent judge.
"""

import argparse
import json
import runpy
from collections import defaultdict
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import numpy as np
import pandas as pd
import polars as pl

import meterwatch
from detectors.days import DAILY, SLOTS
from detectors.theft.injection import THEFTS, steal
from detectors.training.climate import weather_loads
from detectors.training.public import public_homes

THEFT = "suspected_theft"
HISTORY_DAYS, THEFT_DAYS, SMALLEST_LOSS = 120, 45, 0.2


def opened(alerts, kind=None):
    return [a for a in alerts if a.status == "opened" and kind in (None, a.kind)]


def replays(shared, settings, split):
    """The judge's own thefts and faults, for seeds 0 to 2."""
    judge = runpy.run_path(str(shared / "tools/replay.py"))
    for task in ("thefts", "faults"):
        scores, errors = [], []
        for seed in range(3):
            with TemporaryDirectory() as scratch:
                out = Path(scratch)
                judge["make"](judge["london"](split), judge[f"with_{task}"], out, seed)
                readings = pl.read_parquet(out / "readings.parquet")
                alerts = meterwatch.scan(readings, **settings)
                (out / "alerts.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(alerts))
                scores.append(judge["score"](out))
                if task == "thefts":
                    errors += energy_errors(readings, pd.read_csv(out / "truth.csv"), alerts)
        means = pd.json_normalize(scores).fillna(0).mean().round(3)
        print(f"\nreplay {task}, {split} homes, mean of 3 seeds\n{means.to_string()}")
        if errors:
            print(f"median error of the hidden energy at opening: {np.median(errors):.1%}")


def energy_errors(readings, truth, alerts):
    """Each robbed copy follows its untouched home in the judge's list."""
    truth["home"] = truth.meter_id.where(truth.kind == "none").ffill()
    robbed = truth[truth.kind == THEFT].set_index("meter_id")
    meters = readings.partition_by("meter_id", as_dict=True)
    errors = []
    for alert in opened(alerts, THEFT):
        if alert.meter_id in robbed.index:
            span = pl.col("start").is_between(alert.since, alert.detected_at, "left")
            names = robbed.home[alert.meter_id], alert.meter_id
            used, metered = (meters[name,].filter(span)["kwh"].sum() for name in names)
            if used > metered:
                errors.append(abs((alert.expected_kwh - alert.metered_kwh) / (used - metered) - 1))
    return errors


def solar_thefts(shared, settings):
    """The homes that are suspected once their panels are switched on in mid-year."""
    homes = pl.read_parquet(shared / "data/solar/hourly.parquet")
    net = pl.col("load_kwh") - pl.col("solar_kwh") * (pl.col("start") > pl.col("start").median())
    readings = homes.select(
        "meter_id", "start", "minutes", kwh=net.clip(0), export_kwh=(-net).clip(0)
    )
    return {alert.meter_id for alert in opened(meterwatch.scan(readings, **settings), THEFT)}


def worst_day(shared, name, settings):
    """The largest share of a population that opens an alert on one day, and that day."""
    readings = pl.read_parquet(shared / "data" / name)
    readings = readings.select(pl.col("^(meter_id|start|minutes|kwh)$"))
    by_day = defaultdict(set)
    for alert in opened(meterwatch.scan(readings, **settings)):
        by_day[alert.detected_at.date()].add(alert.meter_id)
    day = max(by_day, key=lambda day: len(by_day[day]))
    return len(by_day[day]) / readings["meter_id"].n_unique(), day


def seasons(shared, settings):
    print(f"\nsolar homes suspected: {len(solar_thefts(shared, settings))}")
    for name in ("swiss/quarter_hourly.parquet", "london/daily.parquet"):
        share, day = worst_day(shared, name, settings)
        print(f"{name}: at most {share:.1%} of meters open an alert in a day ({day})")


def scan_homes(homes, settings):
    """Each home's opened theft alerts, with the day on which each came."""
    frames, first = [], datetime(2020, 1, 1, tzinfo=UTC)
    for number, home in enumerate(homes):
        slots = {1: 1, 2: 2, DAILY: SLOTS}[home.resolution]
        kwh = np.rint(home.wh.ravel()[:: min(slots, home.wh.shape[1])] * slots) / 1000
        starts = np.datetime64("2020-01-01", "us") + np.arange(len(kwh)) * slots * 1800_000_000
        columns = {"meter_id": str(number), "start": starts, "minutes": 30 * slots, "kwh": kwh}
        frames.append(pl.DataFrame(columns).drop_nans())
    found = [[] for _ in homes]
    for at in range(0, len(frames), 200):
        for alert in opened(meterwatch.scan(pl.concat(frames[at : at + 200]), **settings), THEFT):
            found[int(alert.meter_id)].append(((alert.detected_at - first) / timedelta(1), alert))
    return found


def robbed_copies(homes, count, rng):
    """Homes whose last THEFT_DAYS are robbed, each family in turn."""
    homes, copies = [h for h in homes if len(h.wh) > HISTORY_DAYS + THEFT_DAYS], []
    while len(copies) < count:
        home, family = homes[rng.integers(len(homes))], list(THEFTS)[len(copies) % len(THEFTS)]
        onset = rng.integers(HISTORY_DAYS, len(home.wh) - THEFT_DAYS)
        used = home.wh[onset : onset + THEFT_DAYS]
        if np.isnan(used).mean() < 0.1 and np.nansum(used) > 1000 * THEFT_DAYS:
            metered = steal(used, family, rng)
            if np.nansum(metered) < (1 - SMALLEST_LOSS) * np.nansum(used):
                copies.append(
                    (replace(home, wh=np.vstack([home.wh[:onset], metered])[-430:]), family)
                )
    return copies


def held_out(shared, settings):
    """Every family of theft, on the homes that the shipped networks were not fitted to."""
    rng, (_, held) = np.random.default_rng(0), public_homes(shared / "data", 0)
    london = held["london"] + held["london_reshaped"]
    heated = [replace(h, wh=h.wh + weather_loads(rng, len(h.wh))) for h in held["london"] * 6]
    groups = {
        "london": (london, None),
        "london, as daily totals": (london, DAILY),
        "london with simulated heating and cooling": (heated, None),
        "london_hourly": (held["london_hourly"], None),
        "california": (held["california"], None),
    }
    for name, (homes, resolution) in groups.items():
        copies = robbed_copies(homes, 40 * len(THEFTS), rng)
        robbed = [home.coarsened(resolution or home.resolution) for home, _ in copies]
        honest = [home.coarsened(resolution or home.resolution) for home in homes]
        hits = [
            next((alert for day, alert in alerts if day > len(home.wh) - THEFT_DAYS), None)
            for home, alerts in zip(robbed, scan_homes(robbed, settings), strict=True)
        ]
        false = [alert for alerts in scan_homes(honest, settings) for _, alert in alerts]
        years = sum(len(home.wh) for home in homes) / 365.25
        caught = pd.Series([hit is not None for hit in hits])
        by_family = caught.groupby(np.array([family for _, family in copies])).mean().round(2)
        print(f"\n{name}: {caught.mean():.0%} caught, {len(false)} false in {years:.0f} years")
        print(json.dumps(by_family.to_dict()))
        if name == "london":
            visits(hits, false, years)


def visits(hits, false, years, meters=300_000, share=0.01, budget=20):
    """A week's new alerts in a large fleet, in which `share` of the meters begin a theft a year."""
    weekly = [(a, True, meters * share / 52 / len(hits)) for a in hits if a]
    weekly += [(a, False, meters * (1 - share) / 52 / years) for a in false]
    weekly.sort(key=lambda row: -row[0].score * (row[0].expected_kwh - row[0].metered_kwh))
    true, counts = np.array([row[1:] for row in weekly]).T
    precision = np.interp(budget, counts.cumsum(), (true * counts).cumsum()) / budget
    print(
        f"{counts.sum():.0f} alerts a week, {true @ counts / counts.sum():.0%} of them theft;"
        f" the top {budget} by score times energy: {precision:.0%}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path)
    parser.add_argument("--part", choices=["replay", "seasons", "held-out"])
    parser.add_argument("--split", choices=["train", "test"], default="test")
    parser.add_argument("--models", type=Path)
    arguments = parser.parse_args()
    chosen = {"models": arguments.models}
    if arguments.part in (None, "replay"):
        replays(arguments.shared, chosen, arguments.split)
    if arguments.part in (None, "seasons"):
        seasons(arguments.shared, chosen)
    if arguments.part in (None, "held-out"):
        held_out(arguments.shared, chosen)
