"""Finds which columns of a table hold what, and refuses where two readings of it are possible."""

import re
from dataclasses import dataclass, field

import polars as pl

from meterwatch.errors import InputError
from producers.files import names
from producers.files.options import DateOrder, ReadOptions
from producers.files.tables import Table
from producers.files.text import NoReadingsError
from producers.files.units import KWH, UNITS, Unit, unit_in


@dataclass(frozen=True)
class Publisher:
    """What a publisher documents and its files do not say."""

    unit: Unit | None = None
    ends: bool = False
    date_order: DateOrder | None = None
    zone: str | None = None
    minutes: int = 0


# Each is known by the columns that it has.
_PUBLISHERS = {
    "meterid start": Publisher(minutes=30),  # this project's messages
    "lclid day": Publisher(unit=KWH, zone="Etc/UTC"),  # Low Carbon London, by day
    "lclid": Publisher(unit=KWH, ends=True, zone="Etc/UTC", minutes=30),
    "consno": Publisher(unit=KWH),  # SGCC
    "generatorcapacity consumptioncategory": Publisher(unit=KWH, date_order="dmy"),  # Ausgrid
    "giorno 00000015": Publisher(unit=KWH, date_order="dmy"),  # Enel
    "cups hora": Publisher(ends=True, date_order="dmy", minutes=60),  # Spanish distributors
    "esiid usagedate": Publisher(date_order="mdy"),  # Smart Meter Texas
    "type date starttime endtime": Publisher(date_order="mdy"),  # Green Button's CSV download
    "mprn readtype": Publisher(date_order="dmy"),  # ESB Networks
    "cerperiodend": Publisher(zone="Europe/Dublin", minutes=30),
    "unix aggregate": Publisher(unit=UNITS["w"]),  # REFIT
}


def publisher_of(table: Table) -> Publisher:
    keys = set(map(names.key, table.wide_names or table.names))
    found = next((p for text, p in _PUBLISHERS.items() if keys >= set(text.split())), Publisher())
    # Enedis stamps its load curve, which is in watts, at the end of each interval.
    if {"horodate", "valeur"} <= keys and not re.search(
        r"quotid|index", " ".join(table.title), re.I
    ):
        return Publisher(ends=True)
    return found


@dataclass
class Values:
    """The columns of a table that hold energy."""

    use: list[int] = field(default_factory=list)  # to be added up
    export: list[int] = field(default_factory=list)


def named_columns(table: Table, text: str, flag: str) -> list[int]:
    """The columns that an option names: one name, or several with commas."""
    keys = [names.key(name) for name in table.names]
    wanted = [text] if names.key(text) in keys else text.split(",")
    for name in wanted:
        if names.key(name) not in keys:
            raise NoReadingsError(f"{table.name}: {flag} {name!r} is not among {listed(table)}")
    return [keys.index(names.key(name)) for name in wanted]


def column_named(table: Table, pattern: str) -> int | None:
    matches = (i for i, name in enumerate(table.names) if re.fullmatch(pattern, names.key(name)))
    return next(matches, None)


def listed(table: Table) -> str:
    shown = ", ".join(repr(name.strip()[:40]) for name in table.names[:12])
    return f"the columns {shown}{' and more' * (len(table.names) > 12)}"


def find_meter(table: Table, options: ReadOptions) -> int | None:
    if options.meter_column:
        return named_columns(table, options.meter_column, "--meter-column")[0]
    index = names.meter_column(table.names)
    if index is not None and names.key(table.names[index]) == "id":
        if options.meter_id:
            return None
        # A database's row number names no meter.
        ids = table.sample[str(index)].drop_nulls()
        numbers = ids.cast(str).str.to_integer(strict=False).drop_nulls()
        counts = len(numbers) == len(ids) > 1 and numbers.n_unique() == len(ids)
        if counts and not table.wide_names:
            raise InputError(
                f"{table.name}: the column 'id' may number the rows or the meters; give "
                "--meter-column id, or --meter-id with the one meter's id"
            )
    return index


def find_values(table: Table, options: ReadOptions, taken: set[int]) -> Values:
    """`taken` are the columns that have another use."""
    values = Values()
    if options.value_column:
        values.use = named_columns(table, options.value_column, "--value-column")
    if options.export_column:
        values.export = named_columns(table, options.export_column, "--export-column")
    taken = taken | {*values.use, *values.export}
    ranks = {i: names.value_rank(name) for i, name in enumerate(table.names) if i not in taken}
    exports = {i: ranks.pop(i) for i in list(ranks) if names.is_export(table.names[i])}
    exports = {i: rank for i, rank in exports.items() if rank and _may_be_numbers(table, i)}
    values.use = values.use or _best(table, ranks, "--value-column")
    values.export = values.export or _best(table, exports, "--export-column")
    return values


def _may_be_numbers(table: Table, index: int) -> bool:
    column = table.sample[str(index)].drop_nulls()
    if column.dtype.is_nested():
        return False
    text = column.cast(str)
    return bool(text.str.contains(r"^\W*\d|^\s*$|(?i)^\s*n(ull|a)").any()) or text.is_empty()


def _best(table: Table, ranks: dict[int, int], flag: str) -> list[int]:
    top = max(ranks.values(), default=0)
    best = [index for index, rank in ranks.items() if rank == top > 0]
    if len(best) > 1:
        best = [index for index in best if _may_be_numbers(table, index)] or best
    if len(best) > 1:
        first, second = (table.names[index].strip() for index in best[:2])
        raise InputError(
            f"{table.name}: both {first!r} and {second!r} may hold the readings; give {flag} "
            "with one name, or with several to add up, as A,B"
        )
    return best


def find_unit(table: Table, column: int, options: ReadOptions) -> Unit | None:
    """From the option, the column's name or the cell below it, the title, or the publisher."""
    if options.unit:
        return UNITS[options.unit.lower()]
    cells = table.sample[str(column)].head(1).drop_nulls()
    below = UNITS.get(names.key(cells[0])) if cells.dtype == pl.String and len(cells) else None
    named = unit_in(table.names[column])
    if named and below and named != below:
        raise InputError(
            f"{table.name}: the header says both {named.symbol} and {below.symbol}; give --unit"
        )
    # A lone W in a title may be part of an address, so it counts only as a cell of its own.
    titled = {UNITS.get(names.key(cell)) for cell in table.title} - {None}
    titled = titled or {unit for unit in map(unit_in, table.title) if unit and not unit.power}
    return named or below or (titled.pop() if len(titled) == 1 else publisher_of(table).unit)


def no_unit(table: Table, column: int) -> InputError:
    return InputError(
        f"{table.name}: nothing gives the unit of {table.names[column].strip()!r}; give --unit "
        "kWh, Wh or MWh, or --unit kW or W for mean power"
    )
