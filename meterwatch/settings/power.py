"""Settings of the 3-second stream."""

from pydantic import BaseModel, Field


class PowerSettings(BaseModel):
    power_lag_minutes: int = Field(
        30,
        ge=4,
        le=60,
        description="How far appliance results run behind the readings, at most. Each result"
        " covers half of this time, and is made when the other half has arrived.",
    )
