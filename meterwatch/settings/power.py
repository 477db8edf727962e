"""Settings of the 3-second stream."""

from pydantic import BaseModel


class PowerSettings(BaseModel):
    pass
