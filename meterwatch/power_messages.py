"""The JSON messages of the power topic and the appliance topic."""

from typing import Annotated, Literal, get_args

from msgspec import UNSET, Meta, Struct, UnsetType

from meterwatch.messages import Instant, MeterId, Values

Appliance = Literal["fridge", "dishwasher", "microwave", "washer_dryer", "lighting"]
APPLIANCES: tuple[Appliance, ...] = get_args(Appliance)


class PowerReading(Struct, gc=False, omit_defaults=True):
    """The mains power at one moment, or a list of readings `seconds` apart, or else `forget`.

    A message holds `watts` or `event`, not both. `null` is a missing reading.
    """

    meter_id: MeterId
    start: Instant
    watts: Values | UnsetType | None = UNSET
    seconds: Annotated[int, Meta(ge=1, le=10)] = 3
    event: Literal["forget"] | None = None


class ApplianceUse(Struct, frozen=True, gc=False):
    """`runs` counts the runs that began in the window, so it can be summed over windows."""

    kwh: float
    runs: int
    on_seconds: int


class ApplianceWindow(Struct, frozen=True, gc=False):
    """One meter's appliances from `start` to `end`.

    Every figure covers only the `known_seconds` for which the mains was known.
    """

    id: str
    meter_id: MeterId
    start: Instant
    end: Instant
    known_seconds: int
    mains_kwh: float
    appliances: dict[Appliance, ApplianceUse]
    model_version: str
