"""CSV and its relatives: finds the separator and the header, and leaves the rows to Polars."""

import csv
from collections.abc import Iterator

import polars as pl

from meterwatch.errors import InputError
from producers.files.options import ReadOptions
from producers.files.sources import Source
from producers.files.tables import HeaderScore, Table, find_header
from producers.files.text import MAX_LINE_CHARACTERS, blocks

SEPARATORS = ",;\t|"


def split(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def delimited_table(
    source: Source, head: list[str], options: ReadOptions, score: HeaderScore
) -> Table:
    if options.columns:
        names = options.columns.split(",")
        separator = max(
            SEPARATORS + " ", key=lambda s: sum(len(split(row, s)) == len(names) for row in head)
        )
        title: list[list[str]] = []
        skipped = 0
    else:
        found = []
        for separator in SEPARATORS:
            rows = [split(line, separator) if separator in line else [] for line in head]
            points, index = find_header(rows, score)
            found.append((points, len(rows[index]), index, separator))
        _, width, index, separator = max(found, key=lambda option: option[:2])
        if not width:
            index = find_header([[line] for line in head], score)[1]
        *title, names = (split(line, separator) for line in head[: index + 1])
        skipped = index + 1

    def chunks() -> Iterator[pl.DataFrame]:
        return _chunks(source, options, separator, len(names), skipped)

    cells = [cell for row in title for cell in row]
    return Table(source.name, source.stem, "CSV", names, chunks, cells, separator)


def _chunks(
    source: Source, options: ReadOptions, separator: str, width: int, skipped: int
) -> Iterator[pl.DataFrame]:
    line, open_quote = skipped + 1, ""
    for block in blocks(source, options.encoding):
        while skipped and block:
            block, skipped = block.partition("\n")[2], skipped - 1
        block, open_quote = open_quote + block, ""
        quoted = '"' in block and (block[0] == '"' or '\n"' in block or f'{separator}"' in block)
        if '"' in block and f'{separator} "' in block:
            block, quoted = block.replace(f'{separator} "', f'{separator}"'), True
        if quoted and block.count('"') % 2:
            # A quoted field runs on into the next block.
            cut = block.rfind("\n", 0, block.rfind('"')) + 1
            block, open_quote = block[:cut], block[cut:]
        if block:
            frame = _parse(source, block, separator, width, line, quoted)
            line += block.count("\n") if quoted else frame.height
            yield frame
        if len(open_quote) > MAX_LINE_CHARACTERS:
            break
    if open_quote:
        raise InputError(f"{source.name}, line {line}: a quotation mark is never closed")


def _parse(
    source: Source, block: str, separator: str, width: int, line: int, quoted: bool
) -> pl.DataFrame:
    try:
        frame = pl.read_csv(
            # With a full row first, Polars cannot take the table's width from a short one.
            (separator * width + "\n" + block).encode(),
            has_header=False,
            separator=separator,
            quote_char='"' if quoted else None,
            schema={str(index): pl.String for index in range(width + 1)},
            truncate_ragged_lines=True,
        )[1:].with_row_index("line", line)
    except pl.exceptions.PolarsError:
        raise InputError(
            f"{source.name}, line {line + _first_bad_quote(block, separator)}: "
            "a quotation mark is out of place"
        ) from None
    if quoted and frame.height < block.count("\n"):
        breaks = pl.sum_horizontal(pl.exclude("line").str.count_matches("\n", literal=True))
        frame = frame.with_columns(pl.col("line") + breaks.cum_sum() - breaks)
    surplus = pl.col(str(width))
    if frame[str(width)].null_count() < frame.height:
        long = frame.filter(surplus.str.strip_chars() != "")
        if long.height:
            raise InputError(
                f"{source.name}, line {long['line'][0]}: has more than the header's {width} "
                f"fields; a value that holds {separator!r} needs quotation marks"
            )
    return frame.drop(str(width))


def _first_bad_quote(block: str, separator: str) -> int:
    rows = block.split("\n")
    reader = csv.reader(rows, delimiter=separator, strict=True)
    try:
        for _ in reader:
            pass
    except csv.Error:
        return reader.line_num - 1
    return next((index for index, row in enumerate(rows) if row.count('"') % 2), 0)
