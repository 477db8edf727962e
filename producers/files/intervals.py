"""The path of interval readings: parse, group by meter, settle, and put in order.

1. Each format is parsed into records, in bounded chunks.
2. A spool brings each meter's records together, from whatever files and in whatever order.
3. `_settle` does what needs a meter's neighbouring rows.
4. A second spool gives the order that was asked for.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, nullcontext
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray

from meterwatch.errors import InputError
from meterwatch.progress import progress
from meterwatch.readings import Readings, frame_schema
from meterwatch.times import DAY_US, MINUTE_US
from producers.files import registers
from producers.files.account import Totals, tell, warn_of_losses
from producers.files.batches import gathered, to_frame, to_readings
from producers.files.cer import cer_table
from producers.files.channels import by_meter_and_start, merge_channels
from producers.files.clocks import add_days, check_clock_changes, unfold
from producers.files.formats import format_of, tables_of
from producers.files.intake import Intake
from producers.files.lengths import infer_lengths
from producers.files.long import IntervalRows
from producers.files.nem12 import nem12_records
from producers.files.options import ReadOptions
from producers.files.power import is_power_table
from producers.files.screening import BAD_LENGTH, screen, split_net
from producers.files.sources import Source, find_sources
from producers.files.spool import Keys, Records, Spool, ahead, join, sort_by
from producers.files.tables import Table, frame_table
from producers.files.text import NoReadingsError
from producers.files.wide import lengthen

Order = Literal["meter", "time", "fleet"]
Batch = TypeVar("Batch")
# With this many meters side by side, an engine's networks run at nearly their full speed.
ABREAST = 64
FEWEST_FRAME_ROWS, MOST_FRAME_ROWS = 750_000, 3_000_000


def read(
    paths: Sequence[Path], options: ReadOptions, abreast: int = ABREAST
) -> Iterator[pl.DataFrame]:
    """Bounded frames with each meter's rows in time order across all files, ties in file order.

    A frame holds about `abreast` meters or more: whole if they fit, or else some days of each.
    Duplicates, blanks and values that cannot be right are passed on, for the engine to count.
    """
    intake = Intake(options)
    order: Order = "time" if options.by_time else "fleet"
    return _batches(_parse_all(paths, intake), intake, order, to_frame, abreast=abreast)


def read_columns(paths: Sequence[Path], options: ReadOptions) -> Iterator[Readings]:
    """As `read`, but straight into the engine's columns."""
    intake = Intake(options)
    order: Order = "time" if options.by_time else "fleet"
    return _batches(_parse_all(paths, intake), intake, order, to_readings)


def read_kept(paths: Sequence[Path], options: ReadOptions) -> Iterator[pl.DataFrame]:
    """As `read`, but by meter, and with only the reading that stands for each interval.

    The frames have an `event` column only if there are events.
    """
    intake, totals = Intake(options), Totals()
    frames = _batches(_parse_all(paths, intake), intake, "meter", to_frame, totals, only_kept=True)
    return (frame if totals.events else frame.drop("event") for frame in frames)


def normalise(frame: pl.DataFrame, options: ReadOptions) -> pl.DataFrame:
    """A frame in memory, read by the rules for files."""
    intake = Intake(options)
    records = _parse_table(frame_table(frame), intake)
    frames = _batches(records, intake, "time" if options.by_time else "meter", to_frame, say=False)
    result = pl.concat([pl.DataFrame(schema=frame_schema()), *frames])
    warn_of_losses(intake)
    return result


def _parse_all(paths: Sequence[Path], intake: Intake) -> Iterator[Records]:
    refusals: list[NoReadingsError] = []
    with TemporaryDirectory(prefix="meterwatch-") as scratch:
        for source in find_sources(paths, Path(scratch)):
            known, passed = len(intake.origins), len(refusals)
            for part in _parts(source, intake):
                try:
                    yield from part
                except NoReadingsError as error:
                    refusals.append(error)
                    intake.note(f"passed over {error}")
            if source.named and len(refusals) > passed and len(intake.origins) == known:
                raise refusals[passed]
            if source.path.is_relative_to(scratch):
                source.path.unlink()
    if refusals and not intake.origins:
        raise refusals[0]


def _parts(source: Source, intake: Intake) -> Iterator[Iterator[Records]]:
    match format_of(source, intake.options):
        case "table":
            for table in tables_of(source, intake.options):
                yield _parse_table(table, intake)
        case "cer":
            yield _parse_table(cer_table(source, intake.options), intake)
        case "nem12":
            yield nem12_records(source, intake)
        case "xml":
            from producers.files.greenbutton import green_button_records

            yield green_button_records(source, intake)
        case "house":
            raise _power_error(source.name)
        case "empty":
            intake.note(f"{source.name}: is empty")


