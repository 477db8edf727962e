"""CPU time of the commands that train and evaluate, on a small and a large simulated fleet.

python -m benchmarks.training [WORD...]    only the commands that hold one of these words
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from benchmarks.timing import time_command
from producers.simulator import Simulation

# Homes and days of half-hourly readings, then homes and days of power.
SIZES = {"small": (40, 120, 2, 1), "large": (400, 378, 6, 7)}
COMMANDS = (
    "train theft homes.parquet --out models",
    "train theft homes.parquet --labels flags.csv --out models",
    "train faults homes.parquet --out models",
    "train households homes.parquet --labels flags.csv --out models",
    "train nilm power.parquet --steps 100 --out models",
    "evaluate theft homes.parquet --labels flags.csv",
    "evaluate faults homes.parquet",
    "evaluate households homes.parquet --labels flags.csv",
    "evaluate hypergraph homes.parquet --labels flags.csv",
    "evaluate nilm power.parquet",
    "federate power.parquet --rounds 1 --epochs 1 --tuning-steps 20 --out federated",
)


def write_files(folder: Path, homes: int, days: int, power_homes: int, power_days: int) -> None:
    """The labels mean nothing: they only give the commands their usual work."""
    fleet = Simulation(homes, days, event_share=0)
    folder.mkdir()
    fleet.frame().select("meter_id", "start", "kwh").write_parquet(folder / "homes.parquet")
    fleet.power_frame(range(power_homes), range(power_days)).write_parquet(folder / "power.parquet")
    flags = [(fleet.meter_id(number), number % 2) for number in range(homes)]
    pl.DataFrame(flags, ["meter_id", "flag"], orient="row").write_csv(folder / "flags.csv")


def main(words: list[str]) -> None:
    print("| Command | Small | Large |\n|---|---|---|")
    with TemporaryDirectory() as scratch:
        for name, size in SIZES.items():
            write_files(Path(scratch, name), *size)
        for line in COMMANDS:
            if not words or set(words) & set(line.split()):
                runs = (
                    time_command(line, Path(scratch, n), {"OMP_NUM_THREADS": "1"}) for n in SIZES
                )
                cells = " | ".join(f"{run.cpu_seconds:.0f} s" for run in runs)
                print(f"| `{line.partition(' --out')[0]}` | {cells} |", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
