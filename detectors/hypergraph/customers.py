"""Labelled customers' daily totals, for the experiment."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from detectors.days import SLOTS
from detectors.hypergraph.descriptors import Days
from detectors.training.homes import Home, homes_from
from meterwatch.errors import InputError
from meterwatch.progress import console
from meterwatch.settings.detection import DetectionSettings
from producers.files import ReadOptions, read_flags, read_kept, read_table

LONGEST = 3 * 366
_COLUMNS = ("flag", "label", "outcome")
_MEANINGS: dict[str, bool | None] = {
    **dict.fromkeys(("1", "1.0", "true", "theft"), True),
    **dict.fromkeys(("0", "0.0", "false", "clean", "meter_fault"), False),
    **dict.fromkeys(("no_access", "pending")),
}


def labelled_days(
    files: Sequence[Path], labels: Path | None, options: ReadOptions, settings: DetectionSettings
) -> tuple[Days, NDArray[np.bool_]]:
    """Each labelled customer's days, ending with its newest, and whether it is a thief."""
    thieves = dict((_read(labels, options) if labels else read_flags(files, options)).rows())
    if not thieves:
        raise InputError("there are no labels: give --labels, or files with a FLAG column")
    days: dict[str, Days] = {}
    for frame in read_kept(files, options):
        homes = homes_from([frame], settings)
        days |= {home.meter_id: _totals(home) for home in homes if home.meter_id in thieves}
    kwh = np.full((len(days), max(map(len, days.values()), default=0)), np.nan, np.float32)
    for row, totals in zip(kwh, days.values(), strict=True):
        row[len(row) - len(totals) :] = totals
    thief = np.array([thieves[meter_id] for meter_id in days], np.bool_)
    console.print(f"Labelled customers: {len(thief):,}, of whom thieves: {thief.sum():,}.")
    return kwh, thief


def _totals(home: Home) -> Days:
    return np.asarray(home.wh[-LONGEST:].mean(1) * SLOTS / 1000)


def _read(path: Path, options: ReadOptions) -> pl.DataFrame:
    rows = read_table(path, options=options)
    column = next((name for name in _COLUMNS if name in rows.columns), None)
    if not column:
        raise InputError(f"{path}: needs one of the columns {', '.join(_COLUMNS)}")
    words = pl.col(column).str.to_lowercase().str.replace_all(r"[\s-]+", "_")
    for word, line in rows.filter(~words.is_in(list(_MEANINGS)))[column, "line"].head(1).rows():
        raise InputError(f"{path}, line {line}: {word!r} is not 0, 1 or an inspection's outcome")
    thief = words.replace_strict(_MEANINGS, return_dtype=pl.Boolean)
    return rows.select("meter_id", thief=thief).drop_nulls().group_by("meter_id").max()
