"""The partitions that Kafka has given this worker, through rebalances."""

import asyncio
import logging
import time
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from faust.types import TP

from meterwatch.errors import SettingsError
from streams.kafka.polling import Poll
from streams.kafka.records import Fetched
from streams.stream import Stream
from streams.worker.owner import Owner
from streams.worker.partition import Partition, Services

log = logging.getLogger("meterwatch")

HAND_OVER_SECONDS = 15


class Assignment:
    def __init__(self, services: Services, streams: Mapping[str, Stream[Any, Any]]) -> None:
        """`streams` has the stream of each input topic."""
        # Replaced, never changed in place, since the health and metrics threads read it.
        self.owners: Mapping[TP, Owner] = {}
        self.settled = asyncio.Event()
        self.polled_at = time.monotonic()
        self.failure: asyncio.Future[BaseException] = asyncio.get_running_loop().create_future()
        self._services, self._streams = services, streams
        self._tasks: dict[TP, asyncio.Task[None]] = {}
        self.stopping = False

    async def handle(self, fetch: Mapping[TP, Fetched]) -> None:
        owners = {tp: self.owners[tp] for tp in fetch if tp in self.owners}
        for tp, owner in owners.items():
            if self.settled.is_set():
                await owner.run(partial(Partition.process, fetched=fetch[tp]))
        await asyncio.gather(
            *(o.run(partial(Partition.publish, behind=bool(o.lag))) for o in owners.values())
        )

    async def hand_over(self) -> None:
        """Stop and checkpoint. The state stays in memory, since most partitions come back."""
        self.settled.clear()
        saves = [asyncio.create_task(o.run(Partition.checkpoint)) for o in self.owners.values()]
        for save in saves:
            save.add_done_callback(self._watch)
        if saves:
            await asyncio.wait(saves, timeout=HAND_OVER_SECONDS)

    async def stop(self) -> None:
        self.stopping = True
        await self.hand_over()

    def assign(self, assigned: Iterable[TP], partition_counts: Mapping[str, int | None]) -> None:
        if self.stopping:
            return
        for topic, count in partition_counts.items():
            if count and count != self._services.partition_counts[topic]:
                raise SettingsError(
                    f"{topic} now has {count} partitions, so meters have changed partition; "
                    "feed their history again under a new --prefix"
                )
        owners = {}
        for tp in sorted(assigned):
            if not (owner := self.owners.get(tp)):
                owner = Owner(self._services, self._streams[tp.topic], tp.partition, self.settled)
                self._tasks[tp] = asyncio.create_task(owner.keep())
                self._tasks[tp].add_done_callback(self._watch)
            owners[tp] = owner
        for tp in self.owners.keys() - owners.keys():
            self._tasks.pop(tp).cancel()
        self.owners = owners
        self.settled.set()
        self._services.metrics.rebalances.inc()
        log.info("assigned %d partitions", len(owners))

    def positions(self) -> dict[TP, int]:
        return {tp: o.partition.offset for tp, o in self.owners.items() if o.partition}

    def checkpointed(self) -> dict[TP, int]:
        return {tp: o.partition.checkpointed for tp, o in self.owners.items() if o.partition}

    def polled(self, positions: Mapping[TP, int], poll: Poll) -> None:
        self.polled_at = time.monotonic()
        for tp, end in poll.ends.items():
            if owner := self.owners.get(tp):
                owner.end, owner.answered_at = end, self.polled_at
        for tp, (earliest, end) in poll.outside.items():
            partition = self.owners[tp].partition if tp in self.owners else None
            if not partition or partition.offset != positions[tp]:
                continue
            if partition.offset < earliest:
                partition.skip_to(earliest)
            elif partition.offset > end:
                raise SettingsError(
                    f"{partition.name} ends at offset {end}, before the checkpoint at "
                    f"{partition.offset}: Kafka has lost messages; stop the workers and delete the "
                    f"Redis keys {self._services.settings.prefix}:* to rebuild from what it has"
                )

    def fail(self, error: BaseException) -> None:
        """End the worker, with no further checkpoint: the state may be half changed."""
        self.stopping = True
        self.settled.clear()
        for owner in self.owners.values():
            owner.partition = None
        for task in self._tasks.values():
            task.cancel()
        if not self.failure.done():
            self.failure.set_result(error)

    def _watch(self, task: "asyncio.Task[None]") -> None:
        if not task.cancelled() and (error := task.exception()):
            self.fail(error)
