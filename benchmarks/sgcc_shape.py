"""Trains on a generated file shaped like SGCC's `data.csv`, and prints the peak memory.

python benchmarks/sgcc_shape.py [FLAGS FOR train theft]
"""

import resource
import subprocess
import sys
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

CUSTOMERS, THIEVES, DAYS = 42_372, 3615, 1034
_CHUNK = 4000


def write_file(path: Path) -> None:
    """As in the original: thieves first, dates in text order, and a quarter of the cells empty."""
    rng, days = np.random.default_rng(0), np.arange(DAYS)
    dates = [date(2014, 1, 1) + timedelta(day) for day in range(DAYS)]
    names = [f"{each.year}/{each.month}/{each.day}" for each in dates]
    with path.open("wb") as file:
        for first in range(0, CUSTOMERS, _CHUNK):
            numbers = np.arange(first, min(first + _CHUNK, CUSTOMERS))
            each, thief = (len(numbers), 1), numbers < THIEVES
            season = 1 + rng.uniform(0, 0.6, each) * np.cos(days / 29)
            kwh = rng.lognormal(1.6, 0.9, each) * season * rng.lognormal(0, 0.3, (each[0], DAYS))
            robbed = thief[:, None] & (days > rng.integers(DAYS, size=each))
            kwh *= np.where(robbed, rng.uniform(0.1, 0.7, each), 1)
            kwh[days < rng.integers(-DAYS // 2, 0.85 * DAYS, each)] = np.nan
            customers = {"CONS_NO": [f"{n:032X}" for n in numbers], "FLAG": thief.astype(int)}
            readings = pl.DataFrame(kwh.astype(np.float32), names, orient="row", nan_to_null=True)
            rows = pl.DataFrame(customers).hstack(readings.select(sorted(names)))
            rows.write_csv(file, include_header=not first, float_precision=2)


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        write_file(data := Path(folder, "data.csv"))
        command = "-m", "meterwatch", "train", "theft", data, "--out", folder, *sys.argv[1:]
        subprocess.run([sys.executable, *command], check=True)
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    gigabytes = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
    print(f"Peak memory: {gigabytes:.2f} GB. CPU time: {used.ru_utime + used.ru_stime:.0f} s.")
