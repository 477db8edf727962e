"""Reads a table's time columns as instants, and as lengths where both ends are given."""

import re
from functools import cached_property
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from meterwatch.errors import InputError
from meterwatch.messages import MINUTES
from meterwatch.times import DAY_US, HOUR_US, MINUTE_US
from producers.files import names
from producers.files.clocks import FIXED_CLOCK, day_starts, to_utc
from producers.files.layout import publisher_of
from producers.files.options import ReadOptions
from producers.files.records import NO_TIME, Mask, Origin, Times
from producers.files.stamps import (
    Stamps,
    distinct,
    find_date_order,
    needs_date_order,
    parse_stamps,
    parse_time_of_day,
    to_datetime,
    written_other_way,
)
from producers.files.tables import Table
from producers.files.time_columns import When, find_time_columns, in_utc


class Moments(NamedTuple):
    time: Times  # UTC, or NO_TIME
    fold: NDArray[np.int16]
    minutes: Times  # 0: not stated
    filler: Mask  # a blank or zero for a time that the clock skipped
    doubtful: Mask  # a zero that may be such a filler


class Timeline:
    def __init__(self, table: Table, options: ReadOptions, origin: Origin) -> None:
        self.table, self.options, self.origin = table, options, origin
        self.columns = find_time_columns(table, options)
        self.publisher = publisher_of(table)
        main = self.columns.main
        in_name = any(in_utc(table.names[i]) for i in (main.date, main.clock) if i is not None)
        self.zone = "Etc/UTC" if in_name else self.publisher.zone or options.timezone
        self.order = options.date_order
        if not self.order and needs_date_order(table.sample[str(main.date)]):
            dates = (chunk[str(main.date)] for chunk in table.chunks())
            self.order = find_date_order(dates, table.name, self.publisher.date_order)
        self.side = self.columns.side
        if not (self.columns.end or table.wide_names):
            self.side = options.stamps or self.side or ("end" if self.publisher.ends else None)
        origin.usual_minutes = self.publisher.minutes
        self._started = False

    def read(self, chunk: pl.DataFrame, empty: Mask) -> Moments:
        """`empty` marks the rows that are blank or zero."""
        stamps = self._stamps(chunk, self.columns.main)
        self._check_order(chunk, stamps.time == NO_TIME)
        minutes = np.zeros(chunk.height, np.int64)
        filler = np.zeros(chunk.height, np.bool_)
        if self.columns.main.number is not None:
            filler = self._add_periods(chunk, stamps, minutes, empty)
        elif self.columns.end:
            minutes = self._lengths(stamps, self._stamps(chunk, self.columns.end))
        self._describe(stamps, chunk)
        fold, doubtful = np.zeros(chunk.height, np.int16), np.zeros(chunk.height, np.bool_)
        time, local = stamps.time, ~stamps.utc & (stamps.time != NO_TIME)
        if local.any() and self.zone not in ("UTC", "Etc/UTC"):
            days = local & ~stamps.timed
            time[days] = day_starts(time[days], self.zone)
            local &= stamps.timed
            wall = time.copy()
            instants = to_utc(wall[local], self.zone, ends=self.origin.ends)
            time[local], fold[local], doubtful[local] = instants
            skipped = local & (time == NO_TIME)
            filler |= skipped & empty
            for row in np.flatnonzero(skipped & ~empty)[:1].tolist():
                raise InputError(
                    f"{self.origin.at(chunk['line'][row])}: the clocks of {self.zone} skipped "
                    f"{to_datetime(wall[row]):%Y-%m-%d %H:%M}; give --timezone with the file's "
                    f"zone, or with {FIXED_CLOCK}"
                )
        return Moments(time, fold, minutes, filler, doubtful & empty)

    def _describe(self, stamps: Stamps, chunk: pl.DataFrame) -> None:
        origin, read = self.origin, stamps.time != NO_TIME
        if self.side is None and stamps.day_end.any():
            if self._started:
                raise InputError(
                    f"{origin.at(chunk['line'][int(stamps.day_end.argmax())])}: 24:00 suggests "
                    "that stamps mark the end of an interval; give --stamps end or --stamps start"
                )
            self.side = "end"
        self._started = True
        dates_only = read.any() and not stamps.timed[read].any()
        if dates_only:
            origin.usual_minutes = 1440
        # A date alone names the day itself, unless the user says otherwise.
        origin.ends = self.side == "end" and not (dates_only and self.columns.side != "end")
        origin.ends |= dates_only and self.options.stamps == "end"
        if (read & ~stamps.utc).any():
            origin.zone = "UTC" if self.zone == "Etc/UTC" else self.zone
            origin.wall_clock = self.zone == self.options.timezone
        origin.zone = origin.zone or "the zone that each states"

    def _stamps(self, chunk: pl.DataFrame, when: When) -> Stamps:
        stamps = parse_stamps(chunk[str(when.date)], self.order)
        if when.clock is None:
            return stamps
        texts, codes = distinct(chunk[str(when.clock)])
        clocks = [parse_time_of_day(text) for text in texts]
        time = np.array([clock.time if clock else -1 for clock in clocks], np.int64)[codes]
        offset = np.array([(clock and clock.offset) or 0 for clock in clocks], np.int64)[codes]
        utc = np.array([bool(clock and clock.offset is not None) for clock in clocks], bool)[codes]
        read = (time >= 0) & (stamps.time != NO_TIME)
        whole = np.where(read, stamps.time // DAY_US * DAY_US + time - offset, NO_TIME)
        return Stamps(whole, utc | stamps.utc, read, time == DAY_US)

    def _check_order(self, chunk: pl.DataFrame, unread: Mask) -> None:
        if not unread.any():
            return
        rows = chunk.filter(unread).select("line", text=pl.col(str(self.columns.main.date)))
        rows = rows.cast({"text": pl.String}).drop_nulls().unique("text", maintain_order=True)
        rows = rows.filter(parse_stamps(rows["text"], self.order).time == NO_TIME)
        for line, text in rows.head(1000).rows():
            if written_other_way(text, self.order):
                raise InputError(
                    f"{self.origin.at(line)}: {text.strip()!r} is no date in the order "
                    f"{self.order or 'dmy'}; make the dates agree, or correct --date-order"
                )

    def _lengths(self, start: Stamps, end: Stamps) -> Times:
        """0 where an end is wrong or a clock change is in the way: the spacing will tell."""
        read = (start.time != NO_TIME) & (end.time != NO_TIME) & (start.utc == end.utc)
        span = np.where(read, (end.time - start.time + MINUTE_US // 2) // MINUTE_US, 0)
        # Some label the repeated hour's first interval with the time at which the clocks went back.
        back = np.flatnonzero(read & ~start.utc & (span < 0) & np.isin(span + 60, MINUTES))
        back = back[to_utc(start.time[back], self.zone).fold == 0]
        start.time[back[to_utc(start.time[back] - HOUR_US, self.zone).fold != 0]] -= HOUR_US
        span += 1440 * (span < -60)
        span += np.isin(span + 1, MINUTES)  # as in 00:00 to 00:59
        span[np.isin(span, (1380, 1500))] = 1440
        usual = np.isin(span, MINUTES)
        # Lengths that are odd throughout are real, and are refused later.
        stated = usual if usual.sum() * 2 >= (span > 0).sum() else span > 0
        return np.where(stated, span, 0)

    def _numbers(self, chunk: pl.DataFrame) -> Times:
        text = chunk[str(self.columns.main.number)].cast(pl.String)
        text = text.str.normalize("NFKC").str.strip_chars()
        numbers = text.cast(pl.Float64, strict=False).to_numpy()
        whole = (numbers >= 0) & (numbers <= 300) & (numbers == np.floor(numbers))
        return np.where(whole, numbers, -1).astype(np.int64)

    @cached_property
    def _periods(self) -> tuple[int, int, dict[int, int]]:
        """The first period's number, the minutes in one, and each day's last that has a value."""
        lowest, last = 1, dict[int, int]()
        for chunk in self.table.chunks():
            if self.table.wide_names:
                cells = chunk[str(len(self.table.names) - 1)].cast(pl.String)
                chunk = chunk.filter(cells.str.strip_chars() != "")
            days = parse_stamps(chunk[str(self.columns.main.date)], self.order).time
            numbers = self._numbers(chunk)
            lowest = int(numbers[numbers >= 0].min(initial=lowest))
            highest = pl.DataFrame({"day": days, "n": numbers}).group_by("day").max()
            last |= {day: max(number, last.get(day, 0)) for day, number in highest.rows()}
        last = {day: number + 1 - lowest for day, number in last.items() if day != NO_TIME}
        usual = float(np.median(list(last.values()) or [24]))
        name = self.table.names[self.columns.main.number or 0]
        hourly = usual <= 25 and not re.search("period|interval|slot", names.key(name))
        fits = (m for m in MINUTES[:-1] if abs(usual * m - 1440) <= 60)
        known = self.options.minutes or (self.publisher.zone and self.publisher.minutes)
        minutes = known or next(fits, 60 * hourly)
        if not minutes:
            raise InputError(f"{self.table.name}: {name!r} has no known length; give --minutes")
        if lowest and usual * minutes < 1380 and self.side is None:
            raise InputError(
                f"{self.table.name}: {name!r} may count from 0 or from 1; give --stamps start if "
                "from 0, or --stamps end if from 1"
            )
        return (0 if self.options.stamps == "start" else lowest), minutes, last

    def _add_periods(self, chunk: pl.DataFrame, days: Stamps, minutes: Times, empty: Mask) -> Mask:
        """Move each date to the end of its numbered period, and say which rows are fillers.

        On a day of 23 or 25 hours, numbers either follow the clock or run on without a break. The
        day's last number tells which.
        """
        first, length, last = self._periods
        self.side = "end"
        number = self._numbers(chunk) + 1 - first
        read = (number > 0) & (days.time != NO_TIME)
        dates, which = np.unique(np.where(read, days.time, 0), return_inverse=True)
        midnight = day_starts(dates, self.zone)
        day = day_starts(dates + DAY_US, self.zone) - midnight
        reach = np.array([last.get(date, 0) for date in dates.tolist()]) * length * MINUTE_US
        runs_on = np.where(day > DAY_US, reach > DAY_US, (day < DAY_US) & (reach <= day))[which]
        elapsed = number * length * MINUTE_US
        beyond = read & (elapsed > np.where(runs_on, day[which], DAY_US))
        clock_hour = beyond & ~empty & (elapsed <= DAY_US + HOUR_US)
        for row in np.flatnonzero(clock_hour & (days.time // DAY_US % 7 == 3))[:1].tolist():
            raise InputError(
                f"{self.origin.at(chunk['line'][row])}: a day has 25 hours, which it does not in "
                f"{self.zone}; give --timezone with the meters' zone"
            )
        time = np.where(runs_on, midnight[which], days.time) + elapsed
        days.time[:] = np.where(read & ~beyond, time, NO_TIME)
        days.utc[:], days.timed[:], minutes[:] = runs_on, True, length
        filler: Mask = beyond & empty
        return filler
