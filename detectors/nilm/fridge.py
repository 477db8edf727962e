"""Watches a home's fridge for the end of its cycling.

Time without a cycle counts against the fridge, and each cycle like its usual ones takes some of
that time back. So a few cycles that the network misses, or invents, decide nothing. The mains
says how far to believe it: a busy home hides cycles, and a compressor that stops leaves a step.
"""

from typing import Any

import numpy as np

from detectors.nilm.grid import HOUR, MINUTE, Watts
from meterwatch.compiled import kernel

NOTHING, OPENED, UPDATED, RECOVERED, EXPIRED = range(5)

WATCH = np.dtype(
    [
        # The open episode, in slots since 1970. `opened` is 0 if there is none.
        ("since", "i8"),
        ("opened", "i8"),
        ("reported", "i8"),
        ("resumed", "i8"),  # the start of the latest unbroken series of usual cycles
        # From `since` on: the slots watched, the fridge's watts summed, and the lowest mains.
        ("watched", "f8"),
        ("metered", "f8"),
        ("lowest", "f8"),
        ("overdue", "f8"),
        # The usual cycle, and the usual mains while the fridge rests.
        ("watts", "f8"),
        ("on_slots", "f8"),
        ("period", "f8"),
        ("floor", "f8"),
        ("habit", "f8"),  # the length of the last rest that ended by itself within a day
        # The cycle under way.
        ("run_watts", "f8"),
        ("run_slots", "i4"),
        ("rest_slots", "i4"),
        ("cycle_slots", "i4"),
        ("cycles", "i4"),
        ("series", "i4"),
    ],
    align=True,
)

# Cycles to see before a fridge is watched, and in a row before it has recovered.
LEARNING_CYCLES, RECOVERY_CYCLES = 14, 8
LEAST_OVERDUE, MOST_OVERDUE = 6 * HOUR, 10 * HOUR
WEEK = 7 * 24 * HOUR
# Below this the supply is off, which says nothing about the fridge.
_LIVE_WATTS = 3.0
# The mains before a hop that `follow` looks back on.
LEAD_IN = 15 * MINUTE
# What a slot counts for while other loads could hide a cycle.
_BUSY_PACE = 0.75
_REST = 2 * MINUTE


@kernel
def follow(watch: Any, first_slot: int, mains: Watts, fridge: Watts, may_open: bool) -> int:
    """Take in one hop, and return the episode's step.

    `mains` starts LEAD_IN slots before `fridge`, and all of it is known.
    """
    pace = _pace(watch, mains[-max(len(fridge), LEAD_IN) :])
    for at in range(len(fridge)):
        if mains[LEAD_IN + at] >= _LIVE_WATTS:
            _follow_slot(watch, first_slot + at, fridge[at], pace)
        if watch.run_slots and watch.rest_slots >= _REST:
            _end_cycle(watch, first_slot + at, mains[: LEAD_IN + at + 1])
            watch.run_slots, watch.run_watts = 0, 0.0
    now, level = first_slot + len(fridge), np.median(mains[LEAD_IN:])
    # The first hours may still hold the fridge's last rest.
    watch.lowest = level if watch.watched <= 2 * HOUR else min(watch.lowest, level)
    if watch.opened:
        if watch.series >= RECOVERY_CYCLES:
            return RECOVERED
        if now - watch.opened >= 4 * WEEK:
            return EXPIRED
        if now - watch.reported >= WEEK:
            watch.reported = now
            return UPDATED
    elif watch.overdue >= max(min(max(5 * watch.period, LEAST_OVERDUE), MOST_OVERDUE), watch.habit):
        if watch.cycles < LEARNING_CYCLES:
            _start_again(watch)
        elif may_open:
            watch.opened = watch.reported = now
            watch.series = 0
            return OPENED
    return NOTHING