def _parse_table(table: Table, intake: Intake) -> Iterator[Records]:
    if is_power_table(table, intake.options):
        raise _power_error(table.name)
    yield from IntervalRows(lengthen(table, intake.options), intake).records()


def _power_error(name: str) -> InputError:
    return InputError(
        f"{name}: holds power readings seconds apart, and interval readings are needed here; "
        "disaggregate, feed and convert take it, apart from other files"
    )


def _batches(
    chunks: Iterable[Records],
    intake: Intake,
    order: Order,
    pack: Callable[[Sequence[Records], pl.Series], Batch],
    totals: Totals | None = None,
    *,
    abreast: int = ABREAST,
    only_kept: bool = False,
    say: bool = True,
) -> Iterator[Batch]:
    totals = totals or Totals()
    hidden = intake.options.quiet or not say
    parsed, settled = Spool(partial(_keys, "meter", 1)), Spool(partial(_keys, order, abreast))
    with closing(parsed), closing(settled):
        with nullcontext() if hidden else progress("Reading", None):
            for chunk in ahead(chunks):
                parsed.add(chunk)
        # Ranks by id make the result the same whatever the order of the rows.
        ids = pl.Series(list(intake.meters), dtype=pl.String)
        rank, ids = np.argsort(ids.arg_sort().to_numpy()).astype(np.uint32), ids.sort()

        def finished(groups: Iterable[Records]) -> Iterator[Records]:
            for records in groups:
                records = _settle(records, intake)
                totals.add(records)
                yield records.compress(records["kept"]) if only_kept else records
            _check_rejections(intake, totals, only_kept)
            if say:
                tell(intake, totals)

        groups = (_in_order(group, rank) for group in parsed.groups())
        if order == "fleet" and (rows := abreast * parsed.rows // len(ids)) <= MOST_FRAME_ROWS:
            batches = gathered(finished(groups), max(rows, FEWEST_FRAME_ROWS))
            yield from ahead(pack(batch, ids) for batch in batches)
            return
        with nullcontext(int) if hidden else progress("Ordering", parsed.rows) as advance:
            for records in finished(ahead(groups)):
                advance(len(records))
                settled.add(records)
        field = "start" if order == "time" else "meter"
        ordered = settled.groups(large=order == "fleet")
        yield from ahead(pack([sort_by(group, group[field])], ids) for group in ordered)


def _keys(order: Order, abreast: int, records: Records) -> Keys:
    if order == "meter":
        return records["meter"].astype(np.int64)
    if order == "time":
        return np.asarray(records["start"] // (5 * MINUTE_US))
    spell = np.clip(records["start"] // (4 * DAY_US), 0, 16_383)
    return np.asarray((records["meter"] // abreast).astype(np.int64) * 16_384 + spell)


def _in_order(records: Records, rank: NDArray[np.uint32]) -> Records:
    records["meter"] = rank[records["meter"]]
    if records["fold"].any():
        records = sort_by(records, records["meter"])
        unfold(records)
    return by_meter_and_start(records)


def _settle(records: Records, intake: Intake) -> Records:
    """Make finished readings of the records of some whole meters, by meter and stamp."""
    infer_lengths(records, intake)
    check_clock_changes(records, intake)
    registers.check_kind(records, intake)
    reading = records["event"] == 0
    cumulative = reading & intake.of_origin(records, "cumulative")
    if (ends := reading & ~cumulative & intake.of_origin(records, "ends")).any():
        days = ends & (records["minutes"] == 1440)
        records["start"][days] = add_days(records["start"][days], -1, intake.options.timezone)
        records["start"] -= (ends & ~days) * records["minutes"].astype(np.int64) * MINUTE_US
    if (power := records["mean_power"]).any():
        for name in ("kwh", "export"):
            records[name][power] = np.round(records[name] * records["minutes"] / 60, 9)[power]
    if cumulative.any():
        intervals = registers.to_intervals(records.compress(cumulative), intake)
        records = join([records.compress(~cumulative), intervals])
    if ends.any() or cumulative.any():
        records = by_meter_and_start(records)
    if len(records):
        split_net(records, intake)
        records = merge_channels(records, intake)
        screen(records, intake)
    return records


def _check_rejections(intake: Intake, totals: Totals, only_kept: bool) -> None:
    """Readings that are mostly rejected were misunderstood, and must not pass for a total."""
    for (index, what), problem in intake.problems.items():
        if what == BAD_LENGTH and not totals.readings:
            raise InputError(
                f"{intake.origins[index].at(problem.lines[0])}: intervals must be 5, 10, 15, 30 "
                "or 60 minutes or a day long; if they are and have gaps between, give --minutes"
            )
        if only_kept and what.startswith("rejected") and problem.rows > totals.readings + 3:
            raise InputError(
                f"{intake.origins[index].at(problem.lines[0])}: this and most other readings "
                f"would be {what}; check the file, and --unit, --minutes and --timezone"
            )
