"""What one run has met so far: its meters, channels and origins, and what it could not use."""

import re
import unicodedata
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from meterwatch.errors import InputError
from producers.files.options import ReadOptions
from producers.files.records import Mask, Origin
from producers.files.spool import Records

SHOWN_LINES = 5
_ROUNDED_ID = re.compile(r"\d[.,]\d+E\+\d\d")


def clean_id(text: str) -> str:
    """A meter id without its padding, or the guard that keeps it text in a spreadsheet."""
    text = unicodedata.normalize("NFC", text).strip("\0").strip()
    # A column of numbers with a blank in it comes out of many programs as 123.0.
    text = text[:-2] if text.endswith(".0") and text[:-2].isdigit() else text
    return text[2:-1] if text.startswith('="') and text.endswith('"') else text.removeprefix("'")


@dataclass
class Problem:
    rows: int = 0
    lines: list[int] = field(default_factory=list)


class Intake:
    def __init__(self, options: ReadOptions) -> None:
        self.options = options
        self.origins: list[Origin] = []
        self.meters: dict[str, int] = {"": 0}
        self.problems: dict[tuple[int, str], Problem] = {}
        self.notes: dict[str, None] = {}
        self._channels: dict[str, int] = {"": 0}
        # Polars forgets a category's codes once no series holds them.
        self._spellings = pl.Series([""], dtype=pl.Categorical(pl.Categories.random()))
        self._meter_of_spelling = np.zeros(1, np.int64)

    def add(self, origin: Origin) -> Origin:
        origin.index = len(self.origins)
        self.origins.append(origin)
        return origin

    def meter(self, name: str) -> int:
        return self.meters.setdefault(clean_id(name), len(self.meters))

    def meter_codes(self, column: pl.Series, origin: Origin) -> NDArray[np.int64]:
        """The code of each row's meter; 0 where there is none."""
        if column.dtype.is_float():
            column = column.cast(pl.Int64, strict=False)
        text = column.cast(pl.String).fill_null("")
        if len(text) > 256 and text.head(256).n_unique() < 16:
            # Where a meter's rows come together, each stretch is looked up once.
            lengths, values = text.rle().struct.unnest()
            return np.repeat(self._look_up(values, origin), lengths.to_numpy())
        return self._look_up(text, origin)

    def _look_up(self, text: pl.Series, origin: Origin) -> NDArray[np.int64]:
        spellings = text.cast(self._spellings.dtype).to_physical().to_numpy()
        room = max(int(spellings.max(initial=0)) + 1 - len(self._meter_of_spelling), 0)
        known = self._meter_of_spelling = np.append(self._meter_of_spelling, np.full(room, -1))
        unknown = np.flatnonzero(known[spellings] < 0)
        example = np.full(len(known), -1)
        example[spellings[unknown]] = unknown
        new = np.flatnonzero(example >= 0)
        names = text.gather(example[new]).to_list()
        if rounded := next(filter(_ROUNDED_ID.fullmatch, names), None):
            raise InputError(
                f"{origin.name}: a spreadsheet has rounded the meter id {rounded}, so meters "
                "cannot be told apart; export the file again with that column as text"
            )
        known[new] = [self.meter(name) for name in names]
        codes: NDArray[np.int64] = known[spellings]
        return codes

    def channel(self, name: str) -> int:
        return self._channels.setdefault(name, len(self._channels))

    def of_origin(self, records: Records, attribute: str) -> NDArray[Any]:
        """An attribute of each record's origin."""
        values = np.array([getattr(origin, attribute) for origin in self.origins])
        if (values == values[0]).all():
            return np.full(len(records), values[0])
        return values.take(records["origin"])

    def at(self, record: Any) -> str:
        return self.origins[int(record["origin"])].at(record["line"])

    def note(self, text: str) -> None:
        self.notes[text] = None

    def report(self, origin: Origin, what: str, lines: NDArray[Any]) -> None:
        if len(lines):
            problem = self.problems.setdefault((origin.index, what), Problem())
            problem.rows += len(lines)
            problem.lines = sorted({*problem.lines, *np.unique(lines)[:SHOWN_LINES].tolist()})
            del problem.lines[SHOWN_LINES:]

    def report_records(self, records: Records, which: Mask, what: str) -> None:
        if which.any():
            origins, lines = records["origin"][which], records["line"][which]
            for index in np.unique(origins):
                self.report(self.origins[index], what, lines[origins == index])