@kernel
def settle(watch: Any, step: int) -> None:
    """Clear an episode that has closed, once its figures have been read."""
    if step == RECOVERED:
        rest = watch.resumed - watch.since
        watch.habit = 1.25 * rest if rest < 16 * HOUR else 0.0
        watch.opened, watch.overdue, watch.watched = 0, 0.0, 0.0
    elif step == EXPIRED:
        _start_again(watch)


@kernel
def _start_again(watch: Any) -> None:
    watch.opened = watch.cycles = watch.series = watch.cycle_slots = 0
    watch.overdue = watch.watched = 0.0


@kernel
def _pace(watch: Any, mains: Watts) -> float:
    """A mains that stays within half the fridge's watts, but for spikes, has hidden no switch."""
    ordered, tenth = np.sort(mains), len(mains) // 10
    calm = ordered[-1 - tenth] - ordered[tenth] < 0.5 * watch.watts
    return 1.0 if calm or watch.cycles < LEARNING_CYCLES else _BUSY_PACE


@kernel
def _follow_slot(watch: Any, slot: int, fridge: float, pace: float) -> None:
    if watch.watched == 0:
        watch.since, watch.metered = slot, 0.0
    watch.watched += 1
    watch.metered += fridge
    watch.overdue += pace
    watch.cycle_slots += 1
    if fridge > 0:
        if watch.run_slots and watch.rest_slots:
            _doubt_run(watch)
        watch.run_watts += fridge
        watch.run_slots, watch.rest_slots = watch.run_slots + 1, 0
    else:
        watch.rest_slots += 1


@kernel
def _doubt_run(watch: Any) -> None:
    """A compressor runs without a break. The network's guesses under larger loads flicker."""
    kept = watch.run_slots * 4 // 5
    watch.run_watts *= kept / watch.run_slots
    watch.run_slots = kept


@kernel
def _end_cycle(watch: Any, slot: int, mains: Watts) -> None:
    """`mains` ends at `slot`, which is the last of the run's first two minutes of rest."""
    watts, periods = watch.run_watts / watch.run_slots, 1.0
    if watch.run_slots < 3 * MINUTE:
        return
    if watch.cycles >= LEARNING_CYCLES:
        if not (0.65 < watts / watch.watts < 2.5 and 0.45 < watch.run_slots / watch.on_slots < 4):
            return
        before, after = mains[-_REST - MINUTE : -_REST], mains[-_REST : -_REST + MINUTE]
        fall = (np.median(before) - np.median(after)) / watch.watts
        if abs(fall) < 0.3:
            return
        periods = 2.0 if 0.6 < fall < 1.6 else 0.5
        # A cycle that took in part of another load counts, but must not become the usual.
        watts = min(watts, 1.15 * watch.watts)
    if watch.cycle_slots > 1.8 * watch.period or not watch.series:
        watch.series, watch.resumed = 0, slot + 1 - watch.run_slots - watch.rest_slots
    watch.series += 1
    if not watch.opened:
        watch.cycles = min(watch.cycles + 1, 30)
        weight = 1 / watch.cycles
        watch.watts += weight * (watts - watch.watts)
        watch.on_slots += weight * (min(watch.run_slots, 2 * HOUR) - watch.on_slots)
        watch.period += weight * (min(watch.cycle_slots, 3 * HOUR) - watch.period)
        # It falls at once and rises slowly, to follow the quiet hours.
        rise = mains[-1] - watch.floor
        watch.floor += rise if rise < 0 or watch.cycles == 1 else 0.005 * min(rise, 100.0)
        # Only a regular series clears all doubt.
        credit = watch.overdue if watch.series >= 5 else periods * watch.period
        watch.overdue = max(watch.overdue - credit, 0.0)
        if watch.overdue == 0:
            watch.watched = 0.0
    watch.cycle_slots = 0


def never_rests(watch: Any) -> bool:
    """A compressor that runs on lifts the mains' floor by its own watts."""
    return bool(watch["lowest"] - watch["floor"] > 0.7 * watch["watts"])
