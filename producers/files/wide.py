"""Turns a row a day, or a row a customer, into a row a reading."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import polars as pl

from meterwatch.errors import InputError
from producers.files import names
from producers.files.options import ReadOptions
from producers.files.tables import Table
from producers.files.units import unit_in

CHUNK_READINGS = 1 << 18
_TOTALS = r"(?i)^(grand |sub)?(totals?|totale|sum|summe|average|mean):?$"


def lengthen(table: Table, options: ReadOptions) -> Table:
    """The table itself, if it is long already."""
    slots: dict[int, str]
    minutes = 0
    if times := names.slot_times(table.names):
        minutes, slots = _slot_starts(table, times, options)
        label = "start time"
    elif numbers := names.slot_numbers(table.names):
        slots, label = {index: str(number) for index, number in numbers.items()}, "period end"
    elif dates := names.date_columns(table.names):
        slots, label = {index: table.names[index] for index in dates}, "date"
    else:
        return table

    others = [index for index in range(len(table.names)) if index not in slots]
    # Daily totals and the like must not be taken for the readings.
    kept = [i for i in others if names.value_rank(table.names[i]) < 2]
    if label == "date":
        kept = [index for index in kept if not names.is_time(table.names[index])]
    unit = unit_in(table.names[min(slots)])
    labels = pl.Series(list(slots.values()))

    def chunks() -> Iterator[pl.DataFrame]:
        for chunk in table.chunks():
            chunk = chunk.filter(~_is_filler(chunk, others, list(slots)))
            for part in chunk.iter_slices(max(CHUNK_READINGS // len(slots), 1)):
                row, slot = np.divmod(np.arange(part.height * len(slots)), len(slots))
                cells = [part[str(index)] for index in slots]
                if len({column.dtype for column in cells}) > 1:
                    cells = [column.cast(pl.String) for column in cells]
                columns = [part[str(index)].gather(row) for index in kept]
                columns += [labels.gather(slot), pl.repeat(minutes or None, len(row), eager=True)]
                columns.append(pl.concat(cells, rechunk=True).gather(slot * part.height + row))
                frame = pl.DataFrame({str(index): column for index, column in enumerate(columns)})
                yield frame.with_columns(line=part["line"].gather(row))

    value = f"usage {unit.symbol if unit else ''}"
    long_names = [*(table.names[index] for index in kept), label, "minutes", value]
    return replace(table, names=long_names, chunks=chunks, wide_names=table.names)


def _is_filler(chunk: pl.DataFrame, others: list[int], slots: list[int]) -> pl.Series:
    """Empty rows, and a row of totals, which would pass for a meter."""
    cells = pl.col(str(index) for index in others or slots).cast(pl.String).str.strip_chars()
    unnamed = pl.all_horizontal((cells == "").fill_null(True))
    first = pl.col(str(min(others or slots))).cast(pl.String).str.strip_chars()
    totals = first.str.contains(_TOTALS).fill_null(False)
    filler, unnamed_rows = chunk.select(totals=totals, unnamed=unnamed)
    if unnamed_rows.any():
        values = pl.col(map(str, slots)).cast(pl.String).str.strip_chars()
        blank = chunk.filter(unnamed_rows).select(pl.all_horizontal(values.fill_null("") == ""))
        filler = filler.scatter(unnamed_rows.arg_true(), blank.to_series())
    return filler


def _slot_starts(
    table: Table, times: dict[int, tuple[int, bool]], options: ReadOptions
) -> tuple[int, dict[int, str]]:
    """The length of a slot, and the clock time at which each column's slot starts."""
    minute = {index: time for index, (time, _) in times.items()}
    order = list(minute.values())
    length = int(np.diff(np.unique(order)).min(initial=1440))
    if np.sign(np.diff(order)).sum() < 0:
        order.reverse()
    if any(is_range for _, is_range in times.values()):
        ends = False
    elif options.stamps:
        ends = options.stamps == "end"
    else:
        ends = 1440 in order or (order[0] == length and 0 in order)
    if 0 in order and 1440 in order:
        raise InputError(f"{table.name}: has a column for both 00:00 and 24:00; remove one")
    starts = {index: (time - length * ends) % 1440 for index, time in minute.items()}
    return length, {index: f"{time // 60:02}:{time % 60:02}" for index, time in starts.items()}
