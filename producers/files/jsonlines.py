"""JSON Lines, the topics' own messages included: a list stands for consecutive readings."""

from collections.abc import Iterator

import msgspec
import polars as pl

from meterwatch.errors import InputError
from producers.files.options import ReadOptions
from producers.files.sources import Source
from producers.files.tables import Table, by_position
from producers.files.text import blocks

MAX_FIELDS = 5000
_OPTIONAL = ["kwh", "minutes", "export_kwh", "estimated", "event"]
_LISTS = ("kwh", "export_kwh", "watts")


def json_table(source: Source, head: list[str], options: ReadOptions) -> Table:
    fields = [name for row in _objects(source, head, 1) for name in row]
    if {"meter_id", "start"} <= set(fields):
        # Messages leave out their defaults, so a field may first appear far down.
        fields += ["seconds"] if "watts" in fields else _OPTIONAL * bool({*_OPTIONAL} & {*fields})
    names = list(dict.fromkeys(fields))
    if len(names) > MAX_FIELDS:
        raise InputError(f"{source.name}: has more than {MAX_FIELDS:,} different fields")
    lists = [str(names.index(name)) for name in _LISTS if name in names]

    def chunks() -> Iterator[pl.DataFrame]:
        line = 1
        for block in blocks(source, options.encoding):
            rows = pl.Series(block.removesuffix("\n").split("\n")).str.strip_chars()
            filled = rows != ""
            try:
                text = rows.filter(filled).str.join("\n").item().encode() or b"{}"
                frame = pl.read_ndjson(text, schema=dict.fromkeys(names, pl.String))
            except pl.exceptions.PolarsError as error:
                list(_objects(source, rows.to_list(), line))
                raise InputError(f"{source.name}: {str(error).splitlines()[0]}") from None
            if filled.any():
                frame = by_position(frame, 0).with_columns(line=filled.arg_true() + line)
                yield _spread_lists(source, frame, lists)
            line += len(rows)

    return Table(source.name, source.stem, "JSON Lines", names, chunks)


def _objects(source: Source, rows: list[str], first_line: int) -> Iterator[dict[str, object]]:
    for line, row in enumerate(rows, first_line):
        try:
            if row.strip():
                yield msgspec.json.decode(row, type=dict[str, object])
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(
                f"{source.name}, line {line}: JSON Lines has one object on each line: {error}"
            ) from None


def _spread_lists(source: Source, frame: pl.DataFrame, columns: list[str]) -> pl.DataFrame:
    """A row for each item of a list, with its position in the column `nth`."""
    if not any(frame[column].str.starts_with("[").any() for column in columns):
        return frame
    first, *others = columns
    items = frame.with_columns(pl.col(columns).str.strip_chars("[]").str.split(","))
    count = pl.col(first).list.len().fill_null(1)
    for other in others:
        if (odd := items.filter(pl.col(other).list.len() != count)).height:
            raise InputError(f"{source.name}, line {odd['line'][0]}: the lists differ in length")
    items = items.with_columns(nth=pl.int_ranges(count), listed=count > 1).explode("nth")
    return items.with_columns(
        pl.col(columns).list.get("nth", null_on_oob=True).str.strip_chars(' "'),
        nth=pl.when("listed").then("nth"),
    ).drop("listed")
