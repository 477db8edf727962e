"""Parses a table with a row a reading into records."""

import re
from collections.abc import Iterator

import numpy as np
import polars as pl

from meterwatch.errors import InputError
from meterwatch.times import MINUTE_US, SECOND_US
from producers.files import layout, names
from producers.files.clocks import add_days
from producers.files.intake import Intake
from producers.files.marks import ROLES, UNKNOWN_EVENT, Marks, per_text
from producers.files.records import NO_TIME, Floats, Mask, Times, new_records
from producers.files.rows import Rows
from producers.files.spool import Records, join, sort_by
from producers.files.tables import Table
from producers.files.text import NoReadingsError
from producers.files.units import KWH, Unit, unit_in

_NOT_ENERGY = re.compile(r"var|kva|therm|m3|m³|ccf|gal|^[va]$", re.I)


class IntervalRows(Rows):
    def __init__(self, table: Table, intake: Intake) -> None:
        super().__init__(table, intake)
        options, origin = intake.options, self.origin
        self.marks = Marks(table, intake, self.taken)
        columns = self.values.use + self.values.export
        if not columns and self.marks.event is None:
            raise NoReadingsError(
                f"{table.name}: no readings among {layout.listed(table)}; give --value-column"
            )
        self.length = next((i for i, n in enumerate(table.names) if names.is_length(n)), None)
        self.substitute = layout.column_named(table, "ersatzwert")
        self.unit_column = layout.column_named(
            table, "units?|uom|unitofmeasure(ment)?|unite|einheit"
        )
        self.units = {column: layout.find_unit(table, column, options) for column in columns}
        self.unit = self.units[columns[0]] if columns else KWH
        if self.unit is None and self.unit_column is None:
            self.unit_column = self.marks.channel
            if self.unit_column is None:
                raise layout.no_unit(table, columns[0])
        if options.unit:
            self.unit_column = None
        heading = table.names[columns[0]] if columns else ""
        registers = {names.is_register(table.names[column]) for column in columns}
        if len(registers) > 1 and options.cumulative is None:
            self.values.export = []
            intake.note(f"{table.name}: exports are left out, as only one column is a register")
        origin.cumulative = names.is_register(heading)
        if options.cumulative is not None:
            origin.cumulative = options.cumulative
        origin.net = "net" in names.words(heading).split()
        origin.unit = self.unit.symbol if self.unit else ""
        if table.separator == ";":
            # Thousands of kWh in one interval are rare, but not of Wh, nor on a register.
            small = self.unit is not None and self.unit.per_kilo <= 1 and not origin.cumulative
            self.numbers.likely = frozenset({"point", "comma"} if small else ())
        intake.add(origin)

    def records(self) -> Iterator[Records]:
        numbers = 0
        for chunk in self.table.chunks():
            if chunk.height:
                records = self._parse(chunk)
                numbers += int((~np.isnan(records["kwh"]) | ~np.isnan(records["export"])).sum())
                yield records
        self.check_usable(numbers)

    def _parse(self, chunk: pl.DataFrame) -> Records:
        use, export = self._energy(chunk, self.values.use), self._energy(chunk, self.values.export)
        replaced: Mask | bool = False
        if self.substitute is not None:
            other = self.numbers.read(chunk[str(self.substitute)], chunk["line"], report=False)
            replaced = np.isnan(use) & ~np.isnan(other)
            use = np.where(replaced, other / (self.unit or KWH).per_kilo, use)
        moments = self.timeline.read(chunk, ~(np.abs(use) > 0) & ~(np.abs(export) > 0))
        if self.origin.ends:
            # An end may be given as the interval's last second or minute, as in 23:59.
            short = -moments.time % (5 * MINUTE_US)
            moments.time[:] += (
                short * np.isin(short, (SECOND_US, MINUTE_US)) * (moments.time != NO_TIME)
            )
        meters = self.meters(chunk)
        usable = self.screen(chunk, moments.time, meters, moments.filler)
        records = new_records(
            chunk.height,
            start=moments.time,
            kwh=use,
            export=export,
            meter=meters,
            origin=self.origin.index,
            line=chunk["line"].to_numpy(),
            minutes=np.clip(self._minutes(chunk, moments.minutes), -1, 32_767),
            fold=moments.fold,
            estimated=self.marks.estimated(chunk, usable) | replaced | moments.doubtful,
            mean_power=bool(self.unit and self.unit.power),
        )
        if "nth" in chunk.columns:
            self._move_list_items(records, chunk["nth"], usable)
        events = self.marks.events(chunk)
        usable &= self._sort_into_channels(chunk, records, usable & (events == 0))
        if self.unit_column is not None:
            usable &= self._apply_row_units(chunk, records, usable)
        records["event"] = events
        records = records if usable.all() else records.compress(usable)
        return self._separate_events(records) if events.any() else records

    def _energy(self, chunk: pl.DataFrame, columns: list[int]) -> Floats:
        total = np.full(chunk.height, np.nan)
        for column in columns:
            unit = self.units[column] or self.unit or KWH
            if unit.power != (self.unit or KWH).power:
                raise InputError(f"{self.table.name}: mixes energy and power; give --export-column")
            values = self.total(chunk, [column]) / unit.per_kilo
            if column == columns[0]:
                total = values
            elif self.origin.cumulative:
                total += values
            else:
                # A tariff's column is blank outside its hours.
                total = np.where(np.isnan(total), values, total + np.nan_to_num(values))
        return total

    def _minutes(self, chunk: pl.DataFrame, from_ends: Times) -> Times:
        if self.length is None or chunk[str(self.length)].null_count() == chunk.height:
            stated = from_ends
        else:
            stated = per_text(chunk[str(self.length)], _parse_length)
            stated = np.where(stated != 0, stated, from_ends)
        return np.where(stated != 0, stated, self.intake.options.minutes or 0)

    def _move_list_items(self, records: Records, position: pl.Series, usable: Mask) -> None:
        records["minutes"][position.is_not_null().to_numpy() & (records["minutes"] == 0)] = 30
        nth = position.fill_null(0).to_numpy() * usable
        days = (records["minutes"] == 1440) & (nth > 0)
        zone = self.intake.options.timezone
        records["start"][days] = add_days(records["start"][days], nth[days], zone)
        records["start"] += nth * ~days * records["minutes"] * MINUTE_US

    def _sort_into_channels(self, chunk: pl.DataFrame, records: Records, rows: Mask) -> Mask | bool:
        if self.marks.channel is None:
            if self.values.export and not self.values.use:
                records["channel"] = self.intake.channel("export")
            return True
        records["channel"], roles = self.marks.channels(chunk, rows)
        exported = (roles == ROLES.index("export")) & ~np.isnan(records["kwh"])
        records["export"][exported] = np.abs(records["kwh"][exported])
        records["kwh"][exported] = np.nan
        self.origin.net |= bool((roles == ROLES.index("net")).any())
        ignored: Mask = rows & (roles == ROLES.index("ignore"))
        self.intake.report_records(records, ignored, "passed over, as not electric energy")
        return ~ignored

    def _apply_row_units(self, chunk: pl.DataFrame, records: Records, rows: Mask) -> Mask:
        column = chunk[str(self.unit_column)]
        rows = rows & ~(np.isnan(records["kwh"]) & np.isnan(records["export"]))
        other: Mask = rows & per_text(column, lambda text: bool(_NOT_ENERGY.search(text.strip())))
        self.intake.report_records(records, other, "passed over, as not electric energy")

        def unit_of(text: str) -> Unit:
            unit = unit_in(text) or self.unit
            if unit and self.unit is None:
                self.origin.unit = self.origin.unit or unit.symbol
            return unit or Unit("", np.nan, False)

        factor = per_text(column, lambda text: (self.unit or KWH).per_kilo / unit_of(text).per_kilo)
        if (rows & ~other & np.isnan(factor)).any():
            raise layout.no_unit(self.table, (self.values.use + self.values.export)[0])
        for name in ("kwh", "export"):
            records[name] = np.round(records[name] * factor, 9)
        records["mean_power"] = per_text(column, lambda text: unit_of(text).power)
        return ~other

    def _separate_events(self, records: Records) -> Records:
        """A row with both gives its event, and then its reading."""
        unknown = records["event"] == UNKNOWN_EVENT
        self.intake.report_records(records, unknown, "with an unknown event, which is passed over")
        valued = ~np.isnan(records["kwh"]) | ~np.isnan(records["export"])
        is_event, is_reading = (records["event"] > 0) & ~unknown, valued | (records["event"] == 0)
        events, readings = records.compress(is_event), records.compress(is_reading)
        events["kwh"], events["export"], events["channel"], readings["event"] = np.nan, np.nan, 0, 0
        rows = np.append(np.flatnonzero(is_event), np.flatnonzero(is_reading))
        return sort_by(join([events, readings]), rows)


def _parse_length(text: str) -> int:
    """Minutes, from 30, 30 min, PT30M, 00:30 or 1800 seconds; 0 if blank, -1 if unreadable."""
    text = text.strip().lower()
    if match := re.fullmatch(r"(\d\d?):(\d\d)(:00)?", text):
        return int(match[1]) * 60 + int(match[2])
    if not (match := re.fullmatch(r"(?:pt?)?(\d{1,9})(?:[.,]0*)? ?([mhds]?)[a-z]*", text)):
        try:
            return int(float(text)) if 0 < float(text) < 1e6 else -1
        except ValueError:
            return 0 if text in ("", "null") else -1
    count, unit = int(match[1]), match[2]
    if unit == "s" or (not unit and count in (300, 600, 900, 1800, 3600, 86_400)):
        return count // 60 or -1
    return count * {"h": 60, "d": 1440}.get(unit, 1) or -1
