"""Settings that decide which alerts a meter's readings give."""

from datetime import date
from zoneinfo import ZoneInfo

from pydantic import BaseModel, DirectoryPath, Field, field_validator

from meterwatch.messages import Kind


class DetectionSettings(BaseModel):
    timezone: str = Field("UTC", description="The IANA zone whose days are the meters' days.")
    models: DirectoryPath | None = Field(
        None, description="A folder of models, laid over the shipped ones."
    )
    alerts_from: date | None = Field(
        None, description="No episode opens before this local date, so a warm-up is quiet."
    )
    disable: frozenset[Kind] = Field(frozenset(), description="Alert kinds to switch off.")
    theft_false_alerts: float = Field(
        3, gt=0, description="False theft alerts to allow per 100 meter-years."
    )
    fault_false_alerts: float = Field(
        90, gt=0, description="False fault alerts to allow per 100 meter-years."
    )
    max_kw: float = Field(
        1000, gt=0, le=100_000, description="A reading above this mean power is rejected."
    )

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{name!r} is not a time zone such as Europe/London") from None
        return name

    @field_validator("disable", mode="before")
    @classmethod
    def _comma_separated(cls, kinds: object) -> object:
        return kinds.replace(",", " ").split() if isinstance(kinds, str) else kinds
