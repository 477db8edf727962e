"""One meter's page, with its appliances where there are power readings of it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import polars as pl

from dashboards.leads import rank
from dashboards.report.contents import meter_page
from dashboards.report.sources import open_source, scanned_source, title_of
from detectors.nilm.grid import SLOT_SECONDS
from meterwatch.errors import InputError
from meterwatch.power_messages import APPLIANCES
from meterwatch.readings import frame_schema
from meterwatch.settings import Settings
from producers.files import ReadOptions, holds_power, read_power

_SLOTS_AN_HOUR = 3600 // SLOT_SECONDS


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
    hours = _half_hours(meter_id, power, options, settings) if power else pl.DataFrame()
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
        return meter_page(source, ranking, meter_id, _appliances(hours, settings.timezone))


def _half_hours(
    meter_id: str, paths: Sequence[Path], options: ReadOptions, settings: Settings
) -> pl.DataFrame:
    """By half hour: the kWh of the mains (`watts`) and of each appliance, and the `slots` seen."""
    from streams.power.disaggregation import Disaggregation

    frames = (frame.filter(meter_id=meter_id) for frame in read_power(paths, options))
    kwh = pl.col("watts", *APPLIANCES).cast(pl.Float64) / _SLOTS_AN_HOUR / 1000
    parts = [
        slots.select(pl.col("start").dt.truncate("30m"), kwh, slots=pl.lit(1))
        .group_by("start")
        .sum()
        for slots in Disaggregation(settings).run(frame for frame in frames if len(frame))
    ]
    return pl.concat(parts).group_by("start").sum().sort("start")


def _as_readings(hours: pl.DataFrame, meter_id: str) -> pl.DataFrame:
    seen = pl.col("slots") / (_SLOTS_AN_HOUR / 2)
    readings = hours.filter(seen > 0.8).with_columns(
        meter_id=pl.lit(meter_id),
        minutes=30,
        kwh=pl.col("watts") / seen,
        export_kwh=None,
        estimated=False,
        event=None,
    )
    return readings.select(frame_schema().names()).cast(frame_schema())


def _appliances(hours: pl.DataFrame, timezone: str) -> Mapping[str, object] | None:
    if hours.is_empty():
        return None
    starts, days = hours["start"].dt.convert_time_zone(timezone), hours["slots"].sum()
    uses = [{"name": name, "kwh": round(hours[name].sum(), 2)} for name in APPLIANCES]
    span = f"inferred from {days / _SLOTS_AN_HOUR / 24:.1f} days to {starts[-1]:%d %b %Y}"
    return {"uses": uses, "span": span}
