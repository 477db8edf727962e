"""A stored day as the grid of 48 clock half hours that the detectors read."""

import numpy as np
from numpy.typing import NDArray

from detectors.calendar import HALF_HOUR
from detectors.codes import LEVEL_OF_CODE, WH_OF_CODE, WH_OF_EXPORT_STEP
from detectors.days import DAILY, HALF_HOURLY, HOURLY, NO_DATA, SLOTS, Record, grid_levels
from meterwatch.compiled import kernel, lean_kernel
from streams.engine.state import (
    ESTIMATED,
    EXPORT_SHIFT,
    LENGTH,
    LONGEST_DAY,
    MINUTES_OF_FORM,
    POSITIONS,
    RING_DAYS,
    State,
    stored_day,
)

# The rows of a grid. The last three are by elapsed half hour, and are working space.
WH, EXPORT_WH, _ELAPSED_WH, _ELAPSED_EXPORT, _STEPS = range(5)
Grid = NDArray[np.float32]
_HALF_HOUR_FORM = int(np.flatnonzero(MINUTES_OF_FORM == 30)[0])


@kernel
def new_grid() -> Grid:
    return np.empty((_STEPS + 1, LONGEST_DAY), np.float32)


@lean_kernel
def assemble(state: State, meter: Record, day: int, grid: Grid) -> tuple[int, float]:
    """Fill the grid, with NaN where a half hour is missing or estimated.

    Returns the day's resolution, and the watt-hours that a clock change adds to the grid's sum.
    A reading that starts inside an earlier one is hidden by it. An hour that runs past midnight
    stands in for the day's first half hour.
    """
    length = min((state.midnight[day + 1] - state.midnight[day]) // HALF_HOUR, LONGEST_DAY)
    for slot in range(LONGEST_DAY):
        grid[WH, slot], grid[EXPORT_WH, slot] = np.nan, 0
        grid[_ELAPSED_WH, slot] = grid[_ELAPSED_EXPORT, slot] = grid[_STEPS, slot] = 0
    rings, resolution, step = state.rings, NO_DATA, 0
    while step < length * POSITIONS:
        slot, position = divmod(step, POSITIONS)
        cells = rings[max(meter.rings[position] - 1, 0)].days[day % RING_DAYS]
        form = np.int64(cells.form[slot]) if meter.rings[position] and cells.day == day else 0
        minutes = MINUTES_OF_FORM[form & LENGTH]
        steps = length * POSITIONS if minutes == 1440 else max(minutes // 5, 1)
        step += steps
        if not form or cells.energy[slot] & ESTIMATED:
            continue
        coarseness = DAILY if minutes == 1440 else HOURLY if minutes == 60 else HALF_HOURLY
        resolution, slots = max(resolution, coarseness), max(steps // POSITIONS, 1)
        for covered in range(slot, slot + slots):
            at = covered if covered < length else 0
            if covered < length or not grid[_STEPS, 0]:
                grid[_ELAPSED_WH, at] += WH_OF_CODE[cells.energy[slot]] / slots
                grid[_ELAPSED_EXPORT, at] += WH_OF_EXPORT_STEP[form >> EXPORT_SHIFT] / slots
                grid[_STEPS, at] += min(steps, POSITIONS)

    changed_wh, change = 0.0, state.clock_change[day]
    for elapsed in range(length):
        slot = elapsed if elapsed < change else elapsed + SLOTS - length
        if grid[_STEPS, elapsed] >= POSITIONS and slot >= 0:
            # The hour that autumn repeats shows its second passing, and both count in the total.
            changed_wh += grid[WH, slot] if grid[WH, slot] >= 0 else 0
            grid[WH, slot] = grid[_ELAPSED_WH, elapsed]
            grid[EXPORT_WH, slot] = grid[_ELAPSED_EXPORT, elapsed]
    # The hour that spring skips is no gap: it repeats its neighbour, and counts for nothing.
    for slot in range(change, min(change + SLOTS - length, SLOTS)):
        grid[WH, slot] = grid[WH, slot - 1 if slot else SLOTS - length]
        changed_wh -= grid[WH, slot] if grid[WH, slot] >= 0 else 0
    return resolution, changed_wh


@lean_kernel
def is_plain(state: State, stored: Record) -> bool:
    """Whether a day's cells are its grid already, as they are on most days of most meters."""
    plain = state.clock_change[stored.day] > LONGEST_DAY
    for slot in range(SLOTS):
        plain &= (stored.form[slot] == _HALF_HOUR_FORM) & (stored.energy[slot] < ESTIMATED)
    return bool(plain)


@kernel
def ring_levels(state: State, meter: Record, first: int, last: int, out: NDArray[np.uint8]) -> None:
    """Write the levels of the days from `first` to `last` to out: RING_DAYS x SLOTS."""
    grid, days = new_grid(), state.rings[meter.rings[0] - 1].days
    for day in range(first, last + 1):
        index = day % RING_DAYS
        stored = days[index]
        if stored.plain and stored.day == day:
            for slot in range(SLOTS):
                out[index, slot] = LEVEL_OF_CODE[stored.energy[slot]]
        else:
            assemble(state, meter, day, grid)
            grid_levels(grid[WH], grid[EXPORT_WH], out[index])


@lean_kernel
def flagged_on(state: State, meter: Record, day: int, kind: int) -> bool:
    stored = stored_day(state, meter, day)
    return bool(stored.day == day and stored.flagged >> kind & 1)
