"""The findings that need no model: a stuck meter, and a week without consumption."""

import numpy as np

from detectors.codes import WH_OF_CODE
from detectors.days import (
    DAILY,
    FORM,
    HOURLY,
    PARTIAL,
    RESOLUTION,
    SLOTS,
    YEAR,
    Record,
    form_of,
    is_whole,
    total_code,
)
from detectors.episodes import NO_CONSUMPTION, STUCK
from detectors.findings import (
    STUCK_READINGS,
    ZERO_DAYS,
    equal_days,
    note,
    repeats_are_unusual,
    zeros_are_unusual,
)
from meterwatch.compiled import kernel
from streams.engine.grids import WH, Grid, assemble, new_grid
from streams.engine.state import RING_DAYS, State, oldest_day, touch_summary


@kernel
def check_day(state: State, row: int, day: int, grid: Grid, finding: Record) -> None:
    """Note what the day just summarised from `grid` shows."""
    meter = state.meters[row]
    if not is_whole(meter.summaries, day):
        return
    if total_code(meter.summaries, day) == 0:
        first, last = equal_days(meter.summaries, day, oldest_day(meter), meter.newest_day)
        if meter.episodes[NO_CONSUMPTION].since or (
            last - first + 1 >= ZERO_DAYS
            and zeros_are_unusual(meter.summaries, oldest_day(meter), first)
        ):
            note(finding, NO_CONSUMPTION, first, last)
    elif form_of(meter.summaries, day) & RESOLUTION == DAILY:
        _stuck_totals(meter, day, finding)
    else:
        _stuck_intervals(state, meter, day, grid, finding)
    # A flat day whose value differs from yesterday's may be forged, so it stays evidence of theft.
    if finding.kind == STUCK and finding.first_day < day:
        for stuck in range(finding.first_day, finding.last_day + 1):
            meter.summaries[stuck % YEAR, FORM] |= PARTIAL
            touch_summary(state, row, stuck)


@kernel
def _stuck_totals(meter: Record, day: int, finding: Record) -> None:
    summaries = meter.summaries
    first, last = equal_days(summaries, day, oldest_day(meter), meter.newest_day)
    if last - first + 1 < STUCK_READINGS:
        return
    begin = max(oldest_day(meter), first - 56)
    earlier = np.empty(max(first - begin, 0), np.float32)
    for other in range(begin, first):
        wh = WH_OF_CODE[total_code(summaries, other)]
        earlier[other - begin] = wh if is_whole(summaries, other) else np.nan
    wh = WH_OF_CODE[total_code(summaries, day)]
    if meter.episodes[STUCK].since or repeats_are_unusual(earlier, 1, wh):
        note(finding, STUCK, first, last)


@kernel
def _stuck_intervals(state: State, meter: Record, day: int, grid: Grid, finding: Record) -> None:
    """Find a run of 24 hours that takes in the day's first half hour."""
    wh, leading = grid[WH, 0], 1
    if not wh > 0:
        return
    while leading < SLOTS and grid[WH, leading] == wh:
        leading += 1
    # A run that barely reaches into this day fills yesterday to within an hour.
    if leading < 2 and not meter.episodes[STUCK].since:
        return
    other, trailing = new_grid(), 0
    assemble(state, meter, day - 1, other)
    while trailing < SLOTS and other[WH, SLOTS - 1 - trailing] == wh:
        trailing += 1
    if leading + trailing < SLOTS:
        return
    if not meter.episodes[STUCK].since:
        begin = max(oldest_day(meter), meter.newest_day - RING_DAYS + 1)
        earlier = np.empty(max(day - 1 - begin, 0) * SLOTS, np.float32)
        for past in range(begin, day - 1):
            assemble(state, meter, past, other)
            for slot in range(SLOTS):
                earlier[(past - begin) * SLOTS + slot] = other[WH, slot]
        stride = 2 if form_of(meter.summaries, day) & RESOLUTION == HOURLY else 1
        if len(earlier) < 3 * SLOTS or not repeats_are_unusual(earlier, stride, wh):
            return
    note(finding, STUCK, max(day - (trailing > 0), oldest_day(meter)), day)
    finding.first_slot = -trailing % SLOTS if finding.first_day < day else 0
