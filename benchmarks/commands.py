"""Whole commands, start-up included, on one home and on the whole simulated history."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from typing import NamedTuple
from uuid import uuid4

import polars as pl

from benchmarks.backlog import Stack
from benchmarks.figures import Figure, Sizes, at_least, at_most
from benchmarks.throughput import one_worker

COPIES = 3


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float


def timed(stack: Stack, line: str, prefix: str = "", runs: int = 1) -> Timing:
    """The best of `runs` runs of `meterwatch LINE`."""
    services = {
        "METERWATCH_BROKERS": stack.kafka.brokers,
        "METERWATCH_REDIS": stack.redis.url,
        "METERWATCH_PREFIX": prefix or f"bench{uuid4().hex[:8]}",
    }
    timings = []
    for _ in range(runs):
        before, began = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.monotonic()
        done = subprocess.run(
            [sys.executable, "-m", "meterwatch", *line.split()],
            env=os.environ | services,
            cwd=stack.folder,
            capture_output=True,
            check=False,
        )
        if done.returncode:
            raise RuntimeError(f"meterwatch {line} failed:\n{done.stderr.decode()}")
        spent = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        timings.append(Timing(time.monotonic() - began, spent))
    return min(timings)


def _write_files(stack: Stack) -> None:
    readings = stack.homes.history.select("meter_id", "start", "kwh")
    copies = (readings.lazy().with_columns(pl.col("meter_id") + f"-{n}") for n in range(COPIES))
    pl.concat(copies).sink_parquet(stack.folder / "large.parquet")
    readings.head(len(readings) // stack.homes.count).write_parquet(stack.folder / "small.parquet")


def files(stack: Stack, sizes: Sizes) -> Iterator[Figure]:
    single, readings = one_worker(stack, sizes), COPIES * len(stack.homes.history)
    _write_files(stack)
    rate = readings / timed(stack, "scan large.parquet --alerts alerts.jsonl").cpu_seconds
    name = f"Parquet of {readings:,} readings"
    yield at_least(f"`scan`, {name}", rate / single.rate, 1.5, "{:.2f}x", f"{rate:,.0f}; ")
    rate = readings / timed(stack, "feed large.parquet").seconds
    yield at_least(f"`feed`, {name}: readings a second", rate, 1_500_000, "{:,.0f}")
    yield at_most("`--help`", timed(stack, "--help", runs=3).seconds, 0.3, "{:.2f} s")
    seconds = timed(stack, "scan small.parquet", runs=3).seconds
    yield at_most("`scan` of one home's year", seconds, 1.5, "{:.2f} s")
