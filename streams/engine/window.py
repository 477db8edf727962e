"""Where a reading goes in its meter's four weeks, and which days it makes due for scoring."""

import numpy as np

from detectors.calendar import DAY
from detectors.days import Record
from meterwatch.compiled import lean_kernel
from meterwatch.limits import LATE_DAYS
from streams.engine.state import (
    CASES,
    ESTIMATED,
    LENGTH,
    LONGEST_DAY,
    MINUTES_OF_FORM,
    MOST_HELD,
    POSITIONS,
    RING_DAYS,
    SCORES,
    State,
    erase_summaries,
    touch,
)
from streams.engine.validation import ACCEPTED, DUPLICATE, FAR_AHEAD, LATE, REVISED, STEP_SECONDS

GRACE_SECONDS = 6 * 3600


@lean_kernel
def take(state: State, row: int, entry: Record) -> int:
    """Store a reading, and return its outcome.

    One that lies far ahead of the meter's clock is held aside: it may be a wrong stamp, and
    following it would make every true reading late. The clock follows when a second such reading
    comes with no ordinary one between them, as after an outage.
    """
    meter = state.meters[row]
    if _is_far(meter, entry):
        witness, meter.witness = meter.witness, entry.start
        close_by = abs(entry.start - witness) <= LATE_DAYS * DAY
        if not witness or witness == entry.start or not (close_by or meter.held_count == MOST_HELD):
            return _hold(state, row, entry)
        _release(state, row, max(witness, entry.start) if close_by else min(witness, entry.start))
        if entry.start > witness and not close_by:
            meter.witness = entry.start
            return _hold(state, row, entry)
    elif meter.held_count:
        _release(state, row, entry.start)
    return place(state, row, entry)


@lean_kernel
def is_ordinary(meter: Record, entry: Record) -> bool:
    """Whether `take` would only `place` the reading."""
    return not meter.held_count and not _is_far(meter, entry)


@lean_kernel
def _is_far(meter: Record, entry: Record) -> bool:
    return bool(entry.start > meter.clock + DAY + 7 * 60 * MINUTES_OF_FORM[entry.form & LENGTH])


@lean_kernel
def _outcome(energy: int, form: int, entry: Record) -> int:
    """What a reading does to the one that is stored for its start."""
    if not form:
        return ACCEPTED
    same = energy == entry.energy and form == entry.form
    return DUPLICATE if same or entry.energy & ESTIMATED > energy & ESTIMATED else REVISED


@lean_kernel
def _hold(state: State, row: int, entry: Record) -> int:
    meter = state.meters[row]
    at, outcome = 0, ACCEPTED
    while at < meter.held_count and meter.held[at].start != entry.start:
        at += 1
    if at < meter.held_count:
        outcome = _outcome(meter.held[at].energy, meter.held[at].form, entry)
    elif at == MOST_HELD:
        return FAR_AHEAD
    else:
        meter.held_count += 1
    if outcome != DUPLICATE:
        meter.held[at] = entry
        touch(state.meters_changed, row, CASES)
    return outcome


@lean_kernel
def _release(state: State, row: int, latest_start: int) -> None:
    """Place the held readings up to `latest_start`, oldest first."""
    meter = state.meters[row]
    while meter.held_count:
        oldest = 0
        for at in range(np.int64(meter.held_count)):
            oldest = at if meter.held[at].start < meter.held[oldest].start else oldest
        if meter.held[oldest].start > latest_start:
            return
        place(state, row, meter.held[oldest])
        meter.held_count -= 1
        meter.held[oldest] = meter.held[meter.held_count]
        touch(state.meters_changed, row, CASES)


@lean_kernel
def place(state: State, row: int, entry: Record) -> int:
    meter, day = state.meters[row], entry.day
    if day < meter.newest_day - LATE_DAYS:
        return LATE
    if day > meter.newest_day or day < meter.first_day:
        _start_day(state, row, day)
    midnight, day_end = state.midnight[day], state.midnight[day + 1]
    slot, position = divmod((entry.start - midnight) // STEP_SECONDS, POSITIONS)
    index = day % RING_DAYS
    stored = _claim(state.rings[meter.rings[0] - 1].days[index], day)
    cells = _claim(state.rings[meter.rings[position] - 1].days[index], day)
    outcome = _outcome(cells.energy[slot], cells.form[slot], entry)
    whole = (day_end - midnight) // 60
    minutes, was_complete = _minutes(entry.form, whole), stored.minutes >= whole
    if outcome != DUPLICATE:
        stored.minutes = min(stored.minutes + minutes - _minutes(cells.form[slot], whole), 65_535)
        cells.energy[slot], cells.form[slot], stored.plain = entry.energy, entry.form, False
        touch(state.rings_changed, meter.rings[0] - 1, 1 + index)
        touch(state.rings_changed, meter.rings[position] - 1, 1 + index)
        if not meter.unscored or day_end + GRACE_SECONDS < meter.deadline:
            meter.deadline = day_end + GRACE_SECONDS
        meter.unscored |= 1 << index

    end = entry.start + 60 * minutes
    # A day that is being sent again is scored at its end, not once for each revised reading.
    if stored.minutes >= whole and (not was_complete or end >= day_end):
        meter.due |= meter.unscored & 1 << index
    if end > meter.clock:
        meter.clock, meter.witness = end, 0
        if end >= meter.deadline:
            _stop_waiting(state, meter)
    return outcome


@lean_kernel
def _minutes(form: int, whole_day: int) -> int:
    minutes = int(MINUTES_OF_FORM[form & LENGTH])
    return whole_day if minutes == 1440 else minutes


@lean_kernel
def _claim(stored: Record, day: int) -> Record:
    if stored.day != day:
        stored.day, stored.minutes, stored.flagged, stored.reported = day, 0, 0, 0
        for slot in range(LONGEST_DAY):
            stored.energy[slot] = stored.form[slot] = 0
    return stored


@lean_kernel
def _start_day(state: State, row: int, day: int) -> None:
    meter = state.meters[row]
    if not meter.first_day or (day < meter.first_day and not meter.restarted):
        meter.first_day = day
        touch(state.meters_changed, row, SCORES)
    if day > meter.newest_day:
        erase_summaries(state, row, meter.newest_day + 1, day)
        meter.newest_day = day


@lean_kernel
def _stop_waiting(state: State, meter: Record) -> None:
    """Make due the unscored days that the clock has passed by six hours."""
    days = state.rings[meter.rings[0] - 1].days
    meter.deadline = 2**62
    for index in range(RING_DAYS):
        if meter.unscored >> index & 1:
            deadline = state.midnight[days[index].day + 1] + GRACE_SECONDS
            if deadline <= meter.clock:
                meter.due |= 1 << index
            else:
                meter.deadline = min(meter.deadline, deadline)
