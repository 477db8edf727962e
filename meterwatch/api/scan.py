"""Scan a data frame in this process."""

from typing import TYPE_CHECKING, Any

from meterwatch.messages import Alert

if TYPE_CHECKING:
    import polars as pl


def scan(frame: "pl.DataFrame | Any", **settings: object) -> list[Alert]:
    """The alerts for a polars or pandas frame of readings, as `meterwatch scan` gives for a file.

    Keywords are settings, such as `timezone="Europe/London"`.
    """
    import polars as pl

    from meterwatch.settings import load_settings
    from producers.files import ReadOptions, normalise
    from streams import scan as scanning

    chosen = load_settings(None, **settings)
    readings = normalise(
        pl.DataFrame(frame), ReadOptions(timezone=chosen.timezone, max_kw=chosen.max_kw)
    )
    return scanning.scan([readings], chosen).alerts
