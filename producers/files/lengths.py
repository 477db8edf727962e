"""Infers each interval's length from the spacing of its meter's stamps."""

import numpy as np
from numpy.typing import NDArray

from meterwatch.errors import InputError
from meterwatch.messages import MINUTES
from meterwatch.times import MINUTE_US
from producers.files.intake import Intake
from producers.files.records import Mask, Times, changes, fill_forward
from producers.files.spool import Records

# So many equal steps in a row are a length of their own, and not a string of gaps.
LONG_RUN = 12
SHORT_RUN = 3


def infer_lengths(records: Records, intake: Intake) -> None:
    """Fill in `minutes` where it is 0. `records` are by meter and stamp."""
    unknown = (records["minutes"] == 0) & (records["event"] == 0)
    if not unknown.any():
        return
    rows: slice | NDArray[np.intp] = slice(None)
    if not unknown.all():
        rows = np.flatnonzero(records["event"] == 0)
    meter, start = records["meter"][rows], np.ascontiguousarray(records["start"][rows])
    new = changes(meter, start)
    before, after = _lengths(meter[new], start[new], bool(records["mean_power"].any()))
    ends = (intake.of_origin(records, "ends") & ~intake.of_origin(records, "cumulative"))[rows]
    lengths = np.where(ends[new], before, after) if ends.any() else after
    if not new.all():
        lengths = lengths[np.cumsum(new) - 1]
    minutes = np.where(unknown[rows], lengths, records["minutes"][rows])
    if not minutes.all():
        # A meter with too few stamps to tell follows the rest of its file.
        origins = records["origin"][rows]
        for index in np.unique(origins[minutes == 0]):
            seen = minutes[(origins == index) & (minutes > 0)]
            usual = np.bincount(seen).argmax() if len(seen) else intake.origins[index].usual_minutes
            if not usual:
                raise InputError(
                    f"{intake.origins[index].name}: has too few stamps to tell the length of an "
                    "interval; give --minutes"
                )
            minutes[(origins == index) & (minutes == 0)] = usual
    records["minutes"][rows] = minutes


def _lengths(meter: NDArray[np.uint32], time: Times, eager: bool) -> tuple[Times, Times]:
    """The length of the interval that ends at each distinct stamp, and of the one that starts.

    Mean power is wrong under a wrong length, so `eager` follows a change on less evidence.
    """
    firsts = changes(meter)
    lasts = np.roll(firsts, -1)
    steps = np.clip((np.diff(time, append=time[-1]) + MINUTE_US // 2) // MINUTE_US, 1, 32_767)
    steps[np.abs(steps - 1440) == 60] = 1440
    steps[lasts] = 0

    runs = np.flatnonzero(firsts | changes(steps))
    step, count = steps[runs], np.diff(runs, append=len(steps))
    opens = firsts[runs]
    owner, heads = np.cumsum(opens) - 1, np.flatnonzero(opens)
    real, allowed = step > 0, np.isin(step, MINUTES)

    def per_meter(reduce: np.ufunc, values: NDArray[np.generic]) -> Times:
        result: Times = reduce.reduceat(values, heads)[owner]
        return result

    candidate = real & (count >= SHORT_RUN)
    if eager:
        candidate |= allowed & ((count >= 2) | (per_meter(np.add, candidate * 1) == 0))
    sure = candidate & ((count >= LONG_RUN) | ~_among_finer(step, allowed, opens))
    # With no run to go by, the shortest step is the length and the others are gaps.
    shortest = per_meter(np.minimum, np.where(allowed, step, 1 << 20))
    odd = per_meter(np.minimum, np.where(real, step, 1 << 20))
    odd[per_meter(np.add, count * real) < SHORT_RUN] = 0
    fallback = np.where(shortest < 1 << 20, shortest, odd)

    length = fill_forward(step * sure, sure, opens)
    closes = np.roll(opens, -1)
    ahead = fill_forward((step * sure)[::-1], sure[::-1], closes[::-1])[::-1]
    after = np.repeat(np.where(length > 0, length, np.where(ahead > 0, ahead, fallback)), count)
    return np.where(firsts, after, np.roll(after, 1)), after


def _among_finer(step: Times, allowed: Mask, opens: Mask) -> Mask:
    """Whether a run has a shorter step of its meter both before and after it."""
    closes = np.roll(opens, -1)
    among = np.zeros(len(step), np.bool_)
    for finer in np.unique(step[allowed]):
        here = step == finer
        earlier = fill_forward(here, here, opens)
        later = fill_forward(here[::-1], here[::-1], closes[::-1])[::-1]
        among |= (step > finer) & earlier & later
    return among
