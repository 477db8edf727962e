"""The Irish CER trial: a meter, a day and half hour in five digits, and kWh, with no header."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import date

import polars as pl

from meterwatch.times import day_number
from producers.files.delimited import delimited_table
from producers.files.options import ReadOptions
from producers.files.sources import Source
from producers.files.tables import Table
from producers.files.text import first_lines

_DAY_ZERO = day_number(date(2008, 12, 31))


def cer_table(source: Source, options: ReadOptions) -> Table:
    head = first_lines(source, options.encoding)
    raw = delimited_table(source, head, replace(options, columns="meter,code,kwh"), len)
    code = pl.col("1").cast(pl.Int32, strict=False)

    def chunks() -> Iterator[pl.DataFrame]:
        for chunk in raw.chunks():
            day = (code // 100 + _DAY_ZERO).cast(pl.Date)
            yield chunk.with_columns(day.alias("1"), (code % 100).alias("3"))

    names = ["meter", "date", "kwh", "CER period end"]
    return Table(source.name, source.stem, "Irish CER", names, chunks)
