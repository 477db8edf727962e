"""Keeps one assigned partition: takes it over, checkpoints it, and starts again after a failure."""

import asyncio
import gc
import random
import time
from collections.abc import Awaitable, Callable
from typing import Any

from streams.kafka.publisher import PublishFailed
from streams.store.connection import RedisAway
from streams.store.mirror import Superseded
from streams.stream import Census, Stream
from streams.worker.partition import Partition, Services

RETRY_SECONDS = 1
CENSUS_SECONDS = 10
SWEEP_SECONDS = 3600


class Owner:
    def __init__(
        self, services: Services, stream: Stream[Any, Any], number: int, settled: asyncio.Event
    ) -> None:
        """`settled` is set while no rebalance is under way."""
        self.stream, self.number = stream, number
        self.partition: Partition | None = None  # None until it has been taken over
        self.trouble: str | None = None
        self.census: Census | None = None
        self.meters = 0
        self.end: int | None = None  # of the log, as far as its transactions are decided
        self.progressed_at = self.answered_at = time.monotonic()
        self._services, self._settled = services, settled
        self._failed = asyncio.Event()

    @property
    def lag(self) -> int | None:
        if (partition := self.partition) and self.end is not None:
            return max(self.end - partition.offset, 0)
        return None

    async def keep(self) -> None:
        while True:
            await self._settled.wait()
            partition = Partition(self._services, self.stream, self.number)
            self._failed.clear()
            try:
                await partition.take_over()
                self.partition, self.trouble = partition, None
                await self._maintain(partition)
            except (PublishFailed, Superseded, RedisAway) as error:
                self._note(error)
            finally:
                self.partition = self.census = None
                await partition.close()
                # Tracebacks hold the state in cycles, and the collector seldom runs by itself.
                asyncio.get_running_loop().call_later(RETRY_SECONDS / 2, gc.collect)
            del partition
            await asyncio.sleep(RETRY_SECONDS)

    async def run(self, work: Callable[[Partition], Awaitable[None]]) -> None:
        """Work on the partition if it is held, and give it up if that fails for a known reason."""
        if not (partition := self.partition):
            return
        try:
            await work(partition)
        except RedisAway as error:
            self._note(error)
        except (PublishFailed, Superseded) as error:
            if self.partition is partition:
                self._note(error)
                self.partition = None
                self._failed.set()

    async def _maintain(self, partition: Partition) -> None:
        settings = self._services.settings
        sweep_seconds = min(SWEEP_SECONDS, settings.expire_days * 86_400 / 4)
        sweep_due, census_due = time.monotonic() + min(sweep_seconds, 60), 0.0
        counted = (-1, -1)
        # Partitions start out of step, so that their checkpoints do not queue.
        pause = 0.0
        while not await _happens(self._failed, pause):
            pause = settings.checkpoint_seconds * (1 if pause else random.uniform(0.2, 1))
            await self.run(self._checkpoint)
            now = time.monotonic()
            if now >= sweep_due and self.lag == 0:
                sweep_due = now + sweep_seconds
                await self.run(Partition.sweep)
            content = (partition.offset, len(partition.state))
            if content != counted and (now >= census_due or self.lag == 0 or not self.meters):
                self.census, self.meters = self.stream.census(partition.state), content[1]
                counted, census_due = content, now + CENSUS_SECONDS

    async def _checkpoint(self, partition: Partition) -> None:
        before = partition.checkpointed
        await partition.checkpoint()
        self.trouble = None
        if partition.checkpointed > before:
            self.progressed_at = time.monotonic()
        elif self.lag == 0:
            self.progressed_at = max(self.progressed_at, self.answered_at)

    def _note(self, error: Exception) -> None:
        if isinstance(error, PublishFailed):
            self.trouble = f"cannot publish to Kafka ({error})"
        else:
            self.trouble = str(error) or "another worker has claimed the state in Redis"


async def _happens(event: asyncio.Event, seconds: float) -> bool:
    try:
        async with asyncio.timeout(seconds):
            return await event.wait()
    except TimeoutError:
        return False
