"""Meters' half-hour levels for `classify`: whole from files, or the live fleet's four weeks."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from detectors.calendar import Calendar, calendar_of
from detectors.codes import UNKNOWN
from detectors.days import DAILY, NO_DATA, RESOLUTION, SLOTS, form_of
from detectors.histories import home_batches
from detectors.households.survey import levels_of
from detectors.households.tensor import Levels
from meterwatch.compiled import kernel
from meterwatch.settings import Settings
from producers.files import ReadOptions
from streams.engine import Fleet
from streams.engine.grids import ring_levels
from streams.engine.state import RING_DAYS, State
from streams.store.live import live_fleets, live_settings

Batches = Iterator[tuple[list[str], list[Levels]]]  # some meters' ids, and each one's days x SLOTS
_CHUNK = 2048


def file_levels(files: Sequence[Path], options: ReadOptions, settings: Settings) -> Batches:
    for homes in home_batches(files, options, settings):
        yield [home.meter_id for home in homes], [levels_of(home) for home in homes]


def live_levels(settings: Settings) -> Batches:
    settings = live_settings(settings)
    for fleet in live_fleets(settings):
        yield from fleet_levels(fleet, calendar_of(settings.timezone))


def fleet_levels(fleet: Fleet, calendar: Calendar) -> Batches:
    """A daily total shows as a gap."""
    rows = fleet.meters.used()
    rows = rows[fleet.meters.records["blank"][rows] == 0]
    for first in range(0, len(rows), _CHUNK):
        some = rows[first : first + _CHUNK]
        levels = np.full((len(some), RING_DAYS, SLOTS), UNKNOWN, np.uint8)
        _fill(fleet.state(calendar), some, levels)
        yield fleet.ids(some), list(levels)


@kernel
def _fill(state: State, rows: NDArray[np.int64], out: NDArray[np.uint8]) -> None:
    ring = np.empty((RING_DAYS, SLOTS), np.uint8)
    for at, row in enumerate(rows):
        meter = state.meters[row]
        last = int(meter.newest_day)
        first = int(max(last - RING_DAYS + 1, meter.first_day, 0))
        ring_levels(state, meter, first, last, ring)
        for day in range(first, last + 1):
            if NO_DATA < form_of(meter.summaries, day) & RESOLUTION < DAILY:
                for slot in range(SLOTS):
                    out[at, day - first, slot] = ring[day % RING_DAYS, slot]
