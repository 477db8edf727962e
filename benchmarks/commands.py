"""Whole commands, start-up included, on one home and on the whole simulated history."""

import re
from collections.abc import Iterator
from functools import cache
from statistics import median
from uuid import uuid4

import polars as pl

from benchmarks.backlog import Stack
from benchmarks.figures import Figure, Sizes, at_least, at_most, each
from benchmarks.throughput import one_worker
from benchmarks.timing import Timing, time_command
from tests.services.server import wait_for
from tests.services.worker import Worker

COPIES = 3
COMMANDS = (
    "demo --meters {homes} --days 378",
    "convert {size}.parquet --out out.csv",
    "scan {size}.parquet --report out.html",
    "leads {size}.parquet --out out.csv",
    "explain sim-00000 {size}.parquet --out out.html",
    "classify {size}.parquet --out out.csv",
    "calibrate {size}.parquet --out {size}-models",
    "disaggregate {size}-power.parquet --out out.parquet",
    "feed {size}.parquet",
    "alerts --from-start --no-follow",
    "rejected",
    "leads --out out.csv",
    "explain sim-00000 --out out.html",
    "forget sim-00000",
)


def timed(stack: Stack, line: str, prefix: str = "", runs: int = 1) -> Timing:
    """The best of `runs` runs of `meterwatch LINE`."""
    services = {
        "METERWATCH_BROKERS": stack.kafka.brokers,
        "METERWATCH_REDIS": stack.redis.url,
        "METERWATCH_PREFIX": prefix or f"bench{uuid4().hex[:8]}",
    }
    return min(time_command(line, stack.folder, services) for _ in range(runs))


@cache
def _write_files(stack: Stack) -> None:
    readings = stack.homes.history.select("meter_id", "start", "kwh")
    readings.head(len(readings) // stack.homes.count).write_parquet(stack.folder / "small.parquet")
    readings.write_parquet(stack.folder / "large.parquet")
    copies = (readings.lazy().with_columns(pl.col("meter_id") + f"-{n}") for n in range(COPIES))
    pl.concat(copies).sink_parquet(stack.folder / "copies.parquet")
    for size, homes, days in (("small", 1, 1), ("large", 10, 7)):
        power = stack.homes.simulation.power_frame(range(homes), range(days))
        power.select("meter_id", "start", "watts").write_parquet(
            stack.folder / f"{size}-power.parquet"
        )
    # The first run after an installation or an edit compiles the engine.
    timed(stack, "scan small.parquet")


def files(stack: Stack, sizes: Sizes) -> Iterator[Figure]:
    readings, ratios = COPIES * len(stack.homes.history), []
    _write_files(stack)
    for _ in range(sizes.repeats):
        scanned = timed(stack, "scan copies.parquet --alerts alerts.jsonl")
        ratios.append(readings / scanned.cpu_seconds / one_worker(stack, sizes).rate)
    name = f"Parquet of {readings:,} readings"
    yield at_least(f"`scan`, {name}", median(ratios), 1.5, "{:.2f}x", each(ratios, "{:.2f}x"))
    rate = readings / timed(stack, "feed copies.parquet").seconds
    yield at_least(f"`feed`, {name}: readings a second", rate, 1_500_000, "{:,.0f}")
    yield at_most("`--help`", timed(stack, "--help", runs=3).seconds, 0.3, "{:.2f} s")
    seconds = timed(stack, "scan small.parquet", runs=3).seconds
    yield at_most("`scan` of one home's year", seconds, 1.5, "{:.2f} s")


def every_command(stack: Stack, sizes: Sizes) -> Iterator[Figure]:
    _write_files(stack)
    prefixes = {size: f"bench{uuid4().hex[:8]}" for size in ("small", "large")}
    yield Figure(
        "**Commands**, on one home's year and on all", f"1 home; {stack.homes.count} homes"
    )
    for line in COMMANDS:
        small, large = (
            timed(stack, line.format(size=size, homes=homes), prefixes[size]).seconds
            for size, homes in (("small", 1), ("large", stack.homes.count))
        )
        name = re.sub(
            r" --(out|meters|days) \S+| {size}\S*", lambda m: "" if m[1] else " FILE", line
        )
        yield Figure(f"`{name}`", f"{small:.1f} s; {large:.1f} s")
        if line.startswith("feed"):
            for prefix, homes in zip(prefixes.values(), (1, stack.homes.count), strict=True):
                _work_off(stack, prefix, len(stack.homes.history) // stack.homes.count * homes)


def _work_off(stack: Stack, prefix: str, readings: int) -> None:
    where = {"brokers": stack.kafka.brokers, "redis": stack.redis.url, "prefix": prefix}
    with Worker(stack.folder / prefix, checkpoint_seconds=1, **where) as worker:
        wait_for(lambda: worker.metric("meterwatch_readings_total") == readings, "the worker", 900)
