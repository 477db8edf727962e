"""Trains the shipped fault and theft models: `python -m detectors.training DATA`."""

from copy import deepcopy
from pathlib import Path
from shutil import copytree
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from detectors.faults.train import fit_faults, save_faults
from detectors.runtime import model_folder
from detectors.theft.injection import THEFTS
from detectors.theft.train import fit_theft, save_theft
from detectors.training.fitting import blend
from detectors.training.public import public_homes
from meterwatch.memory import reuse_memory

# How often a home of each population is drawn. Few homes have real half hours for a year or more.
THEFT_DRAWS = {"london": 10, "london_hourly": 2, "california": 4, "california_solar": 2}
FAULT_DRAWS = THEFT_DRAWS | {"london": 16, "swiss": 3}


def main(
    data: Annotated[Path, typer.Argument(help="Holds the london, swiss and solar folders.")],
    out: Annotated[Path | None, typer.Option(help="Instead of the shipped folders.")] = None,
    theft_epochs: int = 96,
    fault_epochs: int = 60,
    size: str = "small",
    without: Annotated[
        list[str] | None, typer.Option(help="A theft family or a population to leave out.")
    ] = None,
    seed: int = 0,
) -> None:
    """A model with no epochs is skipped."""
    fitted, held = public_homes(data, seed)
    for population in without or []:
        fitted.pop(population, None)
    families = [family for family in THEFTS if family not in (without or [])]
    with TemporaryDirectory() as scratch:
        if theft_epochs:
            homes = [h for name, hs in fitted.items() for h in hs * THEFT_DRAWS.get(name, 1)]
            first = fit_theft(homes, theft_epochs, seed, size, families)
            # The mean of two nearby sets of weights moves to other homes better than either.
            more, network = theft_epochs // 4 or 1, deepcopy(first)
            fit_theft(homes, more, seed + 1, size, families, network=network, learning_rate=1.5e-3)
            blend(network, first, 0.5)
            save_theft(network, [h for hs in held.values() for h in hs], seed, Path(scratch))
        if fault_epochs:
            homes = [h for name, hs in fitted.items() for h in hs * FAULT_DRAWS.get(name, 1)]
            # Within a day, a reshaped home is less regular than a real one.
            real = [h for name, hs in held.items() if name != "london_reshaped" for h in hs]
            save_faults(fit_faults(homes, fault_epochs, seed), real, seed, Path(scratch))
        for folder in Path(scratch).iterdir():
            target = out / folder.name if out else model_folder(folder.name, None)
            copytree(folder, target, dirs_exist_ok=True)


if __name__ == "__main__":
    reuse_memory()
    typer.run(main)
