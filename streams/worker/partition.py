"""One input partition in the hands of this worker, and the commit protocol.

1. Take over: fence the last owner's producer, read its mark, claim the token in Redis, load.
2. Process from the checkpoint's offset, dropping the outputs of messages before the mark.
3. Publish the outputs and the new mark in one Kafka transaction.
4. Write the changed state and the offset to Redis in one script, if the token still stands.
5. Count the readings. The offset then goes to Kafka too, for lag tools.

A crash after any step leaves a checkpoint that is at or behind the mark, which step 2 expects.
"""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Callable, Mapping
from concurrent.futures import Executor
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, TypeVar

from aiokafka import TopicPartition

from meterwatch.settings import Settings
from meterwatch.topics import Topics
from streams.kafka.publisher import Publisher, PublishFailed
from streams.kafka.records import TIMESTAMP, Fetched
from streams.outputs import alert_output
from streams.step import Pending, Step, Tally
from streams.store.connection import RedisAway
from streams.store.mirror import MAX_CHECKPOINT_BYTES, Checkpoint, Incomplete, Mirror, Superseded
from streams.stream import Stream
from streams.worker.metrics import Metrics

log = logging.getLogger("meterwatch")
Result = TypeVar("Result")

# Behind the log's end, outputs wait for more, since a transaction costs as much as 2,000 readings.
BACKLOG_WAIT_SECONDS = 2
MOST_WAITING_OUTPUTS = 5_000


@dataclass(frozen=True)
class Services:
    """What the partitions of a worker share."""

    settings: Settings
    metrics: Metrics
    kafka_options: Mapping[str, Any]
    partition_counts: Mapping[str, int]
    topic_ids: Mapping[str, str]
    redis: Any
    redis_thread: Executor

    def mirror(self, stream: Stream[Any, Any], partition: int) -> Mirror:
        topic = getattr(Topics(self.settings.prefix), stream.name)
        layout = {
            **stream.layout,
            "partition count": str(self.partition_counts[topic]),
            "topic id": self.topic_ids[topic],
        }
        return Mirror(self.redis, self.settings.prefix, stream.name, partition, layout)


