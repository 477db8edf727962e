"""Numbers as people write them. A decimal mark is taken from the evidence, never guessed."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from meterwatch.errors import InputError
from producers.files.intake import Intake
from producers.files.records import Floats, Origin

_BLANKS = ["", "null", "none", "na", "n/a", "#n/a", "nan", "-", "--", "?", "\\n", "missing"]
_SIGNS = {"point": ".", "comma": ","}
_OTHER = {"point": "comma", "comma": "point"}
# Such as 1.234, where the mark may as well group thousands.
_EITHER = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"


def _pattern(mark: str) -> str:
    point, group = _SIGNS[mark], _SIGNS[_OTHER[mark]]
    whole = rf"(\d*|[1-9]\d{{0,2}}([{group} '\u2019]\d{{3}})+)"
    return rf"^[-+]?{whole}([{point}]\d*)?(e[-+]?\d+)?$"


def _tidy(text: pl.Series) -> pl.Series:
    plain = text.str.normalize("NFKC").str.strip_chars(" \t\0").str.to_lowercase()
    return plain.str.replace("\u2212", "-", literal=True)


@dataclass
class Numbers:
    """Reads the values of one table, which has one decimal mark."""

    intake: Intake
    origin: Origin
    mark: str | None
    likely: frozenset[str]  # the marks that are decimal when every value could be read both ways
    exact: bool = True  # a 32-bit 0.1 becomes 0.1, not 0.10000000149

    def read(self, column: pl.Series, lines: pl.Series, *, report: bool = True) -> Floats:
        """NaN where a value is blank or is no number."""
        if column.dtype == pl.Float32 and self.exact:
            return column.cast(pl.String).cast(pl.Float64).to_numpy(writable=True)
        if column.dtype.is_numeric() or column.dtype == pl.Null:
            return column.cast(pl.Float64).to_numpy(writable=True)
        if column.dtype.is_nested():
            raise InputError(f"{self.origin.name}: values are {column.dtype}, not numbers")
        text = column.cast(pl.String)
        self.mark = self.mark or self._find_mark(text, lines)
        if self.mark == "comma":
            values = text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
            values = values.set(text.str.contains(".", literal=True).fill_null(False), None)
        else:
            values = text.cast(pl.Float64, strict=False)
        numbers = values.to_numpy(writable=True)
        if values.null_count() > text.null_count():
            rest = (values.is_null() & text.is_not_null()).arg_true()
            numbers[rest.to_numpy()] = self._read_rest(text[rest], lines[rest], report)
        return numbers

    def _read_rest(self, text: pl.Series, lines: pl.Series, report: bool) -> Floats:
        mark = self.mark or "point"
        written = text.unique()
        codes = text.cast(pl.Enum(written)).to_physical()
        tidy = _tidy(written).str.strip_suffix(self.origin.unit.lower()).str.strip_chars()
        fits = tidy.str.contains(_pattern(mark))
        if (other := ~fits & tidy.str.contains(_pattern(_OTHER[mark]))).any():
            row = other[codes].arg_true()[0]
            raise InputError(
                f"{self.origin.at(lines[row])}: {text[row]!r} has a decimal {_OTHER[mark]}, but "
                f"the file is read with a decimal {mark}; make the values agree, or give --decimal"
            )
        digits = tidy.str.replace_all(rf"[{_SIGNS[_OTHER[mark]]} '\u2019]", "")
        values = digits.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        values = values.set(~fits, None)
        if report:
            junk = lines.filter((values.is_null() & ~tidy.is_in(_BLANKS))[codes]).to_numpy()
            self.intake.report(self.origin, "not a number, so taken as missing", junk)
        return values[codes].to_numpy().astype(np.float64)

    def _find_mark(self, text: pl.Series, lines: pl.Series) -> str | None:
        for part in (text.head(200), text):
            tidy = _tidy(part.drop_nulls().unique(maintain_order=True))
            marked = tidy.filter(tidy.str.contains(r"\d[.,]|[.,]\d"))
            clear = marked.filter(~marked.str.contains(_EITHER))
            votes = {mark: int(clear.str.contains(_pattern(mark)).sum()) for mark in _SIGNS}
            if any(votes.values()):
                return max(votes, key=lambda mark: votes[mark])
        unclear = marked.filter(marked.str.contains(_EITHER))
        if unclear.is_empty():
            return None
        seen = {m for m, sign in _SIGNS.items() if unclear.str.contains(sign, literal=True).any()}
        if len(seen) == 1 and seen <= self.likely:
            return seen.pop()
        row = (_tidy(text) == unclear[0]).arg_true()[0]
        raise InputError(
            f"{self.origin.at(lines[row])}: the mark in {unclear[0]} may be decimal or may group "
            "thousands; give --decimal point or --decimal comma"
        )
