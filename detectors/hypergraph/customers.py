"""Labelled customers' daily totals, for the experiment."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from detectors.days import SLOTS
from detectors.histories import home_batches
from detectors.hypergraph.descriptors import Days
from detectors.labels import theft_labels
from detectors.training.homes import Home
from meterwatch.errors import InputError
from meterwatch.progress import console
from meterwatch.settings.detection import DetectionSettings
from producers.files import ReadOptions

LONGEST = 3 * 366


def labelled_days(
    files: Sequence[Path], labels: Path | None, options: ReadOptions, settings: DetectionSettings
) -> tuple[Days, NDArray[np.bool_]]:
    """Each labelled customer's days, ending with its newest, and whether it is a thief."""
    verdicts = theft_labels(files, labels, options)
    if not verdicts:
        raise InputError("there are no labels: give --labels, or files with a FLAG column")
    days: dict[str, Days] = {}
    for homes in home_batches(files, options, settings):
        days |= {home.meter_id: _totals(home) for home in homes if home.meter_id in verdicts}
    kwh = np.full((len(days), max(map(len, days.values()), default=0)), np.nan, np.float32)
    for row, totals in zip(kwh, days.values(), strict=True):
        row[len(row) - len(totals) :] = totals
    thief = np.array([verdicts[meter_id].thief for meter_id in days], np.bool_)
    console.print(f"Labelled customers: {len(thief):,}, of whom thieves: {thief.sum():,}.")
    return kwh, thief


def _totals(home: Home) -> Days:
    return np.asarray(home.wh[-LONGEST:].mean(1) * SLOTS / 1000)
