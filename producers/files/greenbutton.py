"""Green Button XML: an Atom feed whose links tie blocks of readings to their type and meter."""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from meterwatch.errors import InputError
from meterwatch.times import MINUTE_US, SECOND_US
from producers.files.intake import Intake
from producers.files.records import Origin, new_records
from producers.files.sources import Source
from producers.files.spool import Records, join
from producers.files.text import NoReadingsError

MAX_DEPTH = 32
_WATT_HOURS, _WATTS = "72", "38"
_FLOWS = {"1": "import", "0": "import", "19": "export", "4": "net"}
_REGISTERS = {"1", "3", "9"}  # bulk quantity, cumulative, summation
_ESTIMATES = {
    "7",
    "8",
    "9",
    "10",
    "11",
    "12",
}  # edited, estimated, questionable, derived, projected
_KINDS = {"UsagePoint", "MeterReading", "ReadingType", "IntervalBlock"}


@dataclass(eq=False)
class _Entry:
    kind: str = ""
    href: str = ""
    up: str = ""
    related: set[str] = field(default_factory=set)
    facts: dict[str, str] = field(default_factory=dict)
    # Four numbers a reading: its start, its seconds, its value, and whether it is an estimate.
    readings: "array[float]" = field(default_factory=lambda: array("d"))


def green_button_records(source: Source, intake: Intake) -> Iterator[Records]:
    entries: defaultdict[str, list[_Entry]] = defaultdict(list)
    try:
        for entry in _entries(source):
            entries[entry.kind].append(entry)
    except DefusedXmlException:
        raise InputError(
            f"{source.name}: declares XML entities, which can expand without bound and which "
            "Green Button does not use"
        ) from None
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(f"{source.name}: is not valid Green Button XML: {error}") from None
    if not entries.keys() & _KINDS:
        raise NoReadingsError(f"{source.name}: is XML, but holds no Green Button readings")

    links = _Links(entries)
    series: defaultdict[tuple[_Entry | None, _Entry], array[float]] = defaultdict(
        lambda: array("d")
    )
    for block in entries["IntervalBlock"]:
        reading = links.parent(block, "MeterReading")
        kind = links.reading_type(reading)
        point = links.parent(reading or block, "UsagePoint")
        if kind is None or (point is None and len(entries["UsagePoint"]) > 1):
            raise InputError(
                f"{source.name}: no link gives the {'meter' if kind else 'unit'} of the block "
                f"{block.href[-60:]!r}"
            )
        series[point, kind].extend(block.readings)

    found: defaultdict[tuple[_Entry | None, str], list[Records]] = defaultdict(list)
    whole = intake.add(Origin(source.name, "Green Button XML"))
    for (point, kind), readings in series.items():
        flow = _FLOWS.get(kind.facts.get("flowDirection") or "1")
        uom = kind.facts.get("uom") or "none"
        electric = point is None or point.facts.get("kind", "0") in ("0", "")
        electric &= kind.facts.get("commodity", "1") in ("", "0", "1", "2")
        if not (flow and electric and uom in (_WATT_HOURS, _WATTS)):
            intake.note(
                f"{source.name}: readings that are not electric energy (unit {uom}) are passed over"
            )
        elif readings:
            origin = _origin(whole, kind, flow, intake)
            name = intake.options.meter_id or _meter_name(source, point, entries["UsagePoint"])
            records = _to_records(readings, kind, flow, origin)
            records["meter"], records["channel"] = intake.meter(name), intake.channel(flow)
            found[point, flow].append(records)
    for (point, flow), parts in found.items():
        # Net readings repeat what the two directions say.
        if flow != "net" or (point, "import") not in found:
            yield _finest(parts, intake)


def _entries(source: Source) -> Iterator[_Entry]:
    entry, reading = _Entry(), dict[str, str]()
    path: list[tuple[str, Element]] = []
    in_reading = False
    with source.path.open("rb") as file:
        for event, element in iterparse(file, ("start", "end")):
            if event == "start":
                tag = element.tag.rpartition("}")[2]
                path.append((tag, element))
                if len(path) > MAX_DEPTH:
                    raise ValueError(f"elements are nested more than {MAX_DEPTH} deep")
                if tag == "entry":
                    entry = _Entry()
                elif tag == "IntervalReading":
                    in_reading, reading = True, {}
                elif tag in _KINDS:
                    entry.kind = entry.kind or tag
                continue
            tag, text = path.pop()[0], (element.text or "").strip()
            if tag == "IntervalReading":
                in_reading = False
                numbers = (
                    reading["start"],
                    reading.get("duration") or 0,
                    reading.get("value") or "nan",
                )
                entry.readings.extend((*map(float, numbers), reading.get("quality") in _ESTIMATES))
            elif in_reading:
                if reading.get(tag) not in _ESTIMATES:
                    reading[tag] = text
            elif tag == "link":
                href, relation = element.get("href", "").strip().rstrip("/"), element.get("rel")
                entry.href = href if relation == "self" else entry.href
                entry.up = href if relation == "up" else entry.up
                entry.related |= {href} if relation == "related" else set()
            elif tag == "entry":
                if entry.kind:
                    yield entry
            elif entry.kind:
                entry.facts.setdefault(tag, text)
            if path:
                path[-1][1].remove(element)


