"""What a worker needs from each stream of readings. Nothing here does I/O.

A stream turns decoded messages into outputs. The worker does the rest, once for all streams:
decoding, forwarding to the home partition, transactions, checkpoints and metrics.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from meterwatch.messages import Alert
from streams.table import Table


class State(Protocol):
    """The meters of one input partition. `tables` holds all that must survive a restart."""

    max_meters: Any  # set by the worker: past this number, new meters are rejected

    @property
    def tables(self) -> Mapping[str, Table]: ...

    def __len__(self) -> int: ...

    def find(self, meter_ids: Sequence[str]) -> NDArray[np.int32]:
        """The row of each meter, or -1."""

    def loaded(self) -> None:
        """Rebuild what is derived from the tables, and call `loaded` on each."""


Message = TypeVar("Message")
StateType = TypeVar("StateType", bound=State)


@dataclass(frozen=True, slots=True)
class Batch(Generic[Message]):
    """Well-formed messages in their home partition, in offset order. Every field has one each."""

    messages: list[Message]
    meter_ids: list[str]
    rows: NDArray[np.int32]  # state.find(meter_ids)
    received_us: NDArray[np.int64]  # the Kafka timestamps


class Refusal(NamedTuple):
    """Why a message, or part of its list, cannot be used."""

    reason: str  # one of a few fixed words, since it labels a metric
    detail: str = ""
    positions: Sequence[int] = ()  # in its list, where some readings were used and these were not


@dataclass(slots=True)
class Processed:
    """Each output comes with the index, in the batch, of the message that led to it."""

    counts: Counter[str] = field(default_factory=Counter)  # readings by outcome
    refusals: list[tuple[int, Refusal]] = field(default_factory=list)  # at most one a message
    alerts: list[tuple[int, Alert]] = field(default_factory=list)
    appliances: list[tuple[int, Any]] = field(default_factory=list)  # structs with a meter_id
    appliance_kwh: dict[str, float] = field(default_factory=dict)  # their total by appliance
    theft_scores: NDArray[np.float32] | None = None
    inference_seconds: float = 0.0


@dataclass(frozen=True, slots=True)
class Census:
    """One partition's meters at a moment, for gauges."""

    open_episodes: Mapping[str, int]  # by kind
    kwh_at_stake: Mapping[str, float] = field(default_factory=dict)  # by kind
    suspects: Mapping[str, float] = field(default_factory=dict)  # kWh at stake, for a few meters
    silent_meters: int = 0


class Stream(Protocol[Message, StateType]):
    """Outputs must follow from each meter's messages and their order alone, since after a crash
    the same messages come again in other batches."""

    name: str  # also the attribute of `Topics` that names its topic
    message_type: type[Message]  # a msgspec struct with a `meter_id`

    @property
    def model_versions(self) -> Mapping[str, str]: ...

    @property
    def layout(self) -> Mapping[str, str]:
        """What stored state cannot follow a change of, such as its format and time zone."""

    def new_state(self) -> StateType: ...

    def process(self, state: StateType, batch: Batch[Message], now_s: int) -> Processed:
        """`now_s` is the wall clock, to be kept for `expire` and for nothing else."""

    def expire(self, state: StateType, heard_before_s: int) -> list[Alert]: ...

    def census(self, state: StateType) -> Census: ...

    def warm_up(self) -> None:
        """Compile kernels and run each model once, so that the first real batch is not slow."""
