"""Excel workbooks: a table for each sheet."""

import re
import zipfile
from collections.abc import Iterator
from functools import partial

import fastexcel
import polars as pl

from meterwatch.errors import InputError
from producers.files.options import ReadOptions
from producers.files.sources import DAMAGE, Source
from producers.files.tables import HeaderScore, Table, by_position, chunk_rows, find_header

MAX_CELLS = 50_000_000
_CELL = re.compile(rb"""\sr=["']([A-Za-z]{1,3})(\d+)""")


def sheet_tables(source: Source, options: ReadOptions, score: HeaderScore) -> Iterator[Table]:
    try:
        if source.head.startswith(b"PK"):
            _check_extent(source)
        book = fastexcel.read_excel(source.path.read_bytes())
        if options.sheet and options.sheet not in book.sheet_names:
            raise InputError(f"{source.name}: --sheet is one of {book.sheet_names}")
        for name in [options.sheet] if options.sheet else book.sheet_names:
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if not sheet.height:
                continue
            frame = by_position(sheet.to_polars(), 1)
            rows = [[cell or "" for cell in row[1:]] for row in frame.head(100).rows()]
            index = -1 if options.columns else find_header(rows, score)[1]
            names = options.columns.split(",") if options.columns else rows[index]
            absent = (pl.lit(None, pl.String).alias(str(i)) for i in range(sheet.width, len(names)))
            body = frame[index + 1 :].with_columns(absent)
            yield Table(
                f"{source.name}, sheet {name!r}",
                source.stem,
                "Excel",
                names,
                partial(body.iter_slices, chunk_rows(len(names))),
                title=[cell for row in rows[: max(index, 0)] for cell in row],
                place="row",
            )
    except (fastexcel.FastExcelError, *DAMAGE) as error:
        cause = str(error).partition("\n")[0]
        raise InputError(f"{source.name}: cannot be read as a workbook: {cause}") from None


def _check_extent(source: Source) -> None:
    """The parser fills the rectangle around a sheet's cells, so two far corners exhaust memory."""
    with zipfile.ZipFile(source.path) as archive:
        for name in archive.namelist():
            if not name.endswith(".xml"):
                continue
            rows = columns = 0
            with archive.open(name) as part:
                tail = b""
                while block := part.read(1 << 22):
                    if cells := _CELL.findall(tail + block):
                        letters, numbers = zip(*cells, strict=True)
                        columns = max(columns, *map(_column_number, set(letters)))
                        rows = max(rows, *(int(number[:12]) for number in set(numbers)))
                    tail = block[-32:]
            if rows * columns > MAX_CELLS:
                raise InputError(
                    f"{source.name}: a sheet spans {rows:,} rows by {columns:,} columns, and the "
                    f"limit is {MAX_CELLS:,} cells; save it as CSV"
                )


def _column_number(letters: bytes) -> int:
    return int(sum((letter & 31) * 26**place for place, letter in enumerate(reversed(letters))))
