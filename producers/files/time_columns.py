"""Finds the columns that say when: a stamp, or a date with a time or a numbered period."""

import re
from dataclasses import dataclass
from typing import Literal

import polars as pl

from meterwatch.errors import InputError
from meterwatch.times import DAY_US
from producers.files import names
from producers.files.layout import listed, named_columns
from producers.files.options import ReadOptions
from producers.files.records import NO_TIME
from producers.files.stamps import parse_stamps, parse_time_of_day
from producers.files.tables import Table
from producers.files.text import NoReadingsError

Shape = Literal["stamp", "date", "clock", "number"]
_SERIAL = re.compile(r"[3-7]\d{4}([.,]\d+)?")  # a spreadsheet's count of days


@dataclass(frozen=True)
class When:
    date: int  # a date, or a whole stamp
    clock: int | None = None
    number: int | None = None  # of the hour or other period within the day


@dataclass(frozen=True)
class TimeColumns:
    main: When
    side: Literal["start", "end"] | None  # what the names say that `main` marks
    end: When | None  # where both ends are given
    all: frozenset[int]


def find_time_columns(table: Table, options: ReadOptions) -> TimeColumns:
    if options.time_column:
        found = named_columns(table, options.time_column, "--time-column")
    else:
        found = [index for index, name in enumerate(table.names) if names.is_time(name)]
    shapes = {index: _shape(table, index, bool(options.time_column)) for index in found}

    def pick(side: str | None, *wanted: Shape) -> int | None:
        fits = [i for i in found if names.side(table.names[i]) == side and shapes[i] in wanted]
        return _surest(table, fits, shapes)

    def when(side: str | None) -> When | None:
        date = _first(pick(side, "stamp"), pick(side, "date"))
        clock, number = pick(side, "clock"), pick(side, "number")
        if date is not None and shapes[date] == "stamp":
            return When(date)
        if date is None and (clock, number) != (None, None):
            date = _first(*(pick(other, "date", "stamp") for other in (None, "start", "end")))
        elif clock is None and number is None and side:
            clock = pick(None, "clock")
        return None if date is None else When(date, clock, number if clock is None else None)

    start, end = when("start"), when("end")
    main, side = (start, "start") if start else (end, "end") if end else (when(None), None)
    if main is None:
        if found and all(table.sample[str(index)].is_null().all() for index in found):
            return TimeColumns(When(found[0]), None, None, frozenset(found))
        if found:
            cells = table.sample[str(found[0])].drop_nulls().head(1).to_list()
            raise InputError(
                f"{table.name}: {table.names[found[0]].strip()!r} holds {cells}, which is not a "
                "date such as 2024-03-31 23:30; correct it, or give --time-column"
            )
        raise NoReadingsError(
            f"{table.name}: no date or time among {listed(table)}; give --time-column, or "
            "--columns if the file has no header"
        )
    used = frozenset(index for index in found if shapes[index])
    return TimeColumns(main, side, end if start else None, used)  # type: ignore[arg-type]


def _first(*columns: int | None) -> int | None:
    return next((column for column in columns if column is not None), None)


def _shape(table: Table, index: int, chosen: bool) -> Shape | None:
    column = table.sample[str(index)].drop_nulls()
    if column.dtype == pl.Time:
        return "clock"
    if column.is_empty() or column.dtype.is_nested() or column.dtype == pl.Duration:
        return None
    column = column.unique(maintain_order=True).head(40)
    texts = [text.strip() for text in column.cast(pl.String) if any(map(str.isdigit, text))]
    if not texts:
        return None
    name = table.names[index]
    if names.is_numbered(name) or chosen:
        numbers = pl.Series(texts).cast(pl.Float64, strict=False)
        if ((numbers % 1 == 0) & (numbers <= 300)).sum() * 2 > len(texts):
            # An `interval` that never varies is a length.
            return None if names.key(name) == "interval" and len(texts) == 1 else "number"
    clocks = [text for text in texts if parse_time_of_day(text) and not _SERIAL.fullmatch(text)]
    if len(clocks) * 2 > len(texts):
        return "clock"
    for order in ("dmy", "mdy", "ymd"):
        stamps = parse_stamps(column, order)
        read = stamps.time != NO_TIME
        if read.sum() * 2 >= len(texts):
            return "stamp" if (stamps.utc | (stamps.time % DAY_US != 0))[read].any() else "date"
    return None


def _surest(table: Table, columns: list[int], shapes: dict[int, Shape | None]) -> int | None:
    """Of columns that could serve alike, one that is in UTC; otherwise they must agree."""
    if len(columns) < 2:
        return _first(*columns)
    if shapes[columns[0]] in ("stamp", "date"):
        stamps = {index: parse_stamps(table.sample[str(index)], "dmy") for index in columns}
        for index in columns:
            if stamps[index].utc.any() or in_utc(table.names[index]):
                return index
        if all((stamps[index].time == stamps[columns[0]].time).all() for index in columns):
            return columns[0]
    first, second = (table.names[index].strip() for index in columns[:2])
    raise InputError(
        f"{table.name}: both {first!r} and {second!r} may date the readings; give --time-column"
    )


def in_utc(name: str) -> bool:
    return names.key(name).endswith(("utc", "gmt")) or names.key(name).startswith(("utc", "gmt"))
