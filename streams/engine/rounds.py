"""A round takes meters up to a due day and fills its tensors. The networks and `judging` follow.

A meter's next reading waits until its due day is judged, so its alerts cannot depend on how its
readings were batched. Speed comes from taking many meters through a round together.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.days import (
    SLOTS,
    YEAR,
    Record,
    form_of,
    summarise,
)
from detectors.episodes import LOG, THEFT
from detectors.faults.tensor import (
    CONTEXT_DAYS,
    FAULT_KINDS,
    SHORTEST_HISTORY,
    fill_fault_tensor,
)
from detectors.findings import FINDING, NOTHING
from detectors.theft.evidence import STRIDE
from detectors.theft.tensor import fill_theft_tensor, pivot_of
from meterwatch.compiled import kernel, lean_kernel
from streams.engine.checks import check_day
from streams.engine.grids import EXPORT_WH, WH, assemble, is_plain, new_grid, ring_levels
from streams.engine.state import (
    HEAD,
    RING_DAYS,
    SCORES,
    STILL_OFF,
    State,
    erase_summaries,
    oldest_day,
    stored_day,
    touch,
    touch_day,
    touch_summary,
)
from streams.engine.validation import ACCEPTED, EVENT
from streams.engine.window import is_ordinary, place, take

# One meter in a round.
JOB = np.dtype(
    [
        ("row", "<i8"),
        ("cause", "<i8"),  # the entry that it took last
        ("next", "<i8"),
        ("day", "<i8"),  # the day to score, or 0 for an event
        ("fault", "<i8"),  # its row among the fault tensors, or -1
        ("theft", "<i8"),
        ("pivot", "<i8"),
        ("usual_wh", "<f8"),
        ("finding", FINDING),
        ("log", LOG),
    ],
    align=True,
)


@kernel
def chain(
    rows: NDArray[np.int32], outcomes: NDArray[np.uint8], meters: int
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Each meter's first usable entry, and each entry's successor of the same meter, or -1."""
    following, firsts = np.empty(len(rows), np.int32), np.empty(len(rows), np.int32)
    latest = np.zeros(meters, np.int32)
    count = 0
    for at in range(len(rows)):
        if outcomes[at] == ACCEPTED or outcomes[at] == EVENT:
            if latest[rows[at]]:
                following[latest[rows[at]] - 1] = at
            else:
                firsts[count], count = at, count + 1
            latest[rows[at]], following[at] = at + 1, -1
    return firsts[:count], following


@lean_kernel
def advance(
    state: State,
    entries: NDArray[Any],
    rows: NDArray[np.int32],
    following: NDArray[np.int32],
    waiting: NDArray[np.int32],
    now: int,
    jobs: NDArray[Any],
    count: int,
    outcomes: NDArray[np.uint8],
) -> tuple[int, int]:
    """Take each meter's entries up to a due day or an event.

    The `count` meters of the last round go on, and `waiting` ones join while `jobs` has room.
    Returns the number of jobs, and of waiting meters that were started.
    """
    kept = started = 0
    for turn in range(count + len(waiting)):
        if turn < count:
            row, cause, at = jobs[turn].row, jobs[turn].cause, jobs[turn].next
        elif kept < len(jobs):
            at = cause = np.int64(waiting[started])
            row, started = np.int64(rows[at]), started + 1
        else:
            break
        meter, event = state.meters[row], False
        while at >= 0 and not meter.due and not event:
            entry = entries[at]
            meter.heard_at, meter.blank, event = now, False, entry.event != 0
            if not event:
                ordinary = is_ordinary(meter, entry)
                outcomes[at] = place(state, row, entry) if ordinary else take(state, row, entry)
            cause, at = at, np.int64(following[at])
        touch(state.meters_changed, row, HEAD)
        if meter.due or event:
            job, kept = jobs[kept], kept + 1
            job.row, job.cause, job.next = row, cause, at
            job.day = 0 if event else _next_due(state, meter)
    return kept, started


