"""What one scored day shows: a fault that the GRU names, a stuck meter, or a week of zeros."""

import math

import numpy as np
from numpy.typing import NDArray

from detectors.codes import WH_OF_CODE
from detectors.days import (
    DAILY,
    RESOLUTION,
    SLOTS,
    TOTAL,
    Record,
    Summaries,
    form_of,
    is_whole,
    total_code,
)
from detectors.faults.tensor import (
    ABOVE_HIGH,
    BELOW_MEAN,
    BRANCH_LINE_FAULT,
    CHANNELS,
    CLASSES,
    CONTEXT_DAYS,
    FIGURES,
    INTERMITTENT_SURGE,
    IS_ZERO,
    MAIN_LINE_FAULT,
    MEAN_DISTANCE,
    SECOND_NEAREST,
    USAGE_DROP,
    USAGE_SURGE,
)
from meterwatch.compiled import lean_kernel

NOTHING = -1
FINDING = np.dtype(
    [
        ("kind", "<i4"),
        ("first_day", "<i4"),
        ("last_day", "<i4"),
        ("first_slot", "<i4"),
        ("hours", "<f4"),
        ("score", "<f4"),
    ],
    align=True,
)

# Ordinary days that end an episode. They also leave time for a correction to retract it.
QUIET_DAYS = 3
ZERO_DAYS = 7
STUCK_READINGS = 24
_IN_USE_WH = 200
_HABIT_DISTANCE = 0.4
_SHORTEST_LINE_FAULT_HOURS = 1.5


@lean_kernel
def note(finding: Record, kind: int, first_day: int, last_day: int) -> None:
    finding.kind, finding.first_day, finding.last_day = kind, first_day, last_day
    finding.first_slot, finding.hours, finding.score = 0, 24, 1


@lean_kernel
def likeliest_fault(logits: NDArray[np.float32], resolution: int) -> tuple[int, float]:
    """logits: CLASSES. The likeliest kind, and its log odds against a normal day."""
    best = USAGE_DROP
    for kind in range(1, CLASSES - 1):
        visible = resolution != DAILY or kind == USAGE_SURGE
        if visible and logits[1 + kind] > logits[1 + best]:
            best = kind
    return best, float(logits[1 + best] - logits[0])


@lean_kernel
def describe_fault(finding: Record, kind: int, day: int, tensor: NDArray[np.float32]) -> None:
    """Say when the fault in a day's tensor began, and for how many hours it shows.

    Whatever the network says, what the meter has shown twice before is a habit, and no finding.
    """
    if tensor[SECOND_NEAREST] < _HABIT_DISTANCE * tensor[MEAN_DISTANCE]:
        return
    note(finding, kind, day, day)
    if kind in (USAGE_DROP, USAGE_SURGE):
        sign = 1 if kind == USAGE_SURGE else -1
        totals = tensor[SLOTS * CHANNELS + TOTAL :: FIGURES]
        for back in range(1, CONTEXT_DAYS):
            if sign * totals[back] < max(0.6 * sign * totals[0], 0.3):
                break
            finding.first_day = day - back
        return
    # The stretch with the most evidence. Bursts are scattered, so they count wherever they fall.
    best = running = 0.0
    start = 0
    for slot in range(SLOTS):
        at = slot * CHANNELS
        if kind == MAIN_LINE_FAULT:
            gain = 1.0 if tensor[at + IS_ZERO] else -2.0
        elif kind == BRANCH_LINE_FAULT:
            gain = -tensor[at + BELOW_MEAN] - 0.6
        else:
            gain = 1.0 if tensor[at + ABOVE_HIGH] > 0.2 else 0.0
        if running <= 0:
            running, start = 0.0, slot
        running += gain
        if running > best:
            best, finding.first_slot = running, start
            finding.hours = (best if kind == INTERMITTENT_SURGE else slot + 1 - start) / 2
    if not best or (kind != INTERMITTENT_SURGE and finding.hours < _SHORTEST_LINE_FAULT_HOURS):
        finding.kind = NOTHING


@lean_kernel
def equal_days(summaries: Summaries, day: int, first: int, last: int) -> tuple[int, int]:
    """The first and last of the unbroken run of days, around `day`, that share its total."""
    code = total_code(summaries, day)
    begin = end = day
    while begin > first and _totals(summaries, begin - 1, code):
        begin -= 1
    while end < last and _totals(summaries, end + 1, code):
        end += 1
    return begin, end


@lean_kernel
def _totals(summaries: Summaries, day: int, code: int) -> bool:
    return form_of(summaries, day) & RESOLUTION != 0 and total_code(summaries, day) == code


@lean_kernel
def zeros_are_unusual(summaries: Summaries, first: int, zeros_begin: int) -> bool:
    """Whether the meter was in use before the zeros, and has no habit of weeks without use."""
    used = run = zero_weeks = 0
    for day in range(first, zeros_begin):
        if is_whole(summaries, day):
            wh = WH_OF_CODE[total_code(summaries, day)]
            run = run + 1 if wh == 0 else 0
            zero_weeks += run == ZERO_DAYS
            used += wh >= _IN_USE_WH and day >= zeros_begin - 28
    return used >= 7 and zero_weeks < 2 and run < ZERO_DAYS


@lean_kernel
def repeats_are_unusual(earlier: NDArray[np.float32], stride: int, wh: float) -> bool:
    """Whether a meter that gave `earlier` (NaN in gaps) would hardly repeat `wh` by itself.

    A coarse register repeats a small value under any steady load, and so does a steady load.
    """
    pairs = repeats = resolution = 0
    for at in range(stride, len(earlier)):
        if earlier[at] > 0 and earlier[at - stride] >= 0:
            pairs += 1
            repeats += earlier[at] == earlier[at - stride]
            resolution = math.gcd(resolution, int(earlier[at] * stride + 0.5))
    return pairs >= 14 and repeats < 0.35 * pairs and wh * stride >= 6 * resolution
