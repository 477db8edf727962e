"""Dates and times as people write them. The order of day and month is never guessed."""

import re
from collections.abc import Iterable
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from meterwatch.errors import InputError
from meterwatch.times import DAY_US, EPOCH, HOUR_US, MINUTE_US, SECOND_US, day_number
from producers.files.options import DateOrder
from producers.files.records import NO_TIME, Mask, Times

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_OFFSETS = {"z": 0, "utc": 0, "gmt": 0, "cet": 1, "cest": 2, "mez": 1, "mesz": 2}
_OFFSETS |= {"aest": 10, "aedt": 11, "pst": -8, "pdt": -7}
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    r"(?:(\d{1,4}|[a-z]{3,9})([-/. ]) ?(\d\d?|[a-z]{3,9})[-/., ] ?(\d{4}|\d\d?)(?![\d:])"
    r"|((?:19|20)\d\d)(\d\d)(\d\d))(?:\.(?= |$))?[t ,_]*(?:- )?(.*)"
)
_CLOCK = re.compile(
    r"(\d\d?)(?:[:.h]?(\d\d)(?:[:.]?(\d\d)(?:[.,](\d+))?)?)? ?(?:([ap])\.?m\.?|uhr)? ?"
    r"([a-z]{1,4})? ?(?:([-+])(\d\d?):?(\d\d)?)?(?:\[[\w/]+\])?"
)
_RANGE = re.compile(r"(\d\d?:\d\d(?: ?[ap]m)?) ?(?:-|to|\u2013) ?\d\d?:\d\d(?: ?[ap]m)?")
_PLAIN = re.compile(
    r"(\d{4}|\d\d?)([-/.])\d\d?\2(\d{4}|\d\d?)([T ])\d\d?:\d\d(:\d\d)?(\.\d+)?( [AP]M)?"
    r"(Z|[-+]\d\d:?\d\d)?"
)
_DAY_AND_MONTH = r"^\W*(?:[A-Za-z]+,? )?(\d\d?)([-/. ]) ?(\d\d?)[-/. ] ?(\d{4}|\d\d)(?:\D|$)"
_EXCEL_EPOCH = 25_569  # 1970, in a spreadsheet's days


class Stamps(NamedTuple):
    time: Times  # NO_TIME where unreadable
    utc: Mask  # otherwise on some wall clock
    timed: Mask  # otherwise a date alone
    day_end: Mask  # written as 24:00


class Clock(NamedTuple):
    time: int  # since midnight
    offset: int | None


@lru_cache(maxsize=4096)
def parse_clock(text: str) -> Clock | None:
    if not (match := _CLOCK.fullmatch(text)):
        return None
    hours, minutes, seconds, fraction, half, zone, sign, zone_hours, zone_minutes = match.groups()
    hour = int(hours) % 12 + 12 * (half == "p") if half else int(hours)
    time = hour * HOUR_US + int(minutes or 0) * MINUTE_US + int(seconds or 0) * SECOND_US
    time += int((fraction or "")[:6].ljust(6, "0"))
    if time > DAY_US or max(minutes or "", seconds or "") > "59" or (zone and zone not in _OFFSETS):
        return None
    offset = _OFFSETS[zone] * HOUR_US if zone else None
    if sign:
        offset = int(f"{sign}1") * (int(zone_hours) * HOUR_US + int(zone_minutes or 0) * MINUTE_US)
    return Clock(time, offset)


def parse_time_of_day(text: str) -> Clock | None:
    """A cell that holds a time alone, in any form that a spreadsheet gives it."""
    text = re.sub(r"^1900-01-01 00", "24", re.sub(r"^1899-12-3\d ", "", _tidy(text)))
    if re.fullmatch(r"0?[.,]\d{3,}|0[.,]\d|0[.,][27]5", text):
        return Clock(round(float(text.replace(",", ".")) * 86_400) * SECOND_US, None)
    if match := _RANGE.fullmatch(text):
        text = match[1]
    return parse_clock(text.zfill(4) if text.isdigit() else text)


@lru_cache(maxsize=4096)
def _midnight(first: str, second: str, third: str, order: DateOrder | None) -> int | None:
    if first.isalpha():
        order = "mdy"
    elif len(first) == 4:
        order = "ymd"
    elif second.isalpha() and order != "ymd":
        order = "dmy"
    part = dict(zip(order or "dmy", (first, second, third), strict=True))
    try:
        month = _MONTHS.index(part["m"][:3]) + 1 if part["m"].isalpha() else int(part["m"])
        year = int(part["y"])
        year += 0 if len(part["y"]) > 2 else 1900 if year >= 90 else 2000
        return day_number(date(year, month, int(part["d"]))) * DAY_US
    except ValueError:
        return None


def _tidy(text: str) -> str:
    return " ".join(text.lower().replace("\0", "").split()).lstrip("'")


def _parse(text: str, order: DateOrder | None) -> tuple[int, bool, bool, bool]:
    text = _tidy(text[:80])
    if re.fullmatch(r"[3-7]\d{4}([.,]\d+)?", text):
        seconds = round((float(text.replace(",", ".")) - _EXCEL_EPOCH) * 86_400)
        return seconds * SECOND_US, False, True, False
    if match := _DATE.fullmatch(text):
        midnight = _midnight(*(match.group(1, 3, 4) if match[1] else match.group(5, 6, 7)), order)
        clock = parse_clock(match[8]) if match[8] else Clock(0, None)
        if midnight is not None and clock:
            time = midnight + clock.time - (clock.offset or 0)
            return time, clock.offset is not None, bool(match[8]), clock.time == DAY_US
    return NO_TIME, False, False, False


