"""A user's files as whole homes, a few at a time."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from detectors.training.homes import Home, homes_from
from meterwatch.settings.detection import DetectionSettings
from producers.files import ReadOptions, read_kept


def home_batches(
    files: Sequence[Path], options: ReadOptions, settings: DetectionSettings
) -> Iterator[list[Home]]:
    """Each meter comes once, and starts at its latest `move` or `forget`, as in the engine."""
    unfinished = None
    for frame in read_kept(files, options):
        rows = frame if unfinished is None else pl.concat([unfinished, frame], how="diagonal")
        if rows.height:
            last = rows.height - rows["meter_id"].rle().struct.field("len")[-1]
            yield _homes(rows[:last], settings)
            unfinished = rows[last:]
    if unfinished is not None:
        yield _homes(unfinished, settings)


def read_homes(
    files: Sequence[Path], options: ReadOptions, settings: DetectionSettings
) -> list[Home]:
    """In order of meter id, so that a seed gives the same split however the files are ordered."""
    homes = (home for batch in home_batches(files, options, settings) for home in batch)
    return sorted(homes, key=lambda home: home.meter_id)


def _homes(rows: pl.DataFrame, settings: DetectionSettings) -> list[Home]:
    if "event" in rows.columns:
        restarts = pl.col("start").filter(pl.col("event").is_in(["move", "forget"]))
        rows = rows.filter((pl.col("start") >= restarts.max().over("meter_id")).fill_null(True))
    return homes_from([rows], settings)
