"""Writes frames of readings as one CSV file that reads back the same."""

import sys
from collections.abc import Iterable
from contextlib import nullcontext
from io import BytesIO
from itertools import chain
from pathlib import Path

import polars as pl

from meterwatch.readings import frame_schema
from meterwatch.text import FORMULA


def write_csv(frames: Iterable[pl.DataFrame], out: Path | None) -> None:
    """To standard output if `out` is None. A refused input leaves an existing `out` as it was."""
    frames = iter(frames)
    first = next(frames, pl.DataFrame(schema=frame_schema()).drop("event"))
    with out.open("wb") if out else nullcontext(sys.stdout.buffer) as file:
        file.write(f"{','.join(first.columns)}\n".encode())
        for frame in chain([first], frames):
            if frame.height:
                for part in _as_text(frame).iter_slices(1 << 18):
                    # Through Python, a closed pipe is an error that the command line knows.
                    text = BytesIO()
                    part.write_csv(text, include_header=False, float_scientific=False)
                    file.write(text.getbuffer())


def _as_text(frame: pl.DataFrame) -> pl.DataFrame:
    ids = frame["meter_id"]
    if ids.unique().str.contains(FORMULA).any():
        ids = ids.str.replace(FORMULA, "'$0")
    # Meters share their stamps, and formatting them is the slowest part of writing.
    stamps = frame["start"].unique()
    texts = stamps.dt.replace_time_zone(None).dt.strftime("%Y-%m-%dT%H:%M:%S%.fZ")
    starts = frame["start"].to_physical().replace_strict(stamps.to_physical(), texts)
    return frame.with_columns(meter_id=ids, start=starts)
