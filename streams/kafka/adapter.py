"""Makes Faust deliver whole fetches. It relies on Faust's exact version.

Faust spends four tasks on each message and trusts Kafka's committed offsets. Here an agent's event
is one topic's share of a fetch, and a `Reader` says where each fetch starts.
"""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping
from typing import Any, Protocol, cast

import faust
from faust.app.base import BootStrategy
from faust.tables import TableManager
from faust.transport.drivers import aiokafka as driver
from faust.types import TP, ConsumerMessage

from meterwatch.settings import Settings
from streams.kafka.polling import Poll, PollingThread
from streams.kafka.records import Fetched


class Reader(Protocol):
    """The side that owns the offsets. It is called on the app's own event loop."""

    def positions(self) -> dict[TP, int]: ...
    def checkpointed(self) -> dict[TP, int]: ...
    def polled(self, positions: Mapping[TP, int], poll: Poll) -> None: ...
    def fail(self, error: BaseException) -> None: ...


class _Consumer(driver.Consumer):
    app: "BatchApp"
    _thread: PollingThread

    def _new_consumer_thread(self) -> PollingThread:
        thread = PollingThread(self, loop=self.loop, beacon=self.beacon)
        thread.settings = self.app.settings
        return thread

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
