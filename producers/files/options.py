"""What a user can say about the points that a file leaves open."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal
from zoneinfo import ZoneInfo

import msgspec

from meterwatch.errors import SettingsError
from meterwatch.messages import MINUTES
from producers.files.units import UNITS

DateOrder = Literal["dmy", "mdy", "ymd"]


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """None leaves a point to the file, which is refused if it does not settle it."""

    timezone: str = "UTC"  # of stamps that have no offset
    max_kw: float = 1000
    by_time: bool = False  # time order across meters as well as within each
    quiet: bool = False  # no progress bar and no account of what was read
    columns: str | None = None
    meter_column: str | None = None
    time_column: str | None = None
    value_column: str | None = None
    export_column: str | None = None
    channels: str | None = None
    meter_id: str | None = None
    unit: str | None = None
    minutes: int | None = None
    stamps: Literal["start", "end"] | None = None
    date_order: DateOrder | None = None
    decimal: Literal["point", "comma"] | None = None
    cumulative: bool | None = None
    net: bool | None = None
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        if self.unit is not None and self.unit.lower() not in UNITS:
            raise SettingsError(f"--unit is Wh, kWh, MWh, W, kW or MW, not {self.unit!r}")
        if self.minutes is not None and self.minutes not in MINUTES:
            raise SettingsError(f"--minutes is one of {MINUTES}, not {self.minutes}")
        if not set(self.channel_roles().values()) <= {"import", "export", "net", "ignore"}:
            raise SettingsError("--channels takes NAME=import, export, net or ignore, with commas")
        try:
            ZoneInfo(self.timezone)
        except (KeyError, ValueError, OSError):
            raise SettingsError(f"{self.timezone!r} is not a zone such as Europe/London") from None
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise SettingsError(f"{self.encoding!r} is not an encoding such as cp1252") from None

    def channel_roles(self) -> dict[str, str]:
        pairs = (pair.rpartition("=") for pair in (self.channels or "").lower().split(",") if pair)
        return {name.strip(): role.strip() for name, _, role in pairs}


def load_options(layout: Path | None, flags: Mapping[str, object]) -> ReadOptions:
    """Lay the flags over the layout file."""
    try:
        stored = tomllib.loads(layout.read_text("utf-8-sig")) if layout else {}
        stored = {name.replace("-", "_"): value for name, value in stored.items()}
        # The zone also decides what a day is, so it is a setting of the whole run.
        if settings := stored.keys() & {"timezone", "max_kw"}:
            raise SettingsError(f"{layout}: {min(settings)} is a setting; put it in --config")
        if unknown := stored.keys() - {field.name for field in fields(ReadOptions)}:
            raise SettingsError(f"{layout}: there is no option {min(unknown)!r}")
        return msgspec.convert({**stored, **flags}, ReadOptions)
    except (UnicodeDecodeError, tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise SettingsError(f"cannot use the layout in {layout}: {error}") from None
