"""Sends messages in order, in bounded memory, and counts what the brokers confirm."""

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from types import TracebackType
from typing import NamedTuple, Self

from kafka import KafkaProducer
from kafka.errors import KafkaError, KafkaTimeoutError
from kafka.partitioner.default import murmur2
from kafka.producer.future import FutureRecordMetadata

from meterwatch.errors import ServiceError
from meterwatch.settings.kafka import KafkaSettings
from meterwatch.text import counted
from meterwatch.topics import Topics
from producers.kafka.client import connect, one_line
from producers.kafka.topics import ensure_topics

MAX_UNCONFIRMED_BYTES = 8 * 2**20


class Message(NamedTuple):
    key: bytes
    value: bytes
    readings: int  # 0 for a meter event


@dataclass
class Sent:
    """What the brokers have confirmed."""

    readings: int = 0
    events: int = 0
    messages: int = 0

    def __str__(self) -> str:
        readings, events, messages = (
            counted(count, name.removesuffix("s")) for name, count in vars(self).items()
        )
        return f"{readings}{f' and {events}' if self.events else ''} in {messages}"


@lru_cache(maxsize=2**17)
def home_partition(key: bytes, partitions: int) -> int:
    """The partition that Java's and kafka-python's producers choose for a key."""
    return int(murmur2(key) & 0x7FFFFFFF) % partitions


class Sender:
    """Creates the topics and sends to them. Leaving the `with` block waits for confirmation."""

    def __init__(self, settings: KafkaSettings) -> None:
        self.sent = Sent()
        self.topics = Topics(settings.prefix)
        self.settings = settings
        self.partitions = ensure_topics(settings)
        self._unconfirmed: deque[tuple[FutureRecordMetadata, int, int]] = deque()
        self._unconfirmed_bytes = 0
        self._producer = connect(
            KafkaProducer,
            settings,
            enable_idempotence=True,
            batch_size=2**18,
            linger_ms=20,
            metrics_enabled=False,
            allow_auto_create_topics=False,
            max_block_ms=round(settings.delivery_timeout_seconds * 1000),
            # A batch that expired would let later ones through and leave a hole in a meter's
            # history. So none expires: `_confirm_oldest` gives up on all of them at once.
            delivery_timeout_ms=2**31 - 1,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: object, trace: TracebackType | None
    ) -> None:
        try:
            if kind is None:
                self.flush()
        finally:
            self._close()

    def send(self, topic: str, messages: Iterable[Message]) -> None:
        """Queue messages. Each is stamped with the time of sending, which retention counts from."""
        partitions, waiting = self.partitions[topic], self._unconfirmed
        for key, value, readings in messages:
            try:
                future = self._producer.send(
                    topic, value, key, None, home_partition(key, partitions)
                )
            except KafkaError as error:
                raise self._failure(one_line(error)) from None
            waiting.append((future, readings, len(value)))
            self._unconfirmed_bytes += len(value)
            while waiting and (
                waiting[0][0].is_done or self._unconfirmed_bytes > MAX_UNCONFIRMED_BYTES
            ):
                self._confirm_oldest()

    def flush(self) -> None:
        """Wait until the brokers have confirmed everything that was queued."""
        while self._unconfirmed:
            self._confirm_oldest()

    def _confirm_oldest(self) -> None:
        future, readings, size = self._unconfirmed[0]
        if not future.succeeded():
            seconds = self.settings.delivery_timeout_seconds
            try:
                future.get(seconds)
            except KafkaTimeoutError:
                raise self._failure(f"no confirmation for {seconds:g} s") from None
            except KafkaError as error:
                raise self._failure(one_line(error)) from None
        self._unconfirmed.popleft()
        self._unconfirmed_bytes -= size
        self.sent.readings += readings
        self.sent.events += not readings
        self.sent.messages += 1

    def _failure(self, cause: str) -> ServiceError:
        return ServiceError(
            f"sending to Kafka at {self.settings.brokers} failed ({cause}) after it confirmed "
            f"{self.sent}; it is safe to send everything again"
        )

    def _close(self) -> None:
        try:
            self._producer.close(timeout=0 if self._unconfirmed else 5)
        except KafkaTimeoutError:
            # close() flushes first, and raises before it has stopped the sending thread.
            self._producer._sender.force_close()
            self._producer._closed = True
