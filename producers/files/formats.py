"""Tells a file's format from its content, never from its extension."""

import re
from collections.abc import Iterator
from typing import Literal

from meterwatch.errors import InputError
from producers.files import names
from producers.files.delimited import delimited_table
from producers.files.jsonlines import json_table
from producers.files.options import ReadOptions
from producers.files.sources import Source
from producers.files.tables import HeaderScore, Table, parquet_table
from producers.files.text import first_lines

Format = Literal["table", "empty", "nem12", "xml", "cer", "house"]

_NEM = re.compile(r'"?(100\W+NEM1[23]\b|200\W+\w+\W+([A-Z]\w)+\W.*\W(5|10|15|30|60)\b)', re.I)
_CER = re.compile(r"\d{4} +\d{5} +[\d.]+")
HOUSE_FILE = re.compile(r"(.*?)(channel_(\d+)(_button_press)?|labels|mains)\.dat(\.gz)?", re.I)


def format_of(source: Source, options: ReadOptions) -> Format:
    if source.workbook or source.head.startswith(b"PAR1"):
        return "table"
    if HOUSE_FILE.fullmatch(source.name):
        return "house"
    # XML names its own encoding.
    if source.head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").startswith(b"<"):
        return "xml"
    head = [line.strip() for line in first_lines(source, options.encoding) if line.strip()]
    if not head:
        return "empty"
    if head[0].count("\0") > len(head[0]) // 3:
        raise InputError(f"{source.name}: is not UTF-8 text; it may need --encoding utf-16-le")
    if options.columns:
        return "table"
    opening = next((line for line in head[:10] if re.match(r'"?[12]00\W', line)), "")
    if _NEM.match(opening[:200]) and ("NEM1" in opening.upper() or _has_interval_record(head)):
        return "nem12"
    return "cer" if _CER.fullmatch(head[0]) else "table"


def _has_interval_record(head: list[str]) -> bool:
    return any(re.match(r'"?300\W+\d{8}\b', line) for line in head)


def tables_of(
    source: Source, options: ReadOptions, score: HeaderScore | None = None
) -> Iterator[Table]:
    """The tables of a file whose format is "table". `score` finds a header other than readings'."""
    score = score or _readings_score(options)
    if source.head.startswith(b"PAR1"):
        yield parquet_table(source)
    elif source.workbook:
        from producers.files.workbooks import sheet_tables

        yield from sheet_tables(source, options, score)
    else:
        head = first_lines(source, options.encoding)
        if re.match(r"\s*(\{|\[\s*\{)", "".join(head[:5])):
            yield json_table(source, head, options)
        else:
            yield delimited_table(source, head, options, score)


def _readings_score(options: ReadOptions) -> HeaderScore:
    given = (options.meter_column, options.time_column, options.value_column)
    wanted = {names.key(name) for text in given if text for name in (text, *text.split(","))}
    return lambda cells: (
        names.header_score(cells) + 3 * len(wanted.intersection(map(names.key, cells)))
    )
