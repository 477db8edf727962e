"""Polls aiokafka for whole fetches, from offsets that we choose. It relies on exact versions.

Each poll starts where the state says that it should, so a fetch that is dropped anywhere, as in a
rebalance, is simply fetched again.
"""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from aiokafka import AIOKafkaConsumer, errors
from aiokafka.consumer import fetcher
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from faust.transport.drivers import aiokafka as driver
from faust.types import TP

from meterwatch.errors import ServiceError
from meterwatch.settings import Settings
from producers.kafka.client import one_line
from streams.kafka.publisher import client_options
from streams.kafka.records import Fetched

PARTITION_FETCH_BYTES = 2**20
FETCH_BYTES = 4 * 2**20


@dataclass(slots=True)
class Poll:
    fetched: dict[TP, Fetched] = field(default_factory=dict)
    # For each partition that Kafka has answered about since the last poll: where its log ends.
    ends: dict[TP, int] = field(default_factory=dict)
    # For each wanted offset that is outside its log: the offsets at which the log begins and ends.
    outside: dict[TP, tuple[int, int]] = field(default_factory=dict)


class _RawRecords:
    """Stands in for aiokafka's MemoryRecords, keeping the bytes."""

    def __init__(self, data: bytes | None) -> None:
        self.data = data or b""

    def has_next(self) -> bool:
        return bool(self.data)

    def size_in_bytes(self) -> int:
        return len(self.data)


class _WholeFetch:
    """Stands in for aiokafka's PartitionRecords, giving one item in place of every record."""

    def __init__(self, tp: TP, records: _RawRecords, aborted: Any, offset: int, *_: Any) -> None:
        self._tp, self._data, self._aborted = tp, records.data, aborted or ()
        self.next_fetch_offset = offset

    def __iter__(self) -> Iterator[Fetched]:
        try:
            fetched = Fetched(self._data, self.next_fetch_offset, self._aborted)
        except ServiceError as error:
            raise ServiceError(f"{self._tp.topic}[{self._tp.partition}]: {error}") from None
        self.next_fetch_offset = fetched.end
        yield fetched


class PollingThread(driver.AIOKafkaConsumerThread):
    """Holds the consumer, so that heartbeats go on while an agent computes."""

    settings: Settings

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        fetcher.MemoryRecords, fetcher.PartitionRecords = _RawRecords, _WholeFetch
        self._answered: dict[TP, int] = {}
        self._committed: Mapping[TP, int] = {}
        self._commit_task: asyncio.Task[None] | None = None
        settings = self.settings
        session_ms = round(settings.session_seconds * 1000)
        return AIOKafkaConsumer(
            **client_options(settings),
            group_id=self.app.conf.id,
            partition_assignment_strategy=[RoundRobinPartitionAssignor],
            isolation_level="read_committed",
            enable_auto_commit=False,
            auto_offset_reset="none",
            fetch_min_bytes=PARTITION_FETCH_BYTES // 2,
            fetch_max_wait_ms=round(settings.linger_seconds * 1000),
            fetch_max_bytes=FETCH_BYTES,
            max_partition_fetch_bytes=PARTITION_FETCH_BYTES,
            session_timeout_ms=session_ms,
            heartbeat_interval_ms=min(1000, session_ms // 4),
            metadata_max_age_ms=session_ms,  # soon notices partitions that are added
            rebalance_timeout_ms=30_000,
            request_timeout_ms=40_000,
            max_poll_interval_ms=2**30,  # the watchdog ends a worker that stops polling
        )

    async def poll(self, positions: Mapping[TP, int], checkpointed: Mapping[TP, int]) -> Poll:
        consumer, poll = self._ensure_consumer(), Poll()
        states = self._states(positions)
        for tp, state in states.items():
            if not state.has_valid_position or state.position != positions[tp]:
                consumer.seek(driver.ensure_aiokafka_TP(tp), positions[tp])
        if checkpointed != self._committed and not self._commit_task:
            self._commit_task = asyncio.create_task(self.commit_for_lag_tools(checkpointed))
        try:
            consumer._coordinator.check_errors()
            if not states:
                await asyncio.sleep(0.1)
                return poll
            async with asyncio.timeout(5):  # it waits out a rebalance, whatever its own timeout
                records = await consumer._fetcher.fetched_records(set(states), timeout=0.5)
            poll.fetched = {TP(*tp): fetched for tp, [fetched] in records.items()}
        except errors.OffsetOutOfRangeError as error:
            [(tp, offset)] = error.args[0].items()
            if positions.get(tp) == offset:
                with suppress(errors.KafkaError):
                    first, end = (
                        await consumer.beginning_offsets([tp]),
                        await consumer.end_offsets([tp]),
                    )
                    poll.outside[TP(*tp)] = (first[tp], end[tp])
        except (errors.NoOffsetForPartitionError, TimeoutError):
            pass
        except errors.KafkaError as error:
            if not error.retriable:
                raise ServiceError(f"Kafka refused the worker: {one_line(error)}") from None
        for tp, state in self._states(positions).items():
            if state.timestamp and state.timestamp != self._answered.get(tp):
                self._answered[tp], poll.ends[tp] = state.timestamp, state.lso
        return poll

    async def commit_for_lag_tools(self, offsets: Mapping[TP, int]) -> None:
        """Nothing here reads these offsets, so a failure can wait for the next checkpoint."""
        with suppress(errors.KafkaError, TimeoutError):
            if ours := {driver.ensure_aiokafka_TP(tp): offsets[tp] for tp in self._states(offsets)}:
                await asyncio.wait_for(self._ensure_consumer().commit(ours), 5)
            self._committed = offsets
        self._commit_task = None

    def _states(self, wanted: Mapping[TP, int]) -> dict[TP, Any]:
        subscriptions = self._ensure_consumer()._subscription
        if subscriptions.reassignment_in_progress:
            return {}
        assignment = subscriptions.subscription.assignment
        return {tp: assignment.state_value(tp) for tp in wanted if tp in assignment.tps}
