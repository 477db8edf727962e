"""Sub-metered homes on the grid, and their split into training, validation and test time."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from detectors.nilm.grid import HOUR, SLOT_SECONDS, WINDOW, Watts, bridge_gaps, nearest_second
from meterwatch.errors import InputError
from meterwatch.power_messages import APPLIANCES

Part = Literal["training", "validation", "test"]
# The paper's 6:2:2, dealt out in blocks so that each part gets some of the rare runs.
_DEAL: tuple[Part, ...] = ("training", "validation", "training", "test", "training")
_BLOCK = 12 * HOUR


@dataclass(frozen=True)
class Home:
    """mains: slots, from a whole hour. labels: appliances x slots. NaN is unknown in both."""

    name: str
    mains: Watts
    labels: Watts

    def part(self, part: Part) -> "Home":
        """The same home with the time of the other parts unknown."""
        known = np.cumsum(~np.isnan(self.mains))
        block = max(1, min(_BLOCK, -(-int(known[-1]) // len(_DEAL))))
        kept = (np.array(_DEAL) == part)[np.maximum(known - 1, 0) // block % len(_DEAL)]
        unknown = np.float32("nan")
        return Home(
            self.name, np.where(kept, self.mains, unknown), np.where(kept, self.labels, unknown)
        )


def gridded_homes(
    frames: Iterable[pl.DataFrame], max_watts: float, labelled: bool = True
) -> list[Home]:
    """Grid the frames of `read_power`. With `labelled`, a home with no label is refused."""
    found = list(frames)
    if not sum(map(len, found)):
        raise InputError("the files hold no power readings")
    homes = []
    meters = pl.concat(found, how="diagonal").partition_by("meter_id", as_dict=True)
    for (name,), frame in sorted(meters.items(), key=lambda meter: str(meter[0])):
        home = _on_grid(str(name), frame, max_watts)
        if np.isnan(home.mains).all():
            raise InputError(f"{name!r} has no usable reading of the mains")
        if labelled and np.isnan(home.labels).all():
            raise InputError(
                f"{name!r} has no appliance readings beside its mains: it needs a column for at"
                f" least one of {', '.join(APPLIANCES)}"
            )
        homes.append(home)
    return homes


def _on_grid(name: str, frame: pl.DataFrame, max_watts: float) -> Home:
    seconds = nearest_second(frame["start"].dt.epoch("us").to_numpy())
    latest = np.append(np.diff(seconds) != 0, True)
    slots = seconds[latest] // SLOT_SECONDS
    # Whole hours are cut from long gaps, so that a stray date costs no memory.
    idle = np.maximum(np.diff(slots, prepend=slots[0]) - WINDOW, 0) // HOUR * HOUR
    slots = slots - np.cumsum(idle) - slots[0] // HOUR * HOUR
    size = (int(slots[-1]) // HOUR + 1) * HOUR
    columns = np.full((1 + len(APPLIANCES), size), np.nan, np.float32)
    for column, label in zip(columns, ("watts", *APPLIANCES), strict=True):
        if label in frame.columns:
            watts = frame[label].cast(pl.Float32).to_numpy()[latest]
            valid = (watts >= 0) & (watts <= max_watts)
            counts = np.bincount(slots[valid], minlength=size)
            totals = np.bincount(slots[valid], watts[valid], size)
            np.divide(totals, counts, out=column, where=counts > 0, casting="same_kind")
            bridge_gaps(column)
    columns[1:, np.isnan(columns[0])] = np.nan
    return Home(name, columns[0], columns[1:])
