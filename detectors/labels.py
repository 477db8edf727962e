"""What users know of their meters: who stole, which days were faulty, and household traits."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from detectors.faults.tensor import FAULT_KINDS
from meterwatch.errors import InputError
from meterwatch.messages import KINDS
from producers.files import ReadOptions, parse_dates, read_flags, read_table

_THEFT_COLUMNS = ("flag", "outcome", "label", "theft")
_THEFT_WORDS = {
    **dict.fromkeys(["1", "1.0", "true", "yes", "theft"], 1),
    **dict.fromkeys(["0", "0.0", "false", "no", "clean", "meter_fault"], 0),
    **dict.fromkeys(["no_access", "pending"]),
}
_FAULT_WORDS = {"normal": 0} | {kind: 1 + at for at, kind in enumerate(KINDS[:FAULT_KINDS])}


class Verdict(NamedTuple):
    thief: bool
    day: int | None = None  # of the inspection


def theft_labels(
    files: Sequence[Path], labels: Path | None, options: ReadOptions, ignore_flag: bool = False
) -> dict[str, Verdict]:
    """From the table `labels`, or else from the files' FLAG column. Empty if there is neither.

    A meter's first theft counts or, if it has none, its latest clean inspection.
    """
    if labels is None:
        if ignore_flag:
            return {}
        if Path("-") in files:
            raise InputError("FLAG cannot be read from standard input; use --labels or --injected")
        return {meter: Verdict(bool(flag)) for meter, flag in read_flags(files, options).rows()}
    table = read_table(labels, options=options).drop_nulls("meter_id")
    column = next((name for name in _THEFT_COLUMNS if name in table.columns), None)
    if column is None:
        raise InputError(f"{labels}: needs a column named flag (0 or 1) or outcome")
    dated = "date" in table.columns
    rows = table.select(
        "meter_id",
        thief=_coded(table, column, _THEFT_WORDS, labels),
        day=parse_dates(table["date"], options, str(labels)).cast(pl.Int32) if dated else None,
    ).drop_nulls("thief")
    if rows.is_empty():
        raise InputError(f"{labels}: no row says theft or clean")
    verdicts: dict[str, Verdict] = {}
    for meter, thief, day in rows.sort(pl.col("day").cast(pl.Int32), nulls_last=True).rows():
        if meter not in verdicts or not verdicts[meter].thief:
            verdicts[meter] = Verdict(bool(thief), day)
    return verdicts


def fault_labels(labels: Path, options: ReadOptions) -> dict[str, dict[int, int]]:
    """For each meter, the class of each faulty day, by its number."""
    table = read_table(labels, ("meter_id", "kind"), options).drop_nulls("meter_id")
    column = next((name for name in ("day", "date") if name in table.columns), None)
    if column is None:
        raise InputError(f"{labels}: needs the columns meter_id, day and kind")
    rows = table.select(
        "meter_id",
        day=parse_dates(table[column], options, str(labels)).cast(pl.Int32),
        kind=_coded(table, "kind", _FAULT_WORDS, labels),
    )
    found: dict[str, dict[int, int]] = {}
    for meter, day, kind in rows.drop_nulls().filter(pl.col("kind") > 0).rows():
        found.setdefault(meter, {})[day] = kind
    if not found:
        raise InputError(f"{labels}: no row names a meter, a day and a kind of fault")
    return found


def trait_labels(
    labels: Path, column: str | None, options: ReadOptions, usual: str | None = None
) -> tuple[str, dict[str, str]]:
    """The column's name, and each meter's value in lower case.

    With no `column`, the table's only other one is taken, or else the one named `usual`.
    """
    table = read_table(labels, ("meter_id", column) if column else ("meter_id",), options)
    others = [name for name in table.columns if name not in ("meter_id", "line")]
    column = column or (others[0] if len(others) == 1 else usual)
    if column not in others:
        raise InputError(f"{labels}: choose a column with --column: it has {', '.join(others)}")
    values: dict[str, str] = {}
    for meter, text, line in table.select("meter_id", column, "line").drop_nulls().rows():
        if values.setdefault(meter, value := trait_value(text)) != value:
            raise InputError(
                f"{labels}, line {line}: meter {meter!r} is both {values[meter]!r} and {value!r}"
            )
    return str(column), values


def trait_value(text: str) -> str:
    return " ".join(text.replace("_", " ").lower().split())


def _coded(
    table: pl.DataFrame, column: str, codes: Mapping[str, int | None], source: Path
) -> pl.Series:
    words = table[column].str.to_lowercase().str.replace_all(r"[\s-]+", "_")
    for line, text in table.filter(~words.is_in(list(codes))).select("line", column).head(1).rows():
        known = ", ".join(word for word in codes if not word.endswith(".0"))
        raise InputError(f"{source}, line {line}: {column} is {text!r}, not one of {known}")
    return words.replace_strict(codes, default=None, return_dtype=pl.Int8)
