"""Labels: small tables such as inspections, and the `FLAG` column beside readings."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from meterwatch.errors import InputError
from meterwatch.times import DAY_US
from producers.files import layout, names
from producers.files.formats import format_of, tables_of
from producers.files.intake import Intake
from producers.files.options import ReadOptions
from producers.files.records import NO_TIME, Origin
from producers.files.sources import find_sources
from producers.files.stamps import find_date_order, needs_date_order, parse_stamps
from producers.files.tables import Table

_FLAGS = {"1": 1, "1.0": 1, "true": 1, "0": 0, "0.0": 0, "false": 0}


def read_table(
    path: Path, required: Sequence[str] = ("meter_id",), options: ReadOptions | None = None
) -> pl.DataFrame:
    """A small table as stripped text, with names in lower_snake_case, and each row's `line`.

    Empty cells are null and empty rows are dropped. `meter_id` is found under its other names,
    and is spelled as the readings' ids are.
    """
    options = ReadOptions(encoding=options.encoding if options else None)

    def score(cells: Sequence[str]) -> int:
        found = _column_names(cells, required)
        return sum(name in found for name in required) * (len(cells) + 1000)

    first: Table | None = None
    with TemporaryDirectory(prefix="meterwatch-") as scratch:
        for source in find_sources([path], Path(scratch)):
            for table in tables_of(source, options, score) if source.head.strip() else ():
                first = first or table
                if set(required) <= set(found := _column_names(table.names, required)):
                    return _tidy(table, found, options)
    if first is None:
        raise InputError(f"{path}: is empty, and needs the columns {', '.join(required)}")
    absent = [name for name in required if name not in _column_names(first.names, required)]
    raise InputError(f"{first.name}: {absent[0]!r} is not among {layout.listed(first)}")


def _column_names(cells: Sequence[str], required: Sequence[str]) -> list[str]:
    spelled = {names.key(name): name for name in required}
    found = [spelled.get(names.key(cell), names.words(cell).replace(" ", "_")) for cell in cells]
    if "meter_id" not in found and (meter := names.meter_column(cells)) is not None:
        found[meter] = "meter_id"
    return found


def _tidy(table: Table, found: list[str], options: ReadOptions) -> pl.DataFrame:
    wanted = {name: found.index(name) for name in found if name not in ("", "line")}
    for name in wanted:
        if found.count(name) > 1:
            raise InputError(f"{table.name}: two columns are named {name!r}")
    chunks = list(table.chunks())
    if not chunks:
        return pl.DataFrame(schema=dict.fromkeys(wanted, pl.String) | {"line": pl.UInt32})
    raw = pl.concat(chunks)
    wanted = {name: i for name, i in wanted.items() if not raw[str(i)].dtype.is_nested()}
    frame = raw.select(
        *(pl.col(str(i)).cast(pl.String).str.strip_chars().alias(n) for n, i in wanted.items()),
        "line",
    )
    if "meter_id" in wanted:
        frame = frame.with_columns(
            meter_id=_meter_ids(raw[str(wanted["meter_id"])], table, options)
        )
    frame = frame.with_columns(pl.exclude("line").replace("", None))
    return frame.filter(pl.any_horizontal(pl.exclude("line").is_not_null()))


def _meter_ids(column: pl.Series, table: Table, options: ReadOptions) -> pl.Series:
    intake = Intake(options)
    codes = intake.meter_codes(column, Origin(table.name, table.format))
    return pl.Series(list(intake.meters)).gather(codes)


def parse_dates(column: pl.Series, options: ReadOptions, source: str) -> pl.Series:
    """The dates in a column of text; null stays null. `source` names the file in a refusal."""
    order = options.date_order
    if not order and needs_date_order(column):
        order = find_date_order([column], source)
    # The date as written counts, whatever the offset.
    local = column.cast(pl.String).str.replace(r"(\d:\d\d(?::[\d.]+)?)\s*[-+]\d\d:?\d\d$", "$1")
    time = parse_stamps(local, order).time
    unread = column.filter(pl.Series(time == NO_TIME)).drop_nulls()
    if len(unread):
        raise InputError(f"{source}: {unread[0]!r} is not a date such as 2024-03-31")
    days = pl.Series(column.name, time // DAY_US).set(column.is_null(), None)
    return days.cast(pl.Int32).cast(pl.Date)


def read_flags(paths: Sequence[Path], options: ReadOptions) -> pl.DataFrame:
    """`meter_id` and `flag` (1 for a known theft) from the files that have a `FLAG` column."""
    parts = [pl.DataFrame(schema={"meter_id": pl.String, "flag": pl.Int8})]
    with TemporaryDirectory(prefix="meterwatch-") as scratch:
        for source in find_sources(paths, Path(scratch)):
            if format_of(source, options) == "table":
                for table in tables_of(source, options):
                    parts += _flags(table, options)
    # A meter with a theft on any of its rows is flagged.
    return pl.concat(parts).group_by("meter_id", maintain_order=True).max()


def _flags(table: Table, options: ReadOptions) -> list[pl.DataFrame]:
    flag = layout.column_named(table, "flag")
    if flag is None or not names.header_score(table.names):
        return []
    meter = names.meter_column(table.names)
    if options.meter_column:
        meter = layout.find_meter(table, options)
    parts = []
    for chunk in table.chunks():
        ids = pl.lit(options.meter_id or table.stem)
        rows = chunk.select(
            "line",
            meter_id=ids if meter is None else _meter_ids(chunk[str(meter)], table, options),
            text=pl.col(str(flag)).cast(pl.String).str.strip_chars().str.to_lowercase(),
        ).filter(pl.col("text") != "", pl.col("meter_id") != "")
        for line, _, text in rows.filter(~pl.col("text").is_in([*_FLAGS, "flag"])).head(1).rows():
            raise InputError(f"{table.name}, {table.place} {line}: FLAG is {text!r}, not 0 or 1")
        flags = pl.col("text").replace_strict(_FLAGS, default=None, return_dtype=pl.Int8)
        parts.append(rows.select("meter_id", flag=flags).drop_nulls().unique(maintain_order=True))
    return parts
