"""Keeps readings on disk while they are scanned, since the engine keeps only four weeks of them."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import polars as pl

from detectors.training.homes import Home, homes_from
from meterwatch.settings.detection import DetectionSettings


class Spool:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._paths: list[Path] = []
        self._forgotten: list[pl.DataFrame] = []

    def keep(self, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        for frame in frames:
            self._paths.append(self._folder / f"{len(self._paths)}.arrow")
            frame.write_ipc(self._paths[-1], compression="lz4")
            if "event" in frame.columns and frame["event"].count():
                self._forgotten.append(frame.filter(event="forget").select("meter_id", "start"))
            yield frame

    def homes(self, meter_ids: Sequence[str], settings: DetectionSettings) -> dict[str, Home]:
        """The whole history of each of these meters, less what a `forget` erased."""
        homes = homes_from((self._rows(path, meter_ids) for path in self._paths), settings)
        return {home.meter_id: home for home in homes}

    def _rows(self, path: Path, meter_ids: Sequence[str]) -> pl.DataFrame:
        rows = pl.scan_ipc(path, glob=False).filter(pl.col("meter_id").is_in(meter_ids)).collect()
        if not self._forgotten:
            return rows
        erased = pl.concat(self._forgotten).group_by("meter_id").agg(erased=pl.max("start"))
        rows = rows.join(erased, "meter_id", "left", maintain_order="left")
        return rows.filter((pl.col("start") > pl.col("erased")).fill_null(True))
