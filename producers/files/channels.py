"""Adds up a meter's channels, so that each interval has one reading."""

import numpy as np

from meterwatch.times import HOUR_US, MINUTE_US
from producers.files.intake import Intake
from producers.files.records import changes
from producers.files.screening import MAX_KW, standing
from producers.files.spool import Records, join, sort_by


def merge_channels(records: Records, intake: Intake) -> Records:
    """`records` are by meter and start, and stay so. Meters with no channels are left alone."""
    if not records["channel"].any():
        return records
    split = np.isin(records["meter"], np.unique(records["meter"][records["channel"] > 0]))
    split &= records["event"] == 0
    others, rows = records.compress(~split), records.compress(split)
    # An error code in one channel would spoil the sum.
    limit = MAX_KW / 60 * np.abs(rows["minutes"])
    for name in ("kwh", "export"):
        wild = np.abs(rows[name]) > limit
        intake.report_records(rows, wild, "rejected as an error code")
        rows[name][wild] = np.nan
    rows = _one_per_channel(_to_common_length(rows, intake), intake)
    firsts = changes(rows["meter"], rows["start"])
    # Channel 0 is the whole meter, so it takes the place of the channels that it has values for.
    whole = rows.compress(firsts)
    merged = _add_up(rows, firsts)
    for name in ("kwh", "export"):
        stands = (whole["channel"] == 0) & ~np.isnan(whole[name])
        merged[name][stands] = whole[name][stands]
    return by_meter_and_start(join([others, merged]))


def by_meter_and_start(records: Records) -> Records:
    """Ties keep their order."""
    meter, start = records["meter"], records["start"]
    if ((meter[1:] > meter[:-1]) | ((meter[1:] == meter[:-1]) & (start[1:] >= start[:-1]))).all():
        return records
    since = start - start.min()
    ticks, rest = np.divmod(since, MINUTE_US)
    if rest.any():
        return records.take(np.lexsort((start, meter)))
    return sort_by(records, (meter - meter.min()).astype(np.int64) * (ticks.max() + 1) + ticks)


def _one_per_channel(rows: Records, intake: Intake) -> Records:
    order = np.lexsort((rows["channel"], np.cumsum(changes(rows["meter"], rows["start"]))))
    rows = rows.take(order)
    keys = (rows["meter"], rows["start"], rows["channel"])
    valued = ~np.isnan(rows["kwh"]) | ~np.isnan(rows["export"])
    firsts = changes(*keys)
    stands = standing(firsts, valued, rows["estimated"])
    intake.report_records(rows, valued & ~stands, "repeated or replaced, so counted once")
    return rows.compress(stands)


def _add_up(rows: Records, firsts: np.typing.NDArray[np.bool_]) -> Records:
    """A sum that lacks one of its parts is no evidence of low use, so it is an estimate."""
    heads = np.flatnonzero(firsts)
    sums = rows.take(heads)
    for name in ("kwh", "export"):
        known = ~np.isnan(rows[name])
        total = np.round(np.add.reduceat(np.where(known, rows[name], 0), heads), 9)
        sums[name] = np.where(np.logical_or.reduceat(known, heads), total, np.nan)
    blank = np.isnan(rows["kwh"]) & np.isnan(rows["export"])
    sums["estimated"] = np.logical_or.reduceat(rows["estimated"] | blank, heads)
    sums["estimated"] &= ~np.logical_and.reduceat(blank, heads)
    return sums


def _to_common_length(rows: Records, intake: Intake) -> Records:
    """Where a meter's channels differ in length within an hour, sum the finer ones."""
    firsts = changes(rows["meter"], rows["start"] // HOUR_US)
    heads, hour = np.flatnonzero(firsts), np.cumsum(firsts) - 1
    minutes = np.where(rows["minutes"] <= 60, rows["minutes"], 0)
    longest = np.maximum.reduceat(minutes, heads)[hour]
    mixed = np.logical_or.reduceat((minutes > 0) & (minutes != longest), heads)[hour] & (
        minutes > 0
    )
    if not mixed.any():
        return rows
    longest[longest == 15] = 30  # which 10 divides too
    parts = [rows.compress(~mixed)]
    for length in np.unique(minutes[mixed]):
        for common in np.unique(longest[mixed & (minutes == length)]):
            part = rows.compress(mixed & (minutes == length) & (longest == common))
            part = _one_per_channel(part, intake)
            part["start"] -= part["start"] % (int(common) * MINUTE_US)
            part["minutes"] = common
            part = part.take(np.lexsort((part["start"], part["channel"], part["meter"])))
            parts.append(_add_up(part, changes(part["meter"], part["channel"], part["start"])))
    rows = join(parts)
    return rows.take(np.lexsort([rows[name] for name in ("line", "origin", "start", "meter")]))
