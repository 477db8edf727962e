"""Makes Faust deliver whole fetches, from offsets that we choose. It relies on exact versions.

Faust spends four tasks on each message and trusts Kafka's committed offsets. Here an agent's event
is every partition's share of one fetch, and each poll starts where the state says that it should.
So a fetch that is dropped anywhere, as in a rebalance, is simply fetched again.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Protocol, cast

import faust
from aiokafka import AIOKafkaConsumer, errors
from aiokafka.consumer import fetcher
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from faust.app.base import BootStrategy
from faust.tables import TableManager
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, ConsumerMessage

from meterwatch.errors import ServiceError
from meterwatch.settings import Settings
from producers.kafka.client import one_line
from streams.kafka.publisher import client_options
from streams.kafka.records import Fetched

PARTITION_FETCH_BYTES = 2**20
FETCH_BYTES = 16 * 2**20


@dataclass(slots=True)
class Poll:
    fetched: dict[TP, Fetched] = field(default_factory=dict)
    # For each partition that Kafka has answered about since the last poll: where its log ends.
    ends: dict[TP, int] = field(default_factory=dict)
    # For each wanted offset that is outside its log: the offsets at which the log begins and ends.
    outside: dict[TP, tuple[int, int]] = field(default_factory=dict)


class Reader(Protocol):
    """The side that owns the offsets. It is called on the app's own event loop."""

    def positions(self) -> dict[TP, int]: ...
    def checkpointed(self) -> dict[TP, int]: ...
    def polled(self, positions: Mapping[TP, int], poll: Poll) -> None: ...
    def fail(self, error: BaseException) -> None: ...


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


class _Thread(driver.AIOKafkaConsumerThread):
    """Holds the consumer, so that heartbeats go on while an agent computes."""

    app: "BatchApp"

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        fetcher.MemoryRecords, fetcher.PartitionRecords = _RawRecords, _WholeFetch
        self._answered: dict[TP, int] = {}
        self._committed: Mapping[TP, int] = {}
        self._commit_task: asyncio.Task[None] | None = None
        settings = self.app.settings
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


class _Consumer(driver.Consumer):
    app: "BatchApp"
    _thread: _Thread

    def _new_consumer_thread(self) -> _Thread:
        return _Thread(self, loop=self.loop, beacon=self.beacon)

    async def getmany(self, timeout: float) -> AsyncIterator[tuple[TP, ConsumerMessage]]:
        """One event for each topic. The next poll waits for the agents, which bounds memory."""
        if not self.flow_active:
            await self.wait(self.can_resume_flow)  # type: ignore[arg-type]
            return
        reader = self.app.reader
        try:
            positions = reader.positions()
            poll = await self.in_thread(self._thread.poll(positions, reader.checkpointed()))
            reader.polled(positions, poll)
        except Exception as error:
            reader.fail(error)
            self.stop_flow()
            return
        shares: dict[str, Share] = defaultdict(Share)
        for tp, fetched in poll.fetched.items():
            shares[tp.topic].fetched[tp] = fetched
        for share in shares.values() if self.flow_active else ():
            tp, value = next(iter(share.fetched)), cast(bytes, share)
            event = ConsumerMessage(*tp, 0, 0.0, 0, None, None, value, None, 0, 0, tp)
            event.generation_id = self.app.consumer_generation_id
            yield tp, event
            # A rebalance empties the agents' queues.
            while self.flow_active and not share.handled.done():
                await asyncio.wait([share.handled], timeout=0.5)
                if not share.begun:
                    break

    def in_thread(self, work: Any) -> "asyncio.Future[Any]":
        return asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._thread.thread_loop))

    async def seek_to_committed(self) -> Mapping[TP, int]:
        return {}

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust's check for slow agents counts acks, and these agents have none."""


class Share:
    """An agent's event: one topic's part of a fetch. The agent works on it in a `with` block."""

    def __init__(self) -> None:
        self.fetched: dict[TP, Fetched] = {}
        self.begun = False
        self.handled = asyncio.get_running_loop().create_future()

    def __enter__(self) -> dict[TP, Fetched]:
        self.begun = True
        return self.fetched

    def __exit__(self, *error: object) -> None:
        self.fetched = {}
        self.handled.set_result(None)


class _Transport(driver.Transport):
    Consumer = _Consumer


class _NoTables(TableManager):
    async def on_start(self) -> None:
        """As Faust's own, less a second's wait for tables to be defined."""
        await self._update_channels()
        await self.recovery.start()


class _BootStrategy(BootStrategy):
    enable_kafka_producer = False
    enable_sensors = False


class BatchApp(faust.App):
    """A Faust app with no web server, tables, producer or files of its own."""

    BootStrategy = _BootStrategy

    def __init__(self, settings: Settings, reader: Reader) -> None:
        self.settings, self.reader = settings, reader
        super().__init__(
            f"{settings.prefix}.workers",
            loop=asyncio.get_running_loop(),
            TableManager=_NoTables,
            web_enabled=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            stream_recovery_delay=0,
            stream_wait_empty=False,
        )

    def batches(self, topic: str) -> faust.TopicT:
        """A topic whose events are `Share`s."""
        return self.topic(topic, acks=False, key_serializer="raw", value_serializer="raw")

    async def leave(self) -> None:
        """Commit the checkpointed offsets and leave the group, so that others take over at once."""
        consumer: Any = self.consumer
        consumer.stop_flow()
        if client := consumer._thread._consumer:
            await consumer.in_thread(
                consumer._thread.commit_for_lag_tools(self.reader.checkpointed())
            )
            await consumer.in_thread(client.stop())

    def _new_transport(self) -> _Transport:
        return _Transport(self.conf.broker_consumer, self)

    def _create_directories(self) -> None:
        pass