@lean_kernel
def _next_due(state: State, meter: Record) -> int:
    days, day = state.rings[meter.rings[0] - 1].days, 2**31
    for index in range(RING_DAYS):
        if meter.due >> index & 1:
            day = min(day, days[index].day)
    meter.due &= ~(1 << day % RING_DAYS)
    meter.unscored &= ~(1 << day % RING_DAYS)
    return day


@kernel
def prepare(
    state: State,
    jobs: NDArray[Any],
    fault_tensors: NDArray[np.float32],
    theft_tensors: NDArray[np.uint8],
) -> tuple[int, int]:
    """Summarise each due day and fill its tensors. Returns how many of each were filled."""
    faults = thefts = 0
    grid = new_grid()
    levels, candidates = np.empty((RING_DAYS, SLOTS), np.uint8), np.empty(RING_DAYS, np.int64)
    for job in jobs:
        row, day, meter = job.row, job.day, state.meters[job.row]
        job.fault, job.theft, job.finding.kind = -1, -1, NOTHING
        if day <= max(meter.newest_day - YEAR, 0):
            continue
        _summarise(state, row, day, grid)
        if day < oldest_day(meter) or meter.off_until == STILL_OFF:
            continue
        check_day(state, row, day, grid, job.finding)

        first = max(oldest_day(meter), meter.newest_day - RING_DAYS + 1)
        seasoned = day - meter.first_day >= SHORTEST_HISTORY
        if job.finding.kind == NOTHING and seasoned and day > first:
            ring_levels(state, meter, first, meter.scored_day, levels)
            usual = candidates[: _unsuspected_days(meter, first, candidates)]
            if fill_fault_tensor(levels, meter.summaries, day, usual, fault_tensors[faults]):
                job.fault, faults = faults, faults + 1

        episode, newest = meter.episodes[THEFT], int(np.int64(meter.scored_day))
        its_turn = (newest + meter.phase) // STRIDE > (meter.suspicion.day + meter.phase) // STRIDE
        if its_turn or (episode.since and episode.first_day <= day <= meter.suspicion.day):
            job.pivot = pivot_of(newest, episode.first_day if episode.since else 0)
            job.usual_wh = fill_theft_tensor(
                meter.summaries, oldest_day(meter), newest, job.pivot, theft_tensors[thefts]
            )
            if job.usual_wh:
                job.theft, thefts = thefts, thefts + 1
    return faults, thefts


@kernel
def _summarise(state: State, row: int, day: int, grid: NDArray[np.float32]) -> None:
    meter = state.meters[row]
    resolution, changed_wh = assemble(state, meter, day, grid)
    summarise(grid[WH], grid[EXPORT_WH], resolution, changed_wh, meter.summaries[day % YEAR])
    if meter.off_from <= day <= meter.off_until:
        erase_summaries(state, row, day, day)
    stored = stored_day(state, meter, day)
    stored.plain = is_plain(state, stored)
    # The days after a late one were scored without it.
    for later in range(day + 1, min(day + CONTEXT_DAYS, meter.scored_day + 1)):
        if stored_day(state, meter, later).day == later and form_of(meter.summaries, later):
            meter.unscored |= 1 << later % RING_DAYS
            meter.deadline = 0
    meter.scored_day = max(meter.scored_day, day)
    touch_day(state, meter, day)
    touch_summary(state, row, day)
    touch(state.meters_changed, row, SCORES)


@lean_kernel
def _unsuspected_days(meter: Record, first: int, out: NDArray[np.int64]) -> int:
    """List the days from `first` on that lie outside the open fault episodes."""
    skip_from, skip_to, count = 2**31, 0, 0
    for kind in range(FAULT_KINDS):
        if meter.episodes[kind].since:
            skip_from = min(skip_from, meter.episodes[kind].first_day)
            skip_to = max(skip_to, meter.episodes[kind].last_day)
    for day in range(first, meter.scored_day + 1):
        if not skip_from <= day <= skip_to:
            out[count], count = day, count + 1
    return count
