"""Reads meter files into frames: the one reading path of every command."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from meterwatch.readings import frame_schema
from producers.files.options import ReadOptions

__all__ = ["ReadOptions", "normalise", "read"]


def normalise(frame: pl.DataFrame, options: ReadOptions) -> pl.DataFrame:
    frame = frame.rename({"load_kwh": "kwh"}, strict=False)
    if frame.schema["start"] == pl.String:
        frame = frame.with_columns(pl.col("start").str.to_datetime(time_zone="UTC"))
    schema = frame_schema()
    defaults = {"minutes": 30, "estimated": False}
    return frame.select(
        (pl.col(name) if name in frame.columns else pl.lit(defaults.get(name))).cast(kind).alias(name)
        for name, kind in schema.items()
    ).sort("start" if options.by_time else ["meter_id", "start"], maintain_order=True)


def read(paths: Sequence[Path], options: ReadOptions) -> Iterator[pl.DataFrame]:
    frames = [
        pl.read_parquet(p) if p.suffix == ".parquet" else pl.read_csv(p, infer_schema=False).with_columns(pl.col("^estimated$") == "true")
        for p in paths
    ]
    yield from normalise(pl.concat(frames, how="diagonal_relaxed"), options).iter_slices(1 << 20)
