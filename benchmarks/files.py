"""Speed and peak memory of reading one large CSV file, in three row orders.

    python benchmarks/files.py [--gigabytes 2] [--orders meter,time,shuffled] [--peer]

The peer is Polars alone, parsing the file with a known schema and sorting it in memory. It checks
nothing, and needs memory of about three times the file's size.
"""

import argparse
import math
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

ROW_BYTES = 37
INTERVALS = 365 * 48
CHUNK = 250_000

READ = """
import sys, pathlib
from producers.files import ReadOptions, read
frames = read([pathlib.Path(sys.argv[1])], ReadOptions(quiet=True))
assert sum(frame.height for frame in frames) == int(sys.argv[2])
"""
PEER = """
import sys, polars as pl
schema = {"meter_id": pl.String, "start": pl.Datetime("us", "UTC"), "kwh": pl.Float64}
frame = pl.read_csv(sys.argv[1], schema=schema).sort("meter_id", "start", maintain_order=True)
assert frame.height == int(sys.argv[2])
"""


def write(path: Path, meters: int, order: str) -> None:
    random = np.random.default_rng(0)
    rows = meters * INTERVALS
    ids = pl.Series([f"MAC{number:06}" for number in range(meters)])
    times = pl.Series(1_672_531_200_000 + np.arange(INTERVALS) * 1_800_000).cast(pl.Datetime("ms"))
    stamps = times.dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    stride = next(n for n in range(int(rows * 0.618), rows) if math.gcd(n, rows) == 1)
    with path.open("wb") as file:
        for first in range(0, rows, CHUNK):
            index = np.arange(first, min(first + CHUNK, rows))
            if order == "shuffled":
                index = random.permutation(index * stride % rows)
            if order == "time":
                slot, meter = np.divmod(index, meters)
            else:
                meter, slot = np.divmod(index, INTERVALS)
            kwh = random.gamma(2, 0.1, len(index)).round(3)
            frame = pl.DataFrame({"meter_id": ids[meter], "start": stamps[slot], "kwh": kwh})
            frame.write_csv(file, include_header=first == 0)


def measure(name: str, arguments: list[str], rows: int) -> float:
    began = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds, cpu = time.perf_counter() - began, usage.ru_utime + usage.ru_stime
    if status:
        sys.exit(f"{name} failed")
    print(
        f"  {name:8} {rows / seconds / 1e6:5.2f}M rows/s  {rows / cpu / 1e6:5.2f}M rows/CPU-s  "
        f"{usage.ru_maxrss / 1024:6.0f} MB",
        flush=True,
    )
    return cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=2)
    parser.add_argument("--orders", default="meter,time,shuffled")
    parser.add_argument("--peer", action="store_true")
    arguments = parser.parse_args()
    meters = math.ceil(arguments.gigabytes * 1e9 / ROW_BYTES / INTERVALS)
    rows = meters * INTERVALS
    with TemporaryDirectory() as scratch:
        path, out = Path(scratch, "readings.csv"), Path(scratch, "out.csv")
        for order in arguments.orders.split(","):
            write(path, meters, order)
            print(f"{order}: {rows:,} rows, {path.stat().st_size / 1e9:.2f} GB")
            own = measure("read", ["-c", READ, str(path), str(rows)], rows)
            measure("convert", ["-m", "meterwatch", "convert", str(path), "--out", str(out)], rows)
            out.unlink()
            if arguments.peer:
                peer = measure("Polars", ["-c", PEER, str(path), str(rows)], rows)
                print(f"  read is {peer / own:.2f} times as fast as Polars, in CPU time")


if __name__ == "__main__":
    main()
