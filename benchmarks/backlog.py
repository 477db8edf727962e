"""A fleet's state in Redis and its next readings in Kafka, ready to be worked through."""

import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Any
from uuid import uuid4

import msgspec
from confluent_kafka import Producer

from benchmarks.homes import SLOTS, Homes, by_partition, keys_of
from meterwatch.messages import Alert
from meterwatch.settings import load_settings
from meterwatch.topics import Topics
from producers.kafka.client import admin_client
from streams.kafka.subscription import subscribe
from streams.worker.app import connect_services
from tests.services.kafka import Kafka
from tests.services.redis import Redis
from tests.services.server import wait_for
from tests.services.worker import Worker


@dataclass(frozen=True)
class Stack:
    kafka: Kafka
    redis: Redis
    homes: Homes
    folder: Path


@dataclass(frozen=True)
class Run:
    readings: int
    cpu_seconds: float

    @property
    def rate(self) -> float:
        return self.readings / self.cpu_seconds


def cpu_seconds(server: Any) -> float:
    """User and system time of all of a process's threads, from its Linux CPU clock."""
    return time.clock_gettime(~server.process.pid << 3 | 2)


class Backlog:
    """Leaving the `with` block removes the topics and the state."""

    def __init__(self, stack: Stack, meters: int) -> None:
        self.stack, self.meters, self.readings = stack, meters, 0
        self.where = {
            "brokers": stack.kafka.brokers,
            "redis": stack.redis.url,
            "prefix": f"bench{uuid4().hex[:8]}",
        }
        self.settings = load_settings(None, **self.where)
        self.topics = Topics(self.settings.prefix)
        self._services, (self._stream, *_) = connect_services(self.settings)
        self.partitions = list(by_partition(meters, self.settings.partitions))
        self.keys = [keys_of(part) for part in self.partitions]
        self._ends = [0] * len(self.partitions)
        self._config = {"bootstrap.servers": stack.kafka.brokers, "log_level": 3}
        self.producer = Producer(
            self._config | {"enable.idempotence": True, "queue.buffering.max.messages": 0}
        )
        self._gate: Producer | None = None

    def __enter__(self) -> "Backlog":
        return self

    def __exit__(self, *error: object) -> None:
        del self.producer, self._gate
        self.stack.redis.client.flushall()
        with admin_client(self.settings) as admin:
            admin.delete_topics(
                [t for t in admin.list_topics() if t.startswith(self.topics.prefix)]
            )

    def store_history(self) -> None:
        self.stack.redis.client.flushall()
        for number, meters in enumerate(self.partitions):
            self._services.mirror(self._stream, number).replace(self.stack.homes.fleet(meters), 0)

    def hold(self) -> None:
        """Hide what is sent next behind an open transaction, so that start-up is not measured."""
        self._gate = Producer(
            self._config
            | {"transactional.id": self.topics.prefix, "transaction.timeout.ms": 900_000}
        )
        self._gate.init_transactions()
        self._gate.begin_transaction()
        for number in range(len(self.partitions)):
            self._gate.produce(self.topics.interval, b"", partition=number)
            self._ends[number] += 1
        self._gate.flush()

    def release(self) -> None:
        if self._gate is not None:
            self._gate.abort_transaction()

    def fill(self, days: int, length: int = 1) -> None:
        """Send days of readings in time order across meters, `length` to a message."""
        for slot in range(0, days * SLOTS, length):
            self.send(slot, length)
            while len(self.producer) > 500_000:
                self.producer.poll(0.01)
        self.producer.flush()

    def send(self, slot: int, length: int = 1) -> None:
        for number, meters in enumerate(self.partitions):
            values = self.stack.homes.messages(meters, slot, length)
            arguments = (repeat(self.topics.interval), values, self.keys[number], repeat(number))
            deque(map(self.producer.produce, *arguments), maxlen=0)
            self._ends[number] += len(values)
        self.readings += self.meters * length

    def wait_until_checkpointed(self) -> None:
        def done() -> bool:
            keys = (f"{self.topics.prefix}:interval:{n}" for n in range(len(self._ends)))
            offsets = (int(self.stack.redis.client.hget(key, "offset") or 0) for key in keys)
            return all(offset >= end for offset, end in zip(offsets, self._ends, strict=True))

        wait_for(done, "the last checkpoint", timeout=3600)

    @contextmanager
    def workers(self, count: int = 1) -> Iterator[list[Worker]]:
        """Real workers with default settings, once each holds its share of the meters."""
        with ExitStack() as running:
            workers = [Worker(self.stack.folder / uuid4().hex, **self.where) for _ in range(count)]
            for worker in workers:
                running.callback(worker.launch().kill)

            def settled() -> bool:
                if ended := [worker for worker in workers if worker.process.poll() is not None]:
                    raise RuntimeError(f"a worker ended:\n{ended[0].log.read_text()}")
                if not all(worker.ready() for worker in workers):
                    return False
                held = [worker.metric("meterwatch_meters") for worker in workers]
                return all(held) and sum(held) == self.meters

            wait_for(settled, "the workers to load their state", timeout=900)
            yield workers

    def drain(self, workers: list[Worker]) -> list[Run]:
        """Release the backlog, and measure each worker until its last checkpoint."""
        before = [cpu_seconds(worker) for worker in workers]
        self.release()
        self.wait_until_checkpointed()
        spent = [cpu_seconds(worker) - was for worker, was in zip(workers, before, strict=True)]

        def counts() -> list[int]:
            return [int(w.metric("meterwatch_readings_total", outcome="accepted")) for w in workers]

        wait_for(lambda: sum(counts()) == self.readings, "every reading to be counted")
        return [Run(*pair) for pair in zip(counts(), spent, strict=True)]

    def check_alerts(self, name: str, expected: list[Alert], topic: str | None = None) -> None:
        records = subscribe(
            self.settings, topic or self.topics.alerts, from_start=True, follow=False
        )
        found = sorted(record.value for record in records)
        if not expected or found != sorted(map(msgspec.json.encode, expected)):
            raise RuntimeError(f"{name}'s {len(found)} alerts are not the engine's {len(expected)}")
