"""Wall clocks: local times to UTC, the repeated hour, and changes that the zone lacks."""

from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from numpy.typing import NDArray

from meterwatch.errors import InputError
from meterwatch.times import DAY_US, HOUR_US, MINUTE_US, SECOND_US
from producers.files.intake import Intake
from producers.files.records import NO_TIME, Mask, Times, changes
from producers.files.spool import Records
from producers.files.stamps import to_datetime

# Where clocks change, as (month, its Sunday's first possible day): Europe, America, Australasia.
_BACK = {(10, 25), (11, 1), (4, 1)}
_FORWARD = {(3, 25), (3, 8), (10, 1)}
FIXED_CLOCK = "a fixed offset such as Etc/UTC or Etc/GMT-1 if its clock never changes"


class Instants(NamedTuple):
    time: Times  # NO_TIME where the clock never showed that time
    fold: NDArray[np.int16]  # minutes to the other instant that may be meant
    at_skip: Mask  # an end stamp on either edge of the skipped hour


def to_utc(wall: Times, zone: str, *, ends: bool = False) -> Instants:
    """An interval that ends as the clocks change may be stamped by the old clock or the new."""
    instants = Instants(wall.copy(), np.zeros(len(wall), np.int16), np.zeros(len(wall), np.bool_))
    if zone in ("UTC", "Etc/UTC"):
        return instants
    known = np.flatnonzero((wall > -3650 * DAY_US) & (wall < 80_000 * DAY_US))
    plain = _unambiguous(wall[known], zone)
    instants.time[known] = plain
    odd = plain == NO_TIME
    if ends:
        odd |= _unambiguous(wall[known] - SECOND_US, zone) == NO_TIME
    rows = known[odd]
    times, which = np.unique(wall[rows], return_inverse=True)
    found = []
    for time in times.tolist():
        now = _instants(time, zone)
        before = (
            [instant + SECOND_US for instant in _instants(time - SECOND_US, zone)] if ends else now
        )
        first = (now or before or [NO_TIME])[0]
        other = next((instant for instant in now + before if instant != first), first)
        found.append((first, (other - first) // MINUTE_US, bool(now) != bool(before)))
    if found:
        instants.time[rows], instants.fold[rows], instants.at_skip[rows] = np.array(found)[which].T
    return instants


def _unambiguous(wall: Times, zone: str) -> Times:
    naive = pl.Series(wall).cast(pl.Datetime("us"))
    aware = naive.dt.replace_time_zone(zone, ambiguous="null", non_existent="null")
    return aware.to_physical().fill_null(NO_TIME).to_numpy()


def _instants(wall: int, zone: str) -> list[int]:
    clock = to_datetime(wall).replace(tzinfo=ZoneInfo(zone))
    early, late = (round(clock.replace(fold=fold).timestamp() * SECOND_US) for fold in (0, 1))
    return [] if early > late else sorted({early, late})


def to_wall(utc: Times, zone: str) -> Times:
    if zone in ("UTC", "Etc/UTC"):
        return utc
    aware = pl.Series(np.clip(utc, -3650 * DAY_US, 80_000 * DAY_US)).cast(pl.Datetime("us", "UTC"))
    return aware.dt.convert_time_zone(zone).dt.replace_time_zone(None).to_physical().to_numpy()


def add_days(utc: Times, days: Times | int, zone: str) -> Times:
    """The same clock time, some local days later."""
    return day_starts(to_wall(utc, zone) + days * DAY_US, zone)


def day_starts(wall: Times, zone: str) -> Times:
    """Where the clocks skip midnight, the day starts an hour later."""
    time = to_utc(wall, zone).time
    skipped = time == NO_TIME
    time[skipped] = to_utc(wall[skipped] + HOUR_US, zone).time
    return time


def unfold(records: Records) -> None:
    """Move the second pass through a repeated hour to its own instants.

    `records` are by meter, and then in file order, which may be newest first.
    """
    rows = np.flatnonzero(records["fold"])
    if not len(rows):
        return
    series = np.cumsum(changes(records["meter"], records["origin"])) - 1
    steps = np.sign(np.diff(records["start"], prepend=0)) * ~changes(series)
    direction = np.where(np.bincount(series, steps) < 0, -1, 1)[series[rows]]
    folded = records[rows]
    early = folded["start"] + np.minimum(folded["fold"], 0).astype(np.int64) * MINUTE_US
    frame = pl.DataFrame(
        {"row": rows, "series": series[rows], "order": rows * direction, "early": early}
        | {name: folded[name] for name in ("channel", "event", "fold")}
        | {"value": np.nan_to_num(folded["kwh"]) - np.nan_to_num(folded["export"])}
    ).sort("series", "order")
    stamp = ["series", "channel", "event", "early", "fold"]
    # With whole rows doubled as well, the second pass is told by its value.
    differs = pl.col("value") != pl.col("value").first()
    second = pl.when(differs.any()).then(differs).otherwise(pl.int_range(pl.len()) > 0)
    frame = frame.with_columns(
        late=pl.when(pl.len() > 1).then(second).over(stamp), night=pl.col("early") // (7 * DAY_US)
    )
    # An end stamp that is merely doubled must not move onto an instant that another stamp has.
    instant = pl.col("early") + pl.col("late") * pl.col("fold").abs().cast(pl.Int64) * MINUTE_US
    for back in (True, False):
        frame = frame.with_columns(instant=instant, alike=~differs.any().over(stamp))
        taken = pl.col("fold").n_unique().over("series", "channel", "instant") > 1
        undo = taken & pl.col("alike") & ((pl.col("fold") < 0) == back)
        frame = frame.with_columns(late=pl.when(undo).then(back).otherwise("late"))
    frame = frame.with_columns(
        # A time that is there once belongs to the pass of the row before it.
        pl.coalesce(
            "late",
            pl.when(pl.col("fold") < 0).then(True),
            pl.col("late").forward_fill().over("series", "channel", "night"),
            False,
        )
    )
    later = frame["late"].to_numpy() * np.abs(frame["fold"].to_numpy().astype(np.int64)) * MINUTE_US
    records["start"][frame["row"].to_numpy()] = frame["early"].to_numpy() + later


def check_clock_changes(records: Records, intake: Intake) -> None:
    """Refuse an hour that most meters repeat or skip on a night when clocks change elsewhere.

    `records` are by meter and stamp.
    """
    zone = intake.options.timezone
    if zone.startswith("Etc/") or not any(origin.wall_clock for origin in intake.origins):
        return
    usable = intake.of_origin(records, "wall_clock") & ~np.isnan(records["kwh"])
    # Day 3 of 1970 was a Sunday. The margins hold its small hours in any zone.
    near = records.compress(
        usable & ((records["start"] - 5 * DAY_US // 2) % (7 * DAY_US) < 5 * DAY_US // 4)
    )
    wall = to_wall(near["start"], zone)
    night = (wall // DAY_US % 7 == 3) & (wall % DAY_US <= 5 * HOUR_US) & (near["minutes"] <= 60)
    for day in np.unique(wall[night] // DAY_US).tolist():
        date = to_datetime(day * DAY_US)
        sunday = {(date.month, date.day - back) for back in range(7)}
        if not sunday & (_BACK | _FORWARD):
            continue
        rows = near.compress(night & (wall // DAY_US == day))
        rows = rows.take(np.lexsort([rows[name] for name in ("channel", "origin", "meter")]))
        firsts = changes(rows["meter"], rows["origin"], rows["channel"])
        series, count = np.cumsum(firsts) - 1, int(firsts.sum())
        steps = np.where(firsts, -1, np.diff(rows["start"], prepend=0) // MINUTE_US)
        length = rows["minutes"].astype(np.int64)
        if sunday & _BACK:
            odd = (steps == 0) & (rows["estimated"] == np.roll(rows["estimated"], 1))
            differs = np.bincount(series, odd & (rows["kwh"] != np.roll(rows["kwh"], 1))) > 0
            shows = differs & (np.bincount(series, odd * length) == 60)
        else:
            hour = to_wall(rows["start"], zone) % DAY_US
            odd = (
                (steps == length + 60)
                & (hour >= 2 * HOUR_US)
                & (hour - length * MINUTE_US <= 3 * HOUR_US)
            )
            odd &= (hour % HOUR_US == 0) | (hour % HOUR_US == length * MINUTE_US)
            shows = np.bincount(series, odd) == 1
            shows &= np.bincount(series, ~firsts & (steps != length)) == 1
            if shows.any():
                shows &= _seldom_has_gaps(records.compress(usable), rows["meter"][firsts])
        if shows.sum() * 2 > count:
            first = rows[np.flatnonzero(odd & shows[series])[0]]
            raise InputError(
                f"{intake.at(first)}: an hour is {'repeated' if sunday & _BACK else 'skipped'} on "
                f"{date:%Y-%m-%d}, when the clocks of {zone} do not change; give --timezone with "
                f"the meters' zone, or with {FIXED_CLOCK}"
            )


def _seldom_has_gaps(records: Records, meters: NDArray[np.uint32]) -> Mask:
    steps = np.diff(records["start"], prepend=0) // MINUTE_US
    gaps = np.bincount(records["meter"], ~changes(records["meter"]) & (steps > records["minutes"]))
    seldom: Mask = (gaps <= 1 + np.bincount(records["meter"]) // 500)[meters]
    return seldom
