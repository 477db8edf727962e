"""The JSON messages on each topic. JSON Schema and AsyncAPI are generated from these types."""

from datetime import datetime
from typing import Annotated, Literal, get_args

from msgspec import UNSET, Meta, Struct, UnsetType

from meterwatch.limits import MAX_ID_BYTES, MAX_LIST_LENGTH

MeterId = Annotated[
    str,
    Meta(min_length=1, max_length=MAX_ID_BYTES, description="The supply point, not the device."),
]
Instant = Annotated[datetime, Meta(tz=True)]
Values = float | Annotated[list[float | None], Meta(min_length=1, max_length=MAX_LIST_LENGTH)]

Minutes = Literal[5, 10, 15, 30, 60, 1440]
Event = Literal["move", "exchange", "disconnected", "reconnected", "tamper", "forget"]
Kind = Literal[
    "usage_drop",
    "main_line_fault",
    "branch_line_fault",
    "usage_surge",
    "intermittent_surge",
    "suspected_theft",
    "meter_stuck",
    "no_consumption",
    "appliance_fault",
]
Status = Literal["opened", "updated", "closed"]
Reason = Literal["recovered", "retracted", "reset", "expired"]

MINUTES: tuple[Minutes, ...] = get_args(Minutes)
EVENTS: tuple[Event, ...] = get_args(Event)
KINDS: tuple[Kind, ...] = get_args(Kind)
STATUSES: tuple[Status, ...] = get_args(Status)
REASONS: tuple[Reason, ...] = get_args(Reason)
# Reasons for rejecting a message that no setting or later reading could make usable.
MALFORMED = ("not_json", "bad_field", "too_large", "tombstone")


class IntervalReading(Struct, gc=False, omit_defaults=True):
    """Energy over one interval or a list of consecutive ones, or else a meter event.

    A message holds `kwh` or `event`, not both. `null` is a missing reading. `minutes` of 1440 is
    one local day. `export_kwh` has the same shape as `kwh`.
    """

    meter_id: MeterId
    start: Instant
    kwh: Values | UnsetType | None = UNSET
    minutes: Minutes = 30
    export_kwh: Values | None = None
    estimated: bool = False
    event: Event | None = None


class Alert(Struct, frozen=True, omit_defaults=True):
    """One step of an episode: it opens once, is updated weekly, and closes once.

    `expected_kwh` and `metered_kwh` cover the same measured days, from `since` on.
    `until` and `reason` are set when the episode closes.
    """

    id: str
    episode: str
    meter_id: MeterId
    kind: Kind
    status: Status
    since: Instant
    detected_at: Instant
    score: float
    expected_kwh: float
    metered_kwh: float
    detector: str
    model_version: str
    summary: str
    until: Instant | None = None
    reason: Reason | None = None
