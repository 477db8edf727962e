"""How the findings of single days, in whatever order they come, make episodes of every kind but
theft."""

import numpy as np

from detectors.calendar import HALF_HOUR
from detectors.codes import WH_OF_CODE
from detectors.days import DAILY, RESOLUTION, SLOTS, Record, form_of, is_whole, total_code
from detectors.episodes import (
    EXPIRED,
    INTERVAL_KINDS,
    NO_CONSUMPTION,
    RECOVERED,
    RETRACTED,
    STUCK,
    THEFT,
    begin,
    close,
    report,
)
from detectors.faults.tensor import FAULT_KINDS
from detectors.findings import NOTHING, QUIET_DAYS, STUCK_READINGS, ZERO_DAYS
from meterwatch.compiled import lean_kernel
from streams.engine.grids import flagged_on
from streams.engine.state import (
    CASES,
    RING_DAYS,
    State,
    oldest_day,
    stored_day,
    touch,
    touch_day,
)

# After this long the ring holds too few earlier days, and the change is the meter's new usual.
LONGEST_FAULT = 14


@lean_kernel
def judge_day(state: State, row: int, day: int, finding: Record, log: Record) -> None:
    meter = state.meters[row]
    stored = stored_day(state, meter, day)
    was_flagged, stored.flagged = stored.flagged, 0
    if finding.kind != NOTHING:
        _take_finding(state, row, finding, log)
    for kind in range(INTERVAL_KINDS):
        episode = meter.episodes[kind]
        if kind == THEFT or not episode.since:
            continue
        touch(state.meters_changed, row, CASES)
        disproved = was_flagged >> kind & 1 and finding.kind != kind
        if disproved and not _still_stands(state, meter, episode, kind, day):
            close(episode, kind, RETRACTED, meter.summaries, log)
        elif _days_after(meter, episode.last_day) >= QUIET_DAYS:
            close(episode, kind, RECOVERED, meter.summaries, log)
        elif kind < FAULT_KINDS and log.today - episode.first_day >= LONGEST_FAULT:
            close(episode, kind, EXPIRED, meter.summaries, log)
        else:
            report(episode, kind, meter.summaries, log)


@lean_kernel
def _take_finding(state: State, row: int, finding: Record, log: Record) -> None:
    meter, kind = state.meters[row], int(np.int64(finding.kind))
    episode = meter.episodes[kind]
    first_day = max(finding.first_day, oldest_day(meter))
    # Only the last day of a GRU's finding is its verdict; the others are an estimate of its start.
    first_flagged = finding.last_day if kind < FAULT_KINDS else first_day
    known = False
    for day in range(max(first_flagged, finding.last_day - RING_DAYS) - 1, finding.last_day + 2):
        stored = stored_day(state, meter, day)
        if stored.day == day:
            known |= stored.reported >> kind & 1 != 0
            if first_flagged <= day <= finding.last_day:
                stored.flagged |= 1 << kind
                stored.reported |= 1 << kind
                touch_day(state, meter, day)
    if episode.since and finding.last_day >= episode.first_day - QUIET_DAYS:
        episode.last_day = max(episode.last_day, finding.last_day)
        episode.score = max(episode.score, finding.score)
        return
    if known:
        return
    # A late day may show a fault that came and went before the one that is open.
    earlier = episode.since != 0
    if earlier:
        episode = log.spare
    elapsed = finding.first_slot
    if elapsed >= state.clock_change[first_day]:
        elapsed += (state.midnight[first_day + 1] - state.midnight[first_day]) // HALF_HOUR - SLOTS
    begin(episode, state.midnight[first_day] + elapsed * HALF_HOUR, first_day, finding.last_day)
    episode.score, episode.detail = finding.score, finding.hours
    episode.wh = _usual_wh(meter, first_day)
    report(episode, kind, meter.summaries, log)
    if earlier:
        close(episode, kind, RECOVERED, meter.summaries, log)


@lean_kernel
def _still_stands(state: State, meter: Record, episode: Record, kind: int, day: int) -> bool:
    """Whether enough flagged days remain, now that `day` is not one of them."""
    first = max(episode.first_day - QUIET_DAYS, meter.newest_day - RING_DAYS + 1)
    if episode.first_day < first:
        return True
    flagged = last = 0
    for other in range(first, episode.last_day + 1):
        if flagged_on(state, meter, other, kind):
            flagged, last = flagged + 1, other
    episode.last_day = max(last or episode.last_day, episode.first_day)
    if kind == STUCK:
        daily = form_of(meter.summaries, day) & RESOLUTION == DAILY
        return flagged >= (STUCK_READINGS if daily else 2)
    return flagged >= (ZERO_DAYS if kind == NO_CONSUMPTION else 1)


@lean_kernel
def _days_after(meter: Record, day: int) -> int:
    measured = 0
    for other in range(max(day + 1, oldest_day(meter)), meter.scored_day + 1):
        measured += form_of(meter.summaries, other) & RESOLUTION != 0
    return measured


@lean_kernel
def _usual_wh(meter: Record, day: int) -> float:
    """The mean of the whole days in the four weeks before `day`, or else around it."""
    for end in (day, meter.scored_day + 1):
        wh, days = 0.0, 0
        for other in range(max(oldest_day(meter), day - 28), end):
            if other != day and is_whole(meter.summaries, other):
                wh, days = wh + WH_OF_CODE[total_code(meter.summaries, other)], days + 1
        if days:
            return wh / days
    return 0.0
