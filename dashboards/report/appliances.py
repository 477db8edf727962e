"""A home's appliances as a page lists them: from its power readings, or from the workers' state."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

import polars as pl

from detectors.nilm.fridge import LEARNING_CYCLES, UPDATED
from detectors.nilm.grid import HOUR, MINUTE, SLOT_SECONDS, kwh
from detectors.nilm.model import hop_slots
from meterwatch.errors import ServiceError
from meterwatch.power_messages import APPLIANCES
from meterwatch.settings import Settings
from producers.files import ReadOptions, read_power
from streams.power.disaggregation import Disaggregation
from streams.power.homes import Homes
from streams.power.stream import power_layout
from streams.power.wording import fridge_alert
from streams.routing import home_partitions


@dataclass(frozen=True)
class Use:
    name: str
    kwh: float | None = None
    note: str = ""


@dataclass(frozen=True)
class Appliances:
    span: str
    uses: list[Use]
    fault: str = ""


def half_hours(
    meter_id: str, paths: Sequence[Path], options: ReadOptions, settings: Settings
) -> pl.DataFrame:
    """By half hour: the kWh of the mains (`watts`) and of each appliance, and the `slots` seen."""
    frames = (frame.filter(meter_id=meter_id) for frame in read_power(paths, options))
    energy = pl.col("watts", *APPLIANCES).cast(pl.Float64) * kwh(1)
    parts = [
        slots.select(pl.col("start").dt.truncate("30m"), energy, slots=pl.lit(1))
        .group_by("start")
        .sum()
        for slots in Disaggregation(settings).run(frame for frame in frames if len(frame))
    ]
    return pl.concat(parts).group_by("start").sum().sort("start")


def measured_appliances(hours: pl.DataFrame, timezone: str) -> Appliances:
    """`hours` is as `half_hours` gives it, and not empty."""
    last, slots = hours["start"].dt.convert_time_zone(timezone)[-1], hours["slots"].sum()
    uses = [Use(name, round(float(hours[name].sum()), 2)) for name in APPLIANCES]
    return Appliances(f"inferred from {slots / HOUR / 24:.1f} days to {last:%d %b %Y}", uses)


def live_appliances(settings: Settings, meter_ids: Sequence[str]) -> Mapping[str, Appliances]:
    """Of those meters that send power readings. Redis keeps no appliance's energy."""
    from streams.store.connection import connect
    from streams.store.live import live_states
    from streams.store.mirror import Mirror

    with connect(settings) as client:
        stored = Mirror(client, settings.prefix, "power", 0, {}).stored_layout()
    if not stored:
        return {}
    # The records' size follows the workers' lag, which a reader need not have been told.
    lag = int(stored["power lag"].split()[0])
    layout = power_layout(settings.model_copy(update={"power_lag_minutes": lag}))
    partitions = home_partitions([m.encode() for m in meter_ids], int(stored["partition count"]))
    found: dict[str, Appliances] = {}
    for one in dict(zip(partitions.tolist(), meter_ids, strict=True)).values():
        # A partition that has had no power readings has no checkpoint.
        with suppress(ServiceError):
            (homes,) = live_states(settings, "power", layout, partial(Homes, hop_slots(lag)), one)
            for meter_id, row in zip(meter_ids, homes.find(meter_ids).tolist(), strict=True):
                if row >= 0:
                    found[meter_id] = _stored(meter_id, homes.table.records[row], settings.timezone)
    return found


def _stored(meter_id: str, home: Any, timezone: str) -> Appliances:
    def last_run(slot: int) -> str:
        time = datetime.fromtimestamp(slot * SLOT_SECONDS, ZoneInfo(timezone))
        return f"last ran {time:%d %b %Y, %H:%M}" if slot else "not seen"

    notes = dict(zip(APPLIANCES, map(last_run, home["last_on"].tolist()), strict=True))
    watch = home["watch"]
    if watch["cycles"] >= LEARNING_CYCLES:
        on, period = watch["on_slots"] / MINUTE, watch["period"] / MINUTE
        notes["fridge"] += f"; usually {watch['watts']:.0f} W for {on:.0f} minutes in {period:.0f}"
    fault = fridge_alert(meter_id, watch, UPDATED, None, 0, "").summary if watch["opened"] else ""
    uses = [Use(name, note=note) for name, note in notes.items()]
    return Appliances("inferred from power readings", uses, fault)