class Partition:
    """After PublishFailed or Superseded it must be closed, and may be taken over afresh."""

    def __init__(self, services: Services, stream: Stream[Any, Any], number: int) -> None:
        settings, counts = services.settings, services.partition_counts
        self.stream, self._services = stream, services
        self._step = Step(stream, Topics(settings.prefix), number, counts)
        source = TopicPartition(self._step.topic, number)
        self.name = f"{source.topic}[{number}]"
        self._publisher = Publisher(services.kafka_options, settings.prefix, source, counts)
        self._mirror = services.mirror(stream, number)
        self.state = stream.new_state()
        self.offset = self.checkpointed = 0
        self._pending, self._published_at = Pending(), time.monotonic()
        self._unwritten: tuple[Checkpoint, Tally] | None = None
        # Held while the state changes or is published, and while a checkpoint is under way.
        self._work_lock, self._saving = asyncio.Lock(), asyncio.Lock()
        self._failure: Exception | None = None
        self._diverged = False  # Redis cannot be brought up to date by patches

    async def take_over(self) -> None:
        await self._publisher.start()
        try:
            offset = await self._in_redis(self._mirror.claim, self.state)
        except Incomplete:
            log.error(
                "%s: Redis has evicted state; set its maxmemory-policy to noeviction", self.name
            )
            await self._in_redis(self._mirror.clear)
            self.state, offset = self.stream.new_state(), None
        mark = self._publisher.mark
        if offset is None and mark.offset:
            log.warning(
                "%s: Redis has no checkpoint; replaying from the earliest offset, "
                "and publishing from offset %d",
                *(self.name, mark.offset),
            )
        self.offset = self.checkpointed = offset or 0
        self.state.max_meters = self._services.settings.max_meters
        self._repeat_expiry()

    async def process(self, fetched: Fetched) -> None:
        metrics = self._services.metrics
        async with self._working():
            if fetched.start != self.offset:
                return
            for records in fetched.slices():
                if records.values:
                    now, emitted = time.time(), self._publisher.mark.offset
                    processed = self._step.run(
                        self.state, records, int(now), emitted, self._pending
                    )
                    waited = time.time() - records.fields[TIMESTAMP, 0] / 1000
                    metrics.processed(self.stream.name, processed, waited)
                self.offset = records.end
                if len(self._pending.outputs) >= MOST_WAITING_OUTPUTS:
                    await self._publish()
                await asyncio.sleep(0)

    async def publish(self, behind: bool) -> None:
        if behind and time.monotonic() - self._published_at < BACKLOG_WAIT_SECONDS:
            return
        async with self._working():
            await self._publish()

    async def checkpoint(self) -> None:
        """Raises RedisAway while Redis is away. Processing can go on, and nothing is lost."""
        async with self._saving:
            await self._write()
            async with self._working():
                await self._publish()
                self._prepare()
            await self._write()

    async def sweep(self) -> None:
        """Remove long-silent meters, and renew the mark, which Kafka forgets after a week.

        The wall clock cannot be replayed, so the mark records the cut-off and where it fell.
        """
        async with self._saving, self._working():
            if self._unwritten or self.offset < self._publisher.mark.offset:
                return
            await self._publish()
            self._prepare()
            await self._write(working=True)
            self._repeat_expiry()
            cutoff = int(time.time() - self._services.settings.expire_days * 86_400)
            alerts = self.stream.expire(self.state, cutoff)
            self._pending.alerts += alerts
            self._pending.outputs += [alert_output(self._step.topics, alert) for alert in alerts]
            await self._publish(expired_at=self.offset, heard_before_s=cutoff)
            self._prepare()
            await self._write(working=True)

    def skip_to(self, earliest: int) -> None:
        log.error(
            "%s: Kafka no longer holds offsets %d to %d, so those readings are lost; "
            "going on without them (see retention_days)",
            *(self.name, self.offset, earliest - 1),
        )
        self._services.metrics.lost.labels(self.stream.name).inc(earliest - self.offset)
        self.offset = earliest

    async def close(self) -> None:
        self._failure = PublishFailed("the partition has moved")
        await self._publisher.close()

    def _repeat_expiry(self) -> None:
        """Remove the meters whose expiry was published just before a crash."""
        mark = self._publisher.mark
        if self.offset >= mark.expired_at:
            self.stream.expire(self.state, mark.heard_before_s)

    async def _publish(self, **expiry: int) -> None:
        pending, mark = self._pending, self._publisher.mark
        if pending.outputs or expiry:
            mark = mark._replace(offset=max(mark.offset, self.offset), **expiry)
            await self._publisher.publish(pending.outputs, mark)
            self._services.metrics.published(pending.alerts)
            pending.outputs, pending.alerts, self._published_at = [], [], time.monotonic()

    def _prepare(self) -> None:
        self._unwritten = self._mirror.prepare(self.state, self.offset), self._pending.tally
        self._pending.tally = Tally()

    async def _write(self, working: bool = False) -> None:
        if not self._unwritten:
            return
        (checkpoint, tally), began = self._unwritten, time.perf_counter()
        self._diverged |= checkpoint.size > MAX_CHECKPOINT_BYTES
        if not self._diverged:
            try:
                await self._in_redis(self._mirror.write, checkpoint)
                self.checkpointed = checkpoint.offset or 0
            except Superseded:
                self._diverged = True
        if self._diverged:
            async with nullcontext() if working else self._working():
                await self._replace()
        self._unwritten = None
        seconds = time.perf_counter() - began
        self._services.metrics.checkpointed(self.stream.name, tally, checkpoint.size, seconds)

    async def _replace(self) -> None:
        """Write everything again, which spares a replay when Redis has lost state.

        A takeover fences the producer first, so a transaction that commits shows there was none.
        """
        await self._publish(expired_at=self._publisher.mark.expired_at)
        log.warning("%s: Redis lacks the last checkpoint; writing all of the state", self.name)
        await self._in_redis(self._mirror.replace, self.state, self.offset)
        self.checkpointed, self._diverged = self.offset, False

    @asynccontextmanager
    async def _working(self) -> AsyncIterator[None]:
        """After a failure in here, nobody knows what was processed or published. All work stops."""
        async with self._work_lock:
            if self._failure:
                raise self._failure
            try:
                yield
            except RedisAway:
                raise
            except Exception as error:
                self._failure = error
                raise

    async def _in_redis(self, call: Callable[..., Result], *arguments: Any) -> Result:
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._services.redis_thread, call, *arguments)
