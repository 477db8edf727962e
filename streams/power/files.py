"""The results of `disaggregate` on their way to a file, without holding them all in memory."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from producers.files.writing import write_csv


@contextmanager
def spooled(frames: Iterable[pl.DataFrame]) -> Iterator[pl.LazyFrame]:
    with TemporaryDirectory(prefix="meterwatch-") as scratch:
        parts: list[Path] = []
        for frame in frames:
            parts.append(Path(scratch) / f"{len(parts)}.parquet")
            frame.write_parquet(parts[-1], compression="lz4")
        yield pl.scan_parquet(parts, glob=False)


def write_slots(slots: pl.LazyFrame, out: Path) -> None:
    """Each home's rows are in time order, but homes are interleaved."""
    appliances = slots.drop("watts")
    if out.suffix.lower() == ".csv":
        write_csv(appliances.collect_batches(), out)
    else:
        with out.open("wb") as file:
            appliances.sink_parquet(file)
