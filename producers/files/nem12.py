"""AEMO's NEM12: a 200 record opens a channel, each 300 is a day, and 400s grade its values."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from functools import lru_cache

import numpy as np
import polars as pl

from meterwatch.errors import InputError
from meterwatch.times import DAY_US, HOUR_US, MINUTE_US, day_number
from producers.files.delimited import SEPARATORS, split
from producers.files.intake import Intake
from producers.files.numbers import Numbers
from producers.files.records import Origin, new_records
from producers.files.sources import Source
from producers.files.spool import Records
from producers.files.text import lines
from producers.files.units import UNITS, Unit

CHUNK_VALUES = 1 << 18
_QUALITY = re.compile(r"[AEFNSV]\d{0,2}", re.I)
_ACTUAL, _ESTIMATE, _NULL = 0, 1, 2


@dataclass(frozen=True)
class _Channel:
    meter: int
    code: int
    exported: bool
    unit: Unit
    minutes: int
    offset_hours: int


@dataclass
class _Day:
    channel: _Channel
    line: int
    midnight: int
    values: list[str]
    grades: bytearray
    graded: set[int] = field(default_factory=set)  # by 400 records


def nem12_records(source: Source, intake: Intake) -> Iterator[Records]:
    origin = intake.add(Origin(source.name, "NEM12", intervals=True))
    numbers = Numbers(intake, origin, intake.options.decimal, frozenset({"point", "comma"}))
    days: list[_Day] = []
    held = 0
    for day in _days(source, intake, origin):
        if held >= CHUNK_VALUES:
            yield _to_records(days, origin, numbers)
            days, held = [], 0
        days.append(day)
        held += len(day.values)
    if days:
        yield _to_records(days, origin, numbers)


def _records(source: Source, intake: Intake, origin: Origin) -> Iterator[tuple[int, list[str]]]:
    """Each record's line and fields, with a 300 that was wrapped over several lines made whole."""
    separator = ""
    open_line, open_fields = 0, list[str]()
    for number, line in enumerate(lines(source, intake.options.encoding), 1):
        if not separator and re.match(r'\s*"?[12]00\W', line):
            separator = max(SEPARATORS, key=line.count)
        if not separator:
            continue
        line = line.strip().rstrip(separator + " ")
        fields = split(line, separator) if '"' in line or " " in line else line.split(separator)
        while fields and not fields[-1]:
            fields.pop()
        if not fields:
            continue
        if open_fields and not _starts_record(fields):
            intake.report(origin, "joined to the line before", np.array([number]))
            number, fields = open_line, open_fields + fields
        elif open_fields:
            yield open_line, open_fields
        open_fields = []
        fields[0] = fields[0].strip()
        if fields[0] == "300" and _flag_at(fields) == len(fields) < 1500:
            open_line, open_fields = number, fields
        else:
            yield number, fields
    if open_fields:
        yield open_line, open_fields


def _starts_record(fields: list[str]) -> bool:
    opening = ",".join(field.strip() for field in fields[:3])
    return bool(re.match(r"300,\d{8}(,|$)|[125]00,[^,]*,?[A-Za-z]|900$", opening))


def _flag_at(fields: list[str]) -> int:
    """Where a 300 record's values end. At most five fields follow them."""
    tail = range(max(len(fields) - 8, 2), len(fields))
    return next((i for i in tail if _QUALITY.fullmatch(fields[i].strip())), len(fields))


def _days(source: Source, intake: Intake, origin: Origin) -> Iterator[_Day]:
    western = intake.options.timezone == "Australia/Perth"
    channel: _Channel | None = None
    day: _Day | None = None
    opened = ended = False
    for line, fields in _records(source, intake, origin):
        kind, where = fields[0], origin.at(line)
        if kind == "400":
            if day:
                _grade(day, fields, where)
            continue
        if day:
            yield _checked(day, origin)
            day = None
        if ended and kind != "900":
            intake.note(f"{where}: data follows the end record, and is read too")
        ended = kind == "900"
        if kind == "100":
            if "NEM13" in "".join(fields[1:2]).upper():
                raise InputError(f"{where}: is NEM13, which holds no interval readings; use NEM12")
            western |= "".join(fields[3:4]).strip().upper().startswith("WPNT")  # Western Power
        elif kind == "200":
            channel, opened = _channel(fields, where, intake, origin, western), True
        elif kind == "300" and not opened:
            raise InputError(f"{where}: a 300 record comes before any 200 record names its meter")
        elif kind == "300" and channel:
            day = _day(fields, channel, line, intake, origin)
        elif kind not in ("300", "500", "550", "900"):
            if any(re.fullmatch(r"\s*[\d.]+", text) for text in fields[:2]) and len(fields) > 9:
                raise InputError(f"{where}: {kind[:20]!r} is not a NEM12 record type")
            intake.report(origin, "left out, as not a NEM12 record", np.array([line]))
    if day:
        yield _checked(day, origin)
    if not ended:
        intake.note(f"{origin.name}: has no end record, so it may have been cut short")


