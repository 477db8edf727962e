"""What tables of interval and of power readings share: whose each row is, and when."""

import numpy as np
import polars as pl

from meterwatch.errors import InputError
from producers.files import layout
from producers.files.intake import Intake
from producers.files.numbers import Numbers
from producers.files.records import NO_TIME, Floats, Mask, Origin, Times
from producers.files.tables import Table
from producers.files.timeline import Timeline


class Rows:
    def __init__(self, table: Table, intake: Intake) -> None:
        self.table, self.intake = table, intake
        options = intake.options
        self.origin = Origin(table.name, table.format, place=table.place)
        self.timeline = Timeline(table, options, self.origin)
        self.meter = layout.find_meter(table, options)
        self.origin.nameless = self.meter is None and not options.meter_id
        self.taken = {*self.timeline.columns.all, -1 if self.meter is None else self.meter}
        self.values = layout.find_values(table, options, self.taken)
        self.taken |= {*self.values.use, *self.values.export}
        self.numbers = Numbers(intake, self.origin, options.decimal, frozenset({"point"}))
        self.rows = self.usable = 0

    def meters(self, chunk: pl.DataFrame) -> Times:
        if self.meter is not None:
            return self.intake.meter_codes(chunk[str(self.meter)], self.origin)
        name = self.intake.options.meter_id or self.table.stem
        return np.full(chunk.height, self.intake.meter(name))

    def total(self, chunk: pl.DataFrame, columns: list[int]) -> Floats:
        parts = [self.numbers.read(chunk[str(column)], chunk["line"]) for column in columns]
        return sum(parts[1:], parts[0]) if parts else np.full(chunk.height, np.nan)

    def screen(self, chunk: pl.DataFrame, time: Times, meters: Times, ignored: Mask) -> Mask:
        """Which rows say whose they are and when. The others are reported, unless empty."""
        usable: Mask = (time != NO_TIME) & (meters > 0) & ~ignored
        lost = np.flatnonzero(~usable & ~ignored)
        if len(lost):
            cells = pl.col(str(c) for c in self.taken if c >= 0).cast(pl.String).str.strip_chars()
            filled = chunk[lost].select(pl.any_horizontal(cells != "").fill_null(False))
            lost = lost[filled.to_series().to_numpy()]
            lines, undated = chunk["line"].to_numpy()[lost], time[lost] == NO_TIME
            self.intake.report(self.origin, "left out for lack of a date and time", lines[undated])
            self.intake.report(self.origin, "left out for lack of a meter id", lines[~undated])
        count = np.count_nonzero(usable)
        self.usable, self.rows = self.usable + int(count), self.rows + int(count) + len(lost)
        return usable

    def check_usable(self, numbers: int) -> None:
        """Refuse a table that is mostly not understood. `numbers` counts the values read."""
        for (index, what), problem in self.intake.problems.items():
            lost = self.rows - self.usable if "left out" in what else problem.rows
            enough = self.usable if "left out" in what else numbers
            if index == self.origin.index and lost > enough + 3 * bool(enough):
                raise InputError(
                    f"{self.origin.at(problem.lines[0])}: this and most other rows would be "
                    f"{what.removeprefix('not a number, so ')}"
                    f"{' for lack of a number' * ('number' in what)}; correct them, or name other "
                    "columns with --meter-column, --time-column or --value-column"
                )
