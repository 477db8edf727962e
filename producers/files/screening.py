"""Marks the readings that stand, and reports those that repeat others or cannot be right."""

import time

import numpy as np

from meterwatch.errors import InputError
from meterwatch.limits import FIRST_YEAR, MAX_AHEAD_SECONDS
from meterwatch.messages import MINUTES
from meterwatch.times import DAY_US, MINUTE_US, SECOND_US
from producers.files.clocks import to_wall
from producers.files.intake import Intake
from producers.files.records import Mask, Times, changes
from producers.files.spool import Records

# No supply point draws this much, so a value beyond it is an error code under any `max_kw`.
MAX_KW = 100_000
BAD_LENGTH = "rejected for a length other than 5, 10, 15, 30 or 60 minutes or a day"
_FIRST = int(np.datetime64(f"{FIRST_YEAR}-01-01", "us").astype(np.int64))


def standing(firsts: Mask, valued: Mask, estimated: Mask) -> Mask:
    """One row of each group: an actual before an estimate before a blank, and then the last."""
    if firsts.all():
        return firsts
    merit = (valued * (2 - estimated)).astype(np.int64) * len(firsts) + np.arange(len(firsts))
    stands = np.zeros(len(firsts), np.bool_)
    stands[np.maximum.reduceat(merit, np.flatnonzero(firsts)) % len(firsts)] = True
    return stands


def split_net(records: Records, intake: Intake) -> None:
    """A negative value is an export. Unless that is stated, it is no evidence of low use."""
    rows = np.flatnonzero(records["kwh"] < 0)
    if not len(rows) or intake.options.net is False:
        return
    negative = records[rows]
    stated = intake.of_origin(negative, "net") | bool(intake.options.net)
    limit = np.where(stated, MAX_KW, intake.options.max_kw) * negative["minutes"] / 60
    net = (-negative["kwh"] <= limit) & np.isnan(negative["export"])
    what = "negative, so taken as an export and marked as estimated (see --net and --no-net)"
    intake.report_records(negative, net & ~stated, what)
    records["export"][rows[net]], records["kwh"][rows[net]] = -negative["kwh"][net], 0
    records["estimated"][rows[net & ~stated]] = True


def screen(records: Records, intake: Intake) -> None:
    """Set `kept`. `records` are by meter and start."""
    start, minutes = np.ascontiguousarray(records["start"]), records["minutes"].astype(np.int64)
    kwh, export = np.ascontiguousarray(records["kwh"]), np.ascontiguousarray(records["export"])
    reading = records["event"] == 0
    valued = ~(np.isnan(kwh) & np.isnan(export))
    high = np.fmax(kwh, export)
    zone = intake.options.timezone
    last = int(time.time() + MAX_AHEAD_SECONDS) * SECOND_US
    faults = {
        BAD_LENGTH: ~np.isin(minutes, MINUTES, kind="table"),
        f"rejected as before {FIRST_YEAR} or in the future": (start < _FIRST) | (start > last),
        "rejected as off the grid of its interval": _off_grid(start, minutes, zone),
        "rejected as negative": (kwh < 0) | (export < 0),
        "rejected as an error code": high > minutes * (MAX_KW / 60),
    }
    for what, fault in faults.items():
        intake.report_records(records, valued & fault, what)
        valued &= ~fault
    firsts = changes(records["meter"], start)
    kept = valued & standing(firsts, valued, records["estimated"])
    intake.report_records(records, valued & ~kept, "repeated or replaced, so counted once")
    _check_one_meter(records, valued, firsts, intake)
    records["kept"] = kept | ~reading

    max_kw = intake.options.max_kw
    what = f"above {max_kw:,g} kW, which detection rejects unless the setting max_kw is raised"
    intake.report_records(records, kept & (high > minutes * (max_kw / 60)), what)
    if (daily := kept & (minutes == 1440)).any():
        daily[daily] = to_wall(start[daily], zone) % DAY_US > 60 * MINUTE_US
        what = f"for a day that does not start at midnight in {zone}: detection needs --timezone"
        intake.report_records(records, daily, what)


def _off_grid(start: Times, minutes: Times, zone: str) -> Mask:
    # Hours may start on any half hour.
    grid = np.clip(minutes, 1, 30) * MINUTE_US
    # numpy divides by one number many times faster than by an array.
    step = grid[0] if (grid == grid[0]).all() else grid
    off: Mask = (start // step * step != start) & (minutes != 1440)
    if off.any():
        off[off] = to_wall(start[off], zone) % grid[off] != 0
    return off


def _check_one_meter(records: Records, valued: Mask, firsts: Mask, intake: Intake) -> None:
    """Several meters under one file's name would pass for revisions of each other."""
    if firsts.all() or not any(origin.nameless for origin in intake.origins):
        return
    actual = valued & ~records["estimated"] & intake.of_origin(records, "nameless")
    clash = ~firsts & actual & np.roll(actual, 1) & (records["kwh"] != np.roll(records["kwh"], 1))
    clashes = np.bincount(records["meter"], clash)
    crowded = (clashes >= 3) & (clashes * 4 > np.bincount(records["meter"], valued))
    for row in np.flatnonzero(clash & crowded[records["meter"]])[:1]:
        raise InputError(
            f"{intake.at(records[row])}: many intervals have several different values, as if from "
            "several meters; give --meter-column, or --meter-id if they are one meter's revisions"
        )