class _Links:
    def __init__(self, entries: defaultdict[str, list[_Entry]]) -> None:
        self.entries = entries
        self.by_href = {(e.kind, e.href): e for group in entries.values() for e in group if e.href}
        self.by_related = {
            (e.kind, href): e for group in entries.values() for e in group for href in e.related
        }

    def _only(self, kind: str) -> _Entry | None:
        return self.entries[kind][0] if len(self.entries[kind]) == 1 else None

    def parent(self, child: _Entry, kind: str) -> _Entry | None:
        """The entry that links to the child, or whose address the child's lies under."""
        for href in (child.href, child.up):
            if found := self.by_related.get((kind, href)):
                return found
            while href := href[:2000].rpartition("/")[0]:
                if found := self.by_href.get((kind, href)) or self.by_related.get((kind, href)):
                    return found
        return self._only(kind)

    def reading_type(self, reading: _Entry | None) -> _Entry | None:
        hrefs = sorted(reading.related) if reading else []
        linked = (self.by_href.get(("ReadingType", href)) for href in hrefs)
        return next(filter(None, linked), None) or self._only("ReadingType")


def _meter_name(source: Source, point: _Entry | None, points: list[_Entry]) -> str:
    """A usage point's own id, unless it is one like 1 that other customers' files have too."""
    own = point.href.rpartition("/")[2] if point else ""
    if len(own) >= 6 and re.search(r"\d", own):
        return own
    return f"{source.stem}-{points.index(point) + 1}" if point and len(points) > 1 else source.stem


def _origin(whole: Origin, kind: _Entry, flow: str, intake: Intake) -> Origin:
    origin = intake.add(Origin(whole.name, whole.format)) if whole.unit else whole
    origin.unit, origin.zone = "W" if kind.facts["uom"] == _WATTS else "Wh", "UTC"
    origin.net, origin.place = flow == "net", "reading"
    origin.cumulative = kind.facts.get("accumulationBehaviour") in _REGISTERS
    if intake.options.cumulative is not None:
        origin.cumulative = intake.options.cumulative
    origin.intervals = not origin.cumulative
    return origin


def _to_records(readings: "array[float]", kind: _Entry, flow: str, origin: Origin) -> Records:
    start, seconds, value, estimated = np.frombuffer(readings).reshape(-1, 4).T
    power, length = (kind.facts.get(n) or "0" for n in ("powerOfTenMultiplier", "intervalLength"))
    if not re.fullmatch(r"[-+]?[0-9]{1,2} [0-9]{1,9}", f"{power} {length}"):
        raise InputError(f"{origin.name}: the multiplier {power!r} or length {length!r} is invalid")
    if not (np.abs(start) < 1e11).all():
        raise InputError(f"{origin.name}: a reading's start is not in seconds since 1970")
    minutes = np.ceil(np.where(seconds > 0, seconds, int(length)) / 60).clip(0, 32_767)
    minutes[np.abs(minutes - 1440) == 60] = 1440
    energy = np.round(value * 10.0 ** (int(power) - 3), 9)
    return new_records(
        len(start),
        start=start.astype(np.int64) * SECOND_US,
        kwh=np.nan if flow == "export" else energy,
        export=np.abs(energy) if flow == "export" else np.nan,
        origin=origin.index,
        line=np.arange(len(start)) + 1,
        minutes=minutes,
        estimated=estimated > 0,
        mean_power=origin.unit == "W",
    )


def _finest(parts: list[Records], intake: Intake) -> Records:
    """A feed may give the same energy by the hour, by the day, on a register and as demand."""

    def merit(part: Records) -> tuple[bool, bool, float]:
        cumulative = intake.origins[part["origin"][0]].cumulative
        return bool(part["mean_power"][0]), cumulative, float(np.median(part["minutes"]))

    kept: list[tuple[Records, Records]] = []
    for part in sorted(parts, key=merit):
        rest = part
        for finer, _ in kept:
            if merit(finer) < merit(part):
                end = rest["start"] + rest["minutes"].astype(np.int64) * MINUTE_US
                covered = (end > finer["start"].min()) & (rest["start"] <= finer["start"].max())
                intake.report_records(rest, covered, "passed over, as finer readings cover it")
                rest = rest.compress(~covered)
        kept.append((part, rest))
    return join([rest for _, rest in kept])
