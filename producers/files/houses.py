"""REDD and UK-DALE: a folder for each house, a file for each channel, and `labels.dat`."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

import numpy as np
import polars as pl

from meterwatch.times import DAY_US, SECOND_US
from producers.files.appliances import appliance_of
from producers.files.delimited import delimited_table
from producers.files.formats import HOUSE_FILE
from producers.files.intake import Intake
from producers.files.records import Origin
from producers.files.sources import Source
from producers.files.spool import Records, Spool
from producers.files.text import first_lines, lines

# The channels are not read at the same moments. A sample stands for this long at most.
HOLD = 20 * SECOND_US
_SAMPLE = np.dtype([("start", "i8"), ("watts", "f4"), ("channel", "u4")])


@dataclass
class House:
    prefix: str  # of its files' names
    channels: dict[int, Source] = field(default_factory=dict)  # 0 is UK-DALE's `mains.dat`
    labels: dict[int, str] = field(default_factory=dict)


def find_houses(sources: list[Source], intake: Intake) -> list[House]:
    houses: dict[str, House] = {}
    label_files: dict[str, Source] = {}
    for source in sources:
        match = HOUSE_FILE.fullmatch(source.name)
        assert match
        if match[2].lower() == "labels":
            label_files[match[1]] = source
        elif not match[4]:
            houses.setdefault(match[1], House(match[1])).channels[int(match[3] or 0)] = source
    for prefix, house in houses.items():
        beside = Path(f"{prefix}labels.dat")
        labels = label_files.get(prefix) or (
            beside.is_file() and Source(str(beside), beside, False)
        )
        for line in lines(labels, intake.options.encoding) if labels else ():
            if match := re.match(r"\s*(\d{1,4})\s+(\S+)", line):
                house.labels[int(match[1])] = match[2].lower()
    return list(houses.values())


def house_frames(house: House, intake: Intake) -> Iterator[tuple[int, pl.DataFrame]]:
    """The house's meter, with frames of `start`, `watts` and its appliances at the mains' times."""
    labels = {number: house.labels.get(number, "") for number in sorted(house.channels)}
    mains = [number for number, label in labels.items() if label in ("mains", "aggregate")]
    if not mains and 0 not in labels:
        intake.note(f"{house.prefix}*: no mains channel was given, so watts is the channels' sum")
    columns = defaultdict(list, watts=mains or ([0] if 0 in labels else list(labels)))
    for number, label in labels.items():
        if appliance := appliance_of(label):
            columns[appliance].append(number)
    wanted = sorted({number for numbers in columns.values() for number in numbers})
    kind = "UK-DALE" if "aggregate" in house.labels.values() else "REDD"
    meter = intake.meter(intake.options.meter_id or _name(house, kind))
    with closing(Spool(lambda samples: samples["start"] // DAY_US)) as spool:
        for number in wanted:
            for samples in _samples(house.channels[number], number, kind, intake):
                spool.add(samples)
        earlier: dict[int, pl.DataFrame] = {}
        for samples in spool.groups():
            frame = pl.DataFrame({name: samples[name] for name in _SAMPLE.names or ()})
            frame = frame.sort("start", maintain_order=True)
            aligned = frame.filter(channel=columns["watts"][0]).select("start")
            aligned = aligned.unique(maintain_order=True)
            for number in wanted:
                own = frame.filter(channel=number).select(
                    "start", pl.col("watts").alias(str(number))
                )
                own = pl.concat([earlier.get(number, own.clear()), own])
                aligned = aligned.join_asof(own, on="start", tolerance=HOLD)
                earlier[number] = own.tail(1)
            sums = {
                name: pl.sum_horizontal(map(str, numbers), ignore_nulls=False)
                for name, numbers in columns.items()
            }
            yield meter, aligned.select("start", **sums)


def _name(house: House, kind: str) -> str:
    first = next(iter(house.channels.values()))
    place = PurePosixPath(house.prefix.rstrip("_") or first.path.absolute().parent.name).name
    if (match := re.search(r"house_?(\d+)$", place)) and house.labels:
        return f"{kind.lower().replace('-', '')}_{match[1]}"
    return place if house.labels else first.stem


def _samples(source: Source, number: int, kind: str, intake: Intake) -> Iterator[Records]:
    origin = intake.add(Origin(source.name, kind, unit="W", zone="UTC"))
    options = replace(intake.options, columns="time,watts" + ",volt-amperes,volts" * (number == 0))
    table = delimited_table(source, first_lines(source, options.encoding), options, len)
    for chunk in table.chunks():
        chunk = chunk.filter(pl.col("0").is_not_null())
        time, watts = (chunk[name].cast(pl.Float64, strict=False).to_numpy() for name in "01")
        usable = (np.abs(time) < 1e11) & ~np.isnan(watts)
        lost = chunk["line"].to_numpy()[~usable]
        intake.report(origin, "left out, as not a time and watts", lost)
        samples = np.empty(int(usable.sum()), _SAMPLE)
        samples["start"] = np.rint(time[usable] * SECOND_US)
        samples["watts"], samples["channel"] = watts[usable], number
        yield samples
