"""Disaggregate a data frame in this process."""

from typing import TYPE_CHECKING, Any, NamedTuple

from meterwatch.messages import Alert

if TYPE_CHECKING:
    import polars as pl


class Disaggregated(NamedTuple):
    appliances: "pl.DataFrame"  # `meter_id`, `start` and each appliance's watts, every 3 seconds
    alerts: list[Alert]


def disaggregate(frame: "pl.DataFrame | Any", **settings: object) -> Disaggregated:
    """What `meterwatch disaggregate` gives for a file, for a polars or pandas frame of watts.

    Keywords are settings, such as `power_lag_minutes=10`.
    """
    import polars as pl

    from meterwatch.settings import load_settings
    from producers.files import ReadOptions, normalise_power
    from streams.power.disaggregation import Disaggregation

    chosen = load_settings(None, **settings)
    readings = normalise_power(
        pl.DataFrame(frame), ReadOptions(timezone=chosen.timezone, max_kw=chosen.max_kw)
    )
    found = Disaggregation(chosen)
    return Disaggregated(pl.concat(found.run([readings])).drop("watts"), found.alerts)
