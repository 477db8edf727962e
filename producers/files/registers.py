"""Turns a register's running totals into the energy of each interval."""

import numpy as np
from numpy.typing import NDArray

from meterwatch.errors import InputError
from meterwatch.times import MINUTE_US
from producers.files.clocks import add_days
from producers.files.intake import Intake
from producers.files.records import Floats, Mask, changes, fill_forward
from producers.files.spool import Records, join

# Energy over a longer gap says nothing about any one interval.
MAX_SPREAD = 96
_ENOUGH_STEPS = 8


def check_kind(records: Records, intake: Intake) -> None:
    """Refuse totals that were taken for interval values, and the reverse.

    `records` are by meter and stamp.
    """
    if intake.options.cumulative is not None:
        return
    if records["channel"].any():
        records = records.take(np.lexsort((records["channel"], records["meter"])))
    heads = np.flatnonzero(changes(records["meter"], records["channel"]))
    kwh = np.ascontiguousarray(records["kwh"])
    rising, falling = np.append(False, kwh[1:] > kwh[:-1]), np.append(False, kwh[1:] < kwh[:-1])
    rising[heads] = falling[heads] = False
    rises, falls = (np.add.reduceat(steps, heads, dtype=np.int32) for steps in (rising, falling))
    steps = np.diff(heads, append=len(kwh)) - 1
    low, high = np.fmin.reduceat(kwh, heads), np.fmax.reduceat(kwh, heads)
    with np.errstate(invalid="ignore", over="ignore"):
        far_up = (steps >= 200) | (kwh[heads] * steps > 10 * (high - low)) | (falls > 0)
    climbs = (falls * 50 <= steps) & (rises * 2 >= steps) & (high >= 50) & far_up
    cumulative = intake.of_origin(records[heads], "cumulative")
    judged = steps >= _ENOUGH_STEPS
    # A few large values that differ by a hair are a register too.
    hair = (high >= 500) & (high > kwh[heads]) & (high < 1.01 * kwh[heads]) & (falls <= 1)
    climbs = np.where(judged, climbs, hair) & ~intake.of_origin(records[heads], "intervals")
    judged = np.where(cumulative, judged, steps >= 2)
    wrong = judged & np.where(cumulative, falls * 4 > steps, climbs)
    if wrong.sum() * 2 > judged.sum():
        first = wrong.argmax()
        raise InputError(
            f"{intake.origins[records['origin'][heads[first]]].name}: the values "
            f"{'often fall, unlike' if cumulative[first] else 'keep rising, like'} a register's "
            "running total; give --cumulative or --no-cumulative"
        )


def to_intervals(records: Records, intake: Intake) -> Records:
    """`records` are register readings by meter and stamp. Each direction becomes a channel."""
    parts = [records[:0]]
    for name, other in (("kwh", "export"), ("export", "kwh")):
        part = records.compress(np.isfinite(records[name]))
        part[other] = np.nan
        part["channel"][part["channel"] == 0] = intake.channel(f"register of {name}")
        # The last of a stamp's readings stands, an actual one if there is any.
        keys = (~part["estimated"], part["start"], part["channel"], part["meter"])
        part = part.take(np.lexsort(keys))
        part = part.compress(np.roll(changes(part["meter"], part["channel"], part["start"]), -1))
        if len(part):
            glitches = _glitches(part[name], changes(part["meter"], part["channel"]))
            intake.report_records(part, glitches, "passed over, as a glitch of the register")
            parts.append(_differences(part.compress(~glitches), name, intake))
    return join(parts)


def _glitches(total: Floats, firsts: Mask) -> Mask:
    """Readings that leave the register's course, which then goes on as before."""
    lasts = np.roll(firsts, -1)
    positive = total > 0
    before = fill_forward(total, positive, firsts)
    after = fill_forward(total[::-1], positive[::-1], lasts[::-1])[::-1]
    # A new meter may start at zero, but does not then leap in one step.
    leap = (before <= 0) & (after > 50)
    dropouts = ~positive & (((before > 0) & (after >= before)) | leap)
    rows = np.flatnonzero(~dropouts)
    series, values = np.cumsum(firsts)[rows], total[rows]
    earlier, later = np.roll(values, 1), np.roll(values, -1)
    inside = ~changes(series) & ~np.roll(changes(series), -1)
    dropouts[rows] = inside & (later >= earlier) & ((values < earlier) | (values > later))
    glitches: Mask = dropouts
    return glitches


def _differences(readings: Records, name: str, intake: Intake) -> Records:
    continues = np.flatnonzero(~changes(readings["meter"], readings["channel"]))
    rows, following = readings.take(continues - 1), readings.take(continues)
    minutes = (following["start"] - rows["start"]) / MINUTE_US
    count = np.maximum(np.rint(minutes / np.maximum(rows["minutes"], 1)), 1).astype(np.int64)
    energy = following[name] - rows[name]
    broken = (energy < 0) | (energy > intake.options.max_kw * minutes / 60)
    intake.report_records(following, broken, "with a register that fell or leapt, so unknown")
    long = ~broken & (count > MAX_SPREAD)
    intake.report_records(
        following, long, f"after a gap of over {MAX_SPREAD} intervals, so unknown"
    )
    count[broken | long] = 1
    rows[name] = np.where(broken | long, np.nan, np.round(energy / count, 9))
    rows["estimated"] |= following["estimated"] | (count > 1)
    rows["line"] = following["line"]

    rows = rows.repeat(count)
    nth: NDArray[np.int64] = np.arange(len(rows)) - np.repeat(np.cumsum(count) - count, count)
    days = (rows["minutes"] == 1440) & (nth > 0)
    rows["start"][days] = add_days(rows["start"][days], nth[days], intake.options.timezone)
    rows["start"] += nth * ~days * rows["minutes"] * MINUTE_US
    return rows
