"""One meter's page, with its appliances where there are power readings of it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from dashboards.leads import rank
from dashboards.report.appliances import half_hours, measured_appliances
from dashboards.report.contents import meter_page
from dashboards.report.sources import open_source, scanned_source, title_of
from detectors.nilm.grid import HOUR
from meterwatch.errors import InputError
from meterwatch.readings import frame_schema
from meterwatch.settings import Settings
from producers.files import ReadOptions, holds_power


def explain(
    meter_id: str,
    files: Sequence[Path],
    options: ReadOptions,
    settings: Settings,
    inspections: pl.DataFrame | None,
    rest_days: int,
) -> bytes:
    """The whole fleet is graded, so that the page agrees with the lead list."""
    # Standard input can be read only once.
    power = [path for path in files if str(path) != "-" and holds_power(path, options)]
    others = [path for path in files if path not in power]
    hours = half_hours(meter_id, power, options, settings) if power else pl.DataFrame()
    if power and not others:
        if hours.is_empty():
            raise InputError(f"the power readings have no meter {meter_id!r}")
        opened = scanned_source([_as_readings(hours, meter_id)], settings, title_of(files), True)
    else:
        opened = open_source(others, options, settings, for_page=True)
    with opened as source:
        ranking = rank(source.fleets(), source.settings, inspections, rest_days)
        if meter_id not in ranking.meters["meter_id"]:
            like = "".join(f"; its ids look like {m!r}" for m in ranking.meters["meter_id"].head(1))
            raise InputError(f"the fleet has no meter {meter_id!r}{like}")
        if len(hours):
            measured = {meter_id: measured_appliances(hours, settings.timezone)}
            return meter_page(replace(source, appliances=lambda _: measured), ranking, meter_id)
        return meter_page(source, ranking, meter_id)


def _as_readings(hours: pl.DataFrame, meter_id: str) -> pl.DataFrame:
    seen = pl.col("slots") / (HOUR / 2)
    readings = hours.filter(seen > 0.8).with_columns(
        meter_id=pl.lit(meter_id),
        minutes=30,
        kwh=pl.col("watts") / seen,
        export_kwh=None,
        estimated=False,
        event=None,
    )
    return readings.select(frame_schema().names()).cast(frame_schema())
