"""Whole meter histories as grids, and what the engine would keep of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from detectors.days import (
    DAILY,
    HALF_HOURLY,
    HOURLY,
    SLOTS,
    SUMMARY_BYTES,
    Summaries,
    grid_levels,
    summarise,
)
from meterwatch.compiled import kernel
from meterwatch.settings.detection import DetectionSettings

Grid = NDArray[np.float32]  # days x slots, in watt-hours; NaN where not measured


@dataclass(frozen=True)
class Home:
    """A daily meter's grids have one column, holding the day's mean half hour."""

    meter_id: str
    first_day: int
    wh: Grid
    export_wh: Grid | None = None
    resolution: int = HALF_HOURLY

    def coarsened(self, resolution: int) -> Self:
        """The home as an hourly or daily meter would have recorded it."""
        if resolution <= self.resolution:
            return self
        exported = None if self.export_wh is None else coarsen(self.export_wh, resolution)
        wh = coarsen(self.wh, resolution)
        return replace(self, wh=wh, export_wh=exported, resolution=resolution)


def coarsen(wh: Grid, resolution: int) -> Grid:
    if resolution == DAILY:
        return np.asarray(wh.mean(1, keepdims=True))
    if resolution == HOURLY:
        return np.repeat((wh[:, ::2] + wh[:, 1::2]) / 2, 2, axis=1)
    return wh


def observe(
    wh: Grid, export_wh: Grid | None, resolution: int
) -> tuple[Summaries, NDArray[np.uint8]]:
    """The summaries and half-hour levels of some days, from a meter of that resolution."""
    summaries = np.empty((len(wh), SUMMARY_BYTES), np.uint8)
    levels = np.empty((len(wh), SLOTS), np.uint8)
    exported = np.zeros((len(wh), 1), np.float32) if export_wh is None else export_wh
    grids = [np.ascontiguousarray(grid, np.float32) for grid in (wh, exported)]
    _observe(grids[0], grids[1], resolution, summaries, levels)
    return summaries, levels


@kernel
def _observe(
    wh: Grid, export_wh: Grid, resolution: int, summaries: Summaries, levels: NDArray[np.uint8]
) -> None:
    taken, exported = np.empty(SLOTS, np.float32), np.empty(SLOTS, np.float32)
    for day in range(len(wh)):
        for slot in range(SLOTS):
            taken[slot] = wh[day, min(slot, wh.shape[1] - 1)]
            exported[slot] = export_wh[day, min(slot, export_wh.shape[1] - 1)]
        summarise(taken, exported, resolution, 0.0, summaries[day])
        grid_levels(taken, exported, levels[day])


def homes_from(frames: Iterable[pl.DataFrame], settings: DetectionSettings) -> list[Home]:
    """Each meter's actual, plausible readings by local clock time, in order of meter id."""
    pieces: dict[str, list[tuple[NDArray[np.int32], Grid]]] = {}
    for frame in frames:
        for meter_id, starts, values in _by_meter(frame, settings):
            pieces.setdefault(meter_id, []).append((starts, values))
    return [_home(meter_id, pieces.pop(meter_id)) for meter_id in sorted(pieces)]


def _by_meter(
    frame: pl.DataFrame, settings: DetectionSettings
) -> Iterable[tuple[str, NDArray[np.int32], Grid]]:
    """Each meter's id, its starts in local minutes, and its rows of minutes, Wh and exported Wh."""
    local = pl.col("start").dt.convert_time_zone(settings.timezone).dt.replace_time_zone(None)
    rows = (
        frame.filter(
            pl.col("kwh").is_between(0, settings.max_kw / 60 * pl.col("minutes")),
            ~pl.col("estimated").fill_null(False),
            local.dt.epoch("s") % (60 * pl.col("minutes").clip(5, 30)) == 0,
            local.dt.year().is_between(1990, 2099),
        )
        .with_columns(start=local.dt.epoch("s") // 60)
        .sort("meter_id", maintain_order=True)
    )
    starts = rows["start"].cast(pl.Int32).to_numpy()
    columns = pl.col("minutes"), pl.col("kwh") * 1000, pl.col("export_kwh").fill_null(0) * 1000
    values = rows.select(columns).cast(pl.Float32).to_numpy()
    end = 0
    for length, meter_id in rows["meter_id"].rle().struct.unnest().iter_rows():
        yield meter_id, starts[end : end + length], values[end : end + length]
        end += length


def _home(meter_id: str, pieces: Sequence[tuple[NDArray[np.int32], Grid]]) -> Home:
    starts, values = (np.concatenate(part)[::-1] for part in zip(*pieces, strict=True))
    starts, latest = np.unique(starts, return_index=True)
    minutes, wh, exported = values[latest].T
    usual = float(np.median(minutes))
    resolution = DAILY if usual > 60 else HOURLY if usual > 30 else HALF_HOURLY
    kept = (minutes > 60) == (resolution == DAILY)
    starts, minutes, wh, exported = starts[kept], minutes[kept], wh[kept], exported[kept]
    first_day, columns = int(starts[0]) // 1440, 1 if resolution == DAILY else SLOTS
    cells = (int(starts[-1]) // 1440 - first_day + 1) * columns
    at = (starts - first_day * 1440) // (1440 // columns)
    per_half_hour = np.minimum(30 / minutes, 1)

    def spread(amounts: NDArray[np.floating]) -> Grid:
        first, second = amounts * per_half_hour, (amounts * per_half_hour)[minutes == 60]
        sums = (
            np.bincount(at, first, cells)
            + np.bincount(at[minutes == 60] + 1, second, cells + 1)[:-1]
        )
        return sums.astype(np.float32).reshape(-1, columns)

    grid = np.where(np.isclose(spread(minutes), 30), spread(wh), np.float32("nan"))
    return Home(meter_id, first_day, grid, spread(exported) if exported.any() else None, resolution)


def split(homes: Sequence[Home], share: float, seed: int) -> tuple[list[Home], list[Home]]:
    """The homes to fit on, and a `share` of them to hold out. A customer is never in both."""
    ids = sorted({home.meter_id for home in homes})
    held = set(np.random.default_rng(seed).permutation(ids)[: max(round(share * len(ids)), 1)])
    return [h for h in homes if h.meter_id not in held], [h for h in homes if h.meter_id in held]