def distinct(column: pl.Series) -> tuple[list[str], np.typing.NDArray[np.uint32]]:
    """A column's different texts, and which of them each row holds. Null is empty text."""
    text = column.cast(pl.String).fill_null("")
    texts = text.unique()
    return texts.to_list(), text.cast(pl.Enum(texts)).to_physical().cast(pl.UInt32).to_numpy()


def parse_stamps(column: pl.Series, order: DateOrder | None) -> Stamps:
    """The usual forms are parsed in bulk, and the rest once for each different text."""
    dated = column.dtype == pl.Date
    if dated or isinstance(column.dtype, pl.Datetime):
        utc = getattr(column.dtype, "time_zone", None) is not None
        time, text = column.dt.epoch("us"), None
    else:
        text = column.cast(pl.String)
        time, utc = _parse_in_bulk(text, order)
    stamps = Stamps(
        time.fill_null(NO_TIME).to_numpy(writable=True),
        *(np.full(len(column), value) for value in (utc, not dated, False)),
    )
    if text is not None and time.null_count() > text.null_count():
        rest = time.is_null()
        texts, codes = distinct(text.filter(rest))
        parsed = zip(*(_parse(text, order) for text in texts), strict=True)
        rows = slice(None) if rest.all() else rest.to_numpy()
        for target, values in zip(stamps, parsed, strict=True):
            target[rows] = np.array(values)[codes]
    return stamps


def _bulk_format(first: str, order: DateOrder | None) -> str | None:
    if not (match := _PLAIN.fullmatch(first)):
        return None
    lead, mark, last, gap, seconds, fraction, half, zone = match.groups()
    if len(lead) != 4 and (len(last) != 4 or order == "ymd"):
        return None
    parts = "Ymd" if len(lead) == 4 else "mdY" if order == "mdy" else "dmY"
    form = mark.join(f"%{part}" for part in parts) + gap + ("%I:%M" if half else "%H:%M")
    form += ":%S" * bool(seconds) + "%.f" * bool(fraction) + " %p" * bool(half)
    return form + ("Z" if zone == "Z" else "%:z" if zone else "")


def _parse_in_bulk(text: pl.Series, order: DateOrder | None) -> tuple[pl.Series, bool]:
    first = next((cell for cell in text.head(50).drop_nulls() if cell[:1].isdigit()), "")
    if form := _bulk_format(first, order):
        # Fixed-width forms are parsed faster than they are looked up.
        fixed = form.startswith("%Y") and not form.endswith(("z", "p"))
        parsed = text.str.to_datetime(form, time_unit="us", strict=False, cache=not fixed)
        time = parsed.dt.epoch("us")
        # A two-digit year would pass as one of the first century.
        return time.set(time < -50 * 365 * DAY_US, None), form.endswith(("Z", "z"))
    # Unix times up to 2033 start with 1 or, before 2001, have a digit less. Dates start with 20.
    if match := re.fullmatch(r"([6-9]\d{8}|1[0-8]\d{8})((?:\d{3}){0,3})(\.\d*)?", first):
        number = text.cast(pl.Float64, strict=False) * (SECOND_US / 10 ** len(match[2]))
        return number.round().cast(pl.Int64, strict=False), True
    return pl.repeat(None, len(text), dtype=pl.Int64, eager=True), False


def find_date_order(
    columns: Iterable[pl.Series], where: str, usual: DateOrder | None = None
) -> DateOrder | None:
    """Look through a column, chunk by chunk, until a day above 12 settles the order."""
    doubt = None
    for column in columns:
        parts = column.cast(pl.String).unique().str.extract_groups(_DAY_AND_MONTH)
        for first, mark, second, year in sorted(parts.struct.unnest().drop_nulls().unique().rows()):
            written = mark.join((first, second, year))
            if mark == "-" and len(year) == 2:
                raise InputError(
                    f"{where}: the year of {written} may come first or last; give --date-order "
                    "dmy, mdy or ymd"
                )
            if max(int(first), int(second)) > 12 >= min(int(first), int(second)):
                return "dmy" if int(first) > 12 else "mdy"
            if int(first) != int(second):
                doubt = doubt or written
    # Nobody writes the month first with points.
    if doubt and not usual and "." not in doubt:
        raise InputError(
            f"{where}: {doubt} may have the day or the month first; give --date-order dmy or "
            "--date-order mdy"
        )
    return usual


def needs_date_order(column: pl.Series) -> bool:
    text = column.cast(pl.String)
    return not column.dtype.is_temporal() and bool(text.str.contains(_DAY_AND_MONTH).any())


def written_other_way(text: str, order: DateOrder | None) -> bool:
    """Whether a stamp that cannot be read could be, with its day and month exchanged."""
    return _parse(text, "dmy" if order == "mdy" else "mdy")[0] != NO_TIME


def to_datetime(time: int) -> datetime:
    limited = min(max(int(time), -700_000 * DAY_US), 2_900_000 * DAY_US)
    return EPOCH + timedelta(microseconds=limited)
