"""Says what a run understood, and which rows it could not use."""

import warnings
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from meterwatch.progress import console
from meterwatch.text import counted, printable
from producers.files.intake import Intake
from producers.files.records import Origin, changes
from producers.files.spool import Records
from producers.files.stamps import to_datetime

SHOWN = 20


@dataclass
class Totals:
    meters: int = 0
    readings: int = 0
    missing: int = 0
    estimated: int = 0
    events: int = 0
    kwh: float = 0
    export_kwh: float = 0
    span: list[int] = field(default_factory=list)
    minutes: set[int] = field(default_factory=set)

    def add(self, records: Records) -> None:
        """`records` are screened, and hold whole meters."""
        reading = records["event"] == 0
        kept = records["kept"] & reading
        self.meters += int(changes(records["meter"]).sum())
        self.readings += int(kept.sum())
        self.events += int((~reading).sum())
        self.estimated += int((kept & records["estimated"]).sum())
        no_use, no_export = np.isnan(records["kwh"]), np.isnan(records["export"])
        self.missing += int((reading & no_use & no_export).sum())
        self.kwh += float(records["kwh"].sum(where=kept & ~no_use))
        self.export_kwh += float(records["export"].sum(where=kept & ~no_export))
        if kept.any():
            start, minutes = records["start"][kept], records["minutes"][kept]
            self.span += [int(start.min()), int(start.max())]
            self.minutes.update(minutes[changes(minutes)].tolist())

    def __str__(self) -> str:
        parts = [f"{counted(self.readings, 'reading')} of {counted(self.meters, 'meter')}"]
        if self.readings:
            lengths = " and ".join(map(str, sorted(self.minutes)))
            parts += [span(self.span), f"every {lengths} minutes", f"{self.kwh:,.3f} kWh"]
        parts += [f"{self.export_kwh:,.3f} kWh exported"] * bool(self.export_kwh)
        parts += [f"{self.estimated:,} estimated"] * bool(self.estimated)
        parts += [f"{self.missing:,} missing"] * bool(self.missing)
        parts += [counted(self.events, "event")] * bool(self.events)
        return ", ".join(parts)


def span(times: list[int]) -> str:
    first, last = to_datetime(min(times)), to_datetime(max(times))
    return f"{first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M} UTC"


def tell(intake: Intake, totals: object) -> None:
    if intake.options.quiet:
        return
    ways = Counter(way for _, way in {(o.name, _way(o)): None for o in intake.origins})
    first = {_way(origin): origin.name for origin in reversed(intake.origins)}
    lines = [
        f"{first[way]}{f' and {files - 1:,} more' * (files > 1)}: {way}"
        for way, files in ways.items()
    ]
    lines += intake.notes
    problems = sorted(intake.problems.items(), key=lambda item: (item[0][0], item[1].lines))
    for (index, what), problem in problems:
        origin = intake.origins[index]
        shown = ", ".join(str(line) for line in problem.lines if line)
        more = ", ..." * (problem.rows > len(problem.lines) > 1)
        places = f" ({origin.place}{'s' * (len(problem.lines) > 1)} {shown}{more})" * bool(shown)
        lines.append(f"{origin.name}: {problem.rows:,} {what}{places}")
    if len(lines) > SHOWN + 1:
        lines[SHOWN:] = [f"and {len(lines) - SHOWN:,} more notes; convert one file to see its own"]
    for line in (f"Read {totals}", *(f"  {line}" for line in lines)):
        console.print(printable(line))


def warn_of_losses(intake: Intake) -> None:
    """For frames in memory, which get no account: the rows that are not passed on."""
    for (index, what), problem in intake.problems.items():
        if what.startswith("left out"):
            first = intake.origins[index].at(problem.lines[0])
            warnings.warn(f"{counted(problem.rows, 'row')} {what}, from {first}", stacklevel=3)


def _way(origin: Origin) -> str:
    parts = [origin.format]
    if origin.unit:
        parts.append(f"{'register totals' if origin.cumulative else 'values'} in {origin.unit}")
    if origin.zone:
        side = "" if origin.cumulative else "end " if origin.ends else "start "
        parts.append(f"{side}stamps in {origin.zone}")
    return ", ".join(parts + ["meter named after the file"] * origin.nameless)