def _channel(
    fields: list[str], where: str, intake: Intake, origin: Origin, western: bool
) -> _Channel | None:
    """None for a channel that is not energy taken or exported."""
    if len(fields) < 9 or not fields[1].strip():
        raise InputError(f"{where}: a 200 record needs an NMI, a suffix, a unit and a length")
    nmi, suffix, symbol, length = (fields[index].strip() for index in (1, 4, 7, 8))
    suffix = suffix.upper()
    if not suffix.startswith(("E", "B")) or "va" in symbol.lower():
        intake.note(f"{origin.name}: channel {suffix!r} ({symbol or 'no unit'}) is passed over")
        return None
    unit = UNITS.get((intake.options.unit or symbol).lower())
    if unit is None:
        raise InputError(f"{where}: channel {suffix} has the unit {symbol!r}; give --unit")
    if length not in ("5", "10", "15", "30", "60"):
        raise InputError(f"{where}: an interval is 5, 10, 15, 30 or 60 minutes, not {length!r}")
    # Western Australia's NMIs start with 8001 to 8020.
    hours = 8 if western or (len(nmi) >= 10 and "8001" <= nmi[:4] <= "8020") else 10
    origin.zone = f"market time (UTC+{hours})"
    if unit.symbol not in origin.unit.split(" and "):
        origin.unit = " and ".join(filter(None, (origin.unit, unit.symbol)))
    code = intake.channel(suffix.lower())
    return _Channel(intake.meter(nmi), code, suffix[0] == "B", unit, int(length), hours)


@lru_cache(maxsize=4096)
def _midnight(text: str) -> int:
    return day_number(date.fromisoformat(text.strip())) * DAY_US


def _grade_of(flag: str) -> int:
    return {"A": _ACTUAL, "": _ACTUAL, "N": _NULL}.get(flag.strip().upper()[:1], _ESTIMATE)


def _day(
    fields: list[str], channel: _Channel, line: int, intake: Intake, origin: Origin
) -> _Day | None:
    end, count = _flag_at(fields), 1440 // channel.minutes
    if end <= 2:
        intake.report(origin, "left out, as a day with no values", np.array([line]))
        return None
    if end - 2 != count:
        raise InputError(
            f"{origin.at(line)}: the channel declares {channel.minutes} minutes, which is {count} "
            f"values a day, but this day holds {end - 2}"
        )
    try:
        midnight = _midnight(fields[1]) - channel.offset_hours * HOUR_US
    except ValueError:
        raise InputError(f"{origin.at(line)}: {fields[1]!r} is not a date as YYYYMMDD") from None
    grades = bytearray([_grade_of("".join(fields[end : end + 1]))]) * count
    return _Day(channel, line, midnight, fields[2:end], grades)


def _grade(day: _Day, fields: list[str], where: str) -> None:
    count = len(day.values)
    bounds = [int(text) for text in fields[1:3] if re.fullmatch(r"\s*[0-9]{1,4}\s*", text)]
    if len(bounds) < 2 or len(fields) < 4 or not 1 <= bounds[0] <= bounds[1] <= count:
        raise InputError(
            f"{where}: a 400 record grades intervals {' to '.join(fields[1:3])}, but the day "
            f"holds {count}"
        )
    first, last = bounds
    day.grades[first - 1 : last] = bytes([_grade_of(fields[3])]) * (last - first + 1)
    day.graded.update(range(first, last + 1))


def _checked(day: _Day, origin: Origin) -> _Day:
    if 0 < len(day.graded) < len(day.values) and _ESTIMATE in (
        grade for slot, grade in enumerate(day.grades, 1) if slot not in day.graded
    ):
        raise InputError(
            f"{origin.at(day.line)}: the day holds {len(day.values)} values, but its 400 records "
            f"grade {len(day.graded)}, so the interval length is in doubt"
        )
    return day


def _to_records(days: list[_Day], origin: Origin, numbers: Numbers) -> Records:
    counts = np.array([len(day.values) for day in days])
    of_days = new_records(
        len(days),
        start=[day.midnight for day in days],
        meter=[day.channel.meter for day in days],
        origin=origin.index,
        line=[day.line for day in days],
        channel=[day.channel.code for day in days],
        minutes=[day.channel.minutes for day in days],
        mean_power=[day.channel.unit.power for day in days],
    )
    records = of_days.take(np.repeat(np.arange(len(days)), counts))
    slot = np.arange(len(records)) - np.repeat(np.cumsum(counts) - counts, counts)
    records["start"] += slot * records["minutes"] * MINUTE_US
    text = pl.Series([value for day in days for value in day.values], dtype=pl.String)
    values = numbers.read(text, pl.Series(records["line"]))
    values /= np.repeat([day.channel.unit.per_kilo for day in days], counts)
    grades = np.frombuffer(b"".join(day.grades for day in days), np.uint8)
    values[(grades == _NULL) & (values == 0)] = np.nan
    exported = np.repeat([day.channel.exported for day in days], counts)
    records["kwh"] = np.where(exported, np.nan, values)
    records["export"] = np.where(exported, values, np.nan)
    records["estimated"] = grades != _ACTUAL
    return records
