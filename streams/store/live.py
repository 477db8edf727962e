"""Reads the live fleet from Redis. It writes nothing, so workers are not disturbed."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from meterwatch.errors import ServiceError
from meterwatch.settings import Settings
from streams.engine import Fleet
from streams.intervals import interval_layout
from streams.routing import home_partitions
from streams.store.connection import connect
from streams.store.mirror import Incomplete, Mirror, Superseded
from streams.stream import State

StateType = TypeVar("StateType", bound=State)
TRIES = 10


def live_settings(settings: Settings) -> Settings:
    """The same settings, with the workers' time zone unless the user chose one."""
    if "timezone" in settings.model_fields_set:
        return settings
    with connect(settings) as client:
        stored = _layout(client, settings.prefix, "interval", {})
    return settings.model_copy(update={"timezone": stored["time zone"]})


def live_fleets(settings: Settings, meter_id: str | None = None) -> Iterator[Fleet]:
    """Each partition's meters at its latest checkpoint, or only the partition of one meter."""
    return live_states(settings, "interval", interval_layout(settings), Fleet, meter_id)


def live_states(
    settings: Settings,
    stream: str,
    layout: Mapping[str, str],
    new_state: Callable[[], StateType],
    meter_id: str | None = None,
) -> Iterator[StateType]:
    with connect(settings) as client:
        count = int(_layout(client, settings.prefix, stream, layout)["partition count"])
        partitions = list(range(count))
        if meter_id is not None:
            partitions = home_partitions([meter_id.encode()], count).tolist()
        for partition in partitions:
            yield _read(Mirror(client, settings.prefix, stream, partition, layout), new_state)


def _layout(client: Any, prefix: str, stream: str, layout: Mapping[str, str]) -> dict[str, str]:
    if stored := Mirror(client, prefix, stream, 0, layout).stored_layout():
        return stored
    raise ServiceError(
        f"Redis holds no meters under the prefix {prefix!r}; start a worker, or name files to read"
    )


def _read(mirror: Mirror, new_state: Callable[[], StateType]) -> StateType:
    for _ in range(TRIES):
        try:
            if mirror.read(state := new_state()) is not None:
                return state
            break
        except Superseded:
            continue  # a checkpoint has just landed, so the next is as far away as it can be
        except Incomplete:
            break
    raise ServiceError(
        f"Redis holds no settled checkpoint at {mirror.key}; try again once the workers are ready"
    )
