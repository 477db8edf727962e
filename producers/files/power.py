"""The path of power readings, seconds apart, with any appliance labels that come with them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

from meterwatch.errors import InputError
from meterwatch.power_messages import APPLIANCES
from meterwatch.progress import progress
from meterwatch.text import counted
from meterwatch.times import DAY_US, HOUR_US, SECOND_US
from producers.files import layout, names
from producers.files.account import span, tell, warn_of_losses
from producers.files.appliances import appliance_of, refit_appliance
from producers.files.clocks import unfold
from producers.files.formats import format_of, tables_of
from producers.files.houses import find_houses, house_frames
from producers.files.intake import Intake
from producers.files.options import ReadOptions
from producers.files.records import NO_TIME, changes, new_records
from producers.files.rows import Rows
from producers.files.sources import find_sources
from producers.files.spool import Keys, Records, Spool, ahead, sort_by
from producers.files.tables import Table, frame_table
from producers.files.text import NoReadingsError
from producers.files.units import unit_in

_COLUMNS = ("watts", *APPLIANCES)
_SAMPLE = np.dtype(
    [("start", "i8"), ("meter", "u4"), ("seconds", "i4"), *((name, "f4") for name in _COLUMNS)]
)


def holds_power(path: Path, options: ReadOptions) -> bool:
    """Whether the first meter data at a path is power readings, not interval readings."""
    with TemporaryDirectory(prefix="meterwatch-") as scratch:
        for source in find_sources([path], Path(scratch)):
            kind = format_of(source, options)
            if kind not in ("table", "empty"):
                return kind == "house"
            for table in tables_of(source, options) if kind == "table" else ():
                if is_power_table(table, options):
                    return True
                if names.header_score(table.names):
                    return False
    return False


def is_power_table(table: Table, options: ReadOptions) -> bool:
    """Watts that are minutes apart are the mean power of intervals."""
    units = map(unit_in, [options.unit] if options.unit else table.names)
    keys = set(map(names.key, table.names))
    if not (any(unit and unit.power for unit in units) or {"unix", "aggregate"} <= keys):
        return False
    if options.minutes or any(map(names.is_length, table.names)):
        return False
    try:
        rows = Rows(table, Intake(options))
    except NoReadingsError:
        return False
    unit = layout.find_unit(table, rows.values.use[0], options) if rows.values.use else None
    if not (unit and unit.power):
        return False
    sample = next(table.chunks(), table.sample)
    if "seconds" in keys or sample.is_empty():
        return "watts" in keys
    time = rows.timeline.read(sample, np.ones(sample.height, np.bool_)).time
    steps = np.diff(np.unique(time[time != NO_TIME]))
    return bool(np.median(steps) < 60 * SECOND_US) if len(steps) else {"watts", "start"} <= keys


def read_power(paths: Sequence[Path], options: ReadOptions) -> Iterator[pl.DataFrame]:
    """Bounded frames of `meter_id`, `start`, `seconds`, `watts` and the appliances with labels.

    Each meter's rows are in time order across all files, ties in file order. A null is unknown.
    """
    intake = Intake(options)
    return _frames(_parse_all(paths, intake), intake)


def normalise_power(frame: pl.DataFrame, options: ReadOptions) -> pl.DataFrame:
    """A frame in memory, read by the rules for files."""
    intake = Intake(replace(options, quiet=True))
    frames = list(_frames(_parse_table(frame_table(frame), intake), intake))
    warn_of_losses(intake)
    return pl.concat(frames) if frames else _to_frame(np.empty(0, _SAMPLE), intake, ["watts"])


def _parse_all(paths: Sequence[Path], intake: Intake) -> Iterator[Records]:
    channel_files = []
    with TemporaryDirectory(prefix="meterwatch-") as scratch:
        for source in find_sources(paths, Path(scratch)):
            kind = format_of(source, intake.options)
            if kind == "house":
                channel_files.append(source)
            elif kind == "table":
                for table in tables_of(source, intake.options):
                    try:
                        yield from _parse_table(table, intake)
                    except NoReadingsError as error:
                        if source.named and not source.workbook:
                            raise
                        intake.note(f"passed over {error}")
            elif kind != "empty":
                raise _interval_error(source.name)
        for house in find_houses(channel_files, intake):
            for meter, frame in house_frames(house, intake):
                yield _samples(frame.height, meter=meter, **frame.to_dict())


def _interval_error(name: str) -> InputError:
    return InputError(
        f"{name}: holds interval readings, and this needs watts that are 1 to 10 seconds apart"
    )


def _samples(rows: int, **columns: Any) -> Records:
    samples = np.zeros(rows, _SAMPLE)
    with np.errstate(over="ignore"):
        for name, values in (dict.fromkeys(_COLUMNS, np.nan) | columns).items():
            samples[name] = values
    return samples


def _parse_table(table: Table, intake: Intake) -> Iterator[Records]:
    options = intake.options
    refit = {"unix", "aggregate"} <= set(map(names.key, table.names))
    house = re.search(r"house\D?(\d+)", table.stem, re.I) if refit else None
    if house:
        table = replace(table, stem=f"refit_{house[1]}", format="REFIT")
    columns = defaultdict(list)
    for index, name in enumerate(table.names):
        if appliance := refit_appliance(int(house[1]), name) if house else appliance_of(name):
            columns[appliance].append(index)
    rows = Rows(table, intake)
    if not rows.values.use:
        raise NoReadingsError(
            f"{table.name}: no watts among {layout.listed(table)}; give --value-column"
        )
    if not (unit := layout.find_unit(table, rows.values.use[0], options)):
        raise layout.no_unit(table, rows.values.use[0])
    if not is_power_table(table, replace(options, unit=unit.symbol)):
        raise _interval_error(table.name)
    columns["watts"] = rows.values.use
    intake.add(rows.origin).unit = unit.symbol
    rows.numbers.exact = False
    length = layout.column_named(table, "seconds")
    numbers = 0
    for chunk in table.chunks():
        watts = {
            name: rows.total(chunk, found)
            * (1000 / (unit_in(table.names[found[0]]) or unit).per_kilo)
            if not options.unit
            else rows.total(chunk, found) * (1000 / unit.per_kilo)
            for name, found in columns.items()
        }
        moments = rows.timeline.read(chunk, np.isnan(watts["watts"]))
        meters, start = rows.meters(chunk), moments.time
        usable = rows.screen(chunk, start, meters, moments.filler)
        seconds = rows.total(chunk, [] if length is None else [length])
        seconds = np.nan_to_num(seconds).clip(0, 32_767).astype(np.int64)
        if "nth" in chunk.columns:
            seconds[chunk["nth"].is_not_null().to_numpy() & (seconds == 0)] = 3
            start += chunk["nth"].fill_null(0).to_numpy() * seconds * SECOND_US
        if moments.fold.any():
            order = np.argsort(meters, kind="stable")
            folded = new_records(chunk.height, start=start, meter=meters, fold=moments.fold)[order]
            unfold(folded)
            start[order] = folded["start"]
        numbers += int((~np.isnan(watts["watts"])).sum())
        yield _samples(chunk.height, start=start, meter=meters, seconds=seconds, **watts)[usable]
    rows.check_usable(numbers)


def _by_meter(samples: Records) -> Keys:
    day = np.clip(samples["start"] // DAY_US, 0, 100_000)
    keys: Keys = samples["meter"].astype(np.int64) << 17 | day
    return keys


def _by_time(samples: Records) -> Keys:
    keys: Keys = samples["start"] // (60 * SECOND_US)
    return keys


def _frames(chunks: Iterator[Records], intake: Intake) -> Iterator[pl.DataFrame]:
    options = intake.options
    labelled = {"watts"}
    times: list[int] = []
    spacing: defaultdict[int, np.typing.NDArray[np.int64]] = defaultdict(lambda: np.zeros(11, int))
    watt_sums: defaultdict[int, float] = defaultdict(float)
    with (
        closing(Spool(_by_meter)) as parsed,
        closing(Spool(_by_time if options.by_time else _by_meter)) as ordered,
    ):
        with nullcontext() if options.quiet else progress("Reading", None):
            for samples in ahead(chunks):
                labelled |= {name for name in APPLIANCES if not np.isnan(samples[name]).all()}
                parsed.add(samples)
            for samples in parsed.groups():
                samples = sort_by(samples, samples["start"])
                samples = sort_by(samples, samples["meter"])
                times += [int(samples["start"].min()), int(samples["start"].max())]
                for own in np.split(samples, np.flatnonzero(changes(samples["meter"]))[1:]):
                    steps = (np.diff(own["start"]) + SECOND_US // 2) // SECOND_US
                    meter = int(own["meter"][0])
                    spacing[meter] += np.bincount(steps[steps < 60].clip(max=10), minlength=11)
                    watt_sums[meter] += float(np.nansum(own["watts"], dtype=np.float64))
                ordered.add(samples)
        seconds = np.full(len(intake.meters), 3)
        for meter, counts in spacing.items():
            if counts[1:].any():
                seconds[meter] = 1 + np.searchsorted(np.cumsum(counts[1:]), counts[1:].sum() / 2)
        parts = [f"{counted(ordered.rows, 'power reading')} of {counted(len(spacing), 'meter')}"]
        if times:
            kwh = (
                sum(total * seconds[meter] for meter, total in watt_sums.items())
                * SECOND_US
                / HOUR_US
            )
            steps_seen = " and ".join(map(str, sorted(set(seconds[list(spacing)].tolist()))))
            parts += [span(times), f"every {steps_seen} seconds", f"{kwh / 1000:,.3f} kWh"]
        columns = [name for name in _COLUMNS if name in labelled]
        tell(
            intake, ", ".join(parts + [f"labels for {' '.join(columns[1:])}"] * (len(columns) > 1))
        )
        for samples in ordered.groups(large=True):
            samples = sort_by(samples, samples["start" if options.by_time else "meter"])
            unknown = samples["seconds"] == 0
            samples["seconds"][unknown] = seconds[samples["meter"][unknown]]
            yield _to_frame(samples, intake, columns)


def _to_frame(samples: Records, intake: Intake, columns: list[str]) -> pl.DataFrame:
    def column(name: str) -> pl.Series:
        return pl.Series(np.ascontiguousarray(samples[name]), nan_to_null=True)

    return pl.DataFrame(
        {
            "meter_id": pl.Series(list(intake.meters)).gather(column("meter")),
            "start": column("start").cast(pl.Datetime("us", "UTC")),
            "seconds": column("seconds").cast(pl.Int16),
        }
        | {name: column(name) for name in columns}
    )
