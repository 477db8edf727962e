"""Publishes one input partition's outputs in transactions, each with a mark of how far they go."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from aiokafka import AIOKafkaProducer, TopicPartition, errors
from aiokafka.client import CoordinationType
from aiokafka.protocol.commit import OffsetFetchRequest
from aiokafka.structs import OffsetAndMetadata

from meterwatch.errors import ServiceError
from meterwatch.settings.kafka import KafkaSettings
from producers.kafka.client import one_line
from streams.outputs import Output
from streams.routing import home_partitions

TIMEOUT_SECONDS = 30
_FORBIDDEN = (
    errors.TopicAuthorizationFailedError,
    errors.GroupAuthorizationFailedError,
    errors.ClusterAuthorizationFailedError,
    errors.TransactionalIdAuthorizationFailed,
    errors.MessageSizeTooLargeError,
)


class PublishFailed(Exception):
    """Another worker took over, or Kafka was away. Only the mark can tell what was committed."""


class Mark(NamedTuple):
    offset: int = 0  # the outputs of every message before it are committed
    expired_at: int = 0  # the offset at which silent meters were last removed
    heard_before_s: int = 0  # which those were


def client_options(settings: KafkaSettings) -> dict[str, Any]:
    """The keyword arguments that aiokafka's producer and consumer share."""
    password = settings.kafka_password
    return {
        "bootstrap_servers": settings.brokers.split(","),
        "client_id": "meterwatch-worker",
        "security_protocol": settings.security_protocol,
        "ssl_context": settings.kafka_ssl_context(),
        "sasl_mechanism": settings.kafka_sasl_mechanism,
        "sasl_plain_username": settings.kafka_username,
        "sasl_plain_password": password and password.get_secret_value(),
    }


class Publisher:
    def __init__(
        self,
        options: Mapping[str, Any],
        prefix: str,
        source: TopicPartition,
        counts: Mapping[str, int],
    ) -> None:
        """`counts` has the number of partitions of each topic."""
        self.mark = Mark()
        self._deadline: asyncio.Timeout | None = None
        self._source, self._counts, self._group = source, counts, f"{prefix}.emitted"
        self._producer = AIOKafkaProducer(
            **options,
            transactional_id=f"{source.topic}-{source.partition}",
            max_batch_size=2**19,
            request_timeout_ms=TIMEOUT_SECONDS * 1000,
            # A transaction straight after another is told to try again.
            retry_backoff_ms=25,
        )

    async def start(self) -> None:
        """Fence the last owner's producer, which settles its transaction, and read the mark."""
        await self._guarded(self._start())

    async def publish(self, outputs: Sequence[Output], mark: Mark) -> None:
        await self._guarded(self._transaction(outputs, mark))
        self.mark = mark

    async def close(self) -> None:
        """Drop the connections at once. The next owner aborts a transaction that is still open."""
        if self._deadline and not self._deadline.expired():
            self._deadline.reschedule(0)
        # stop() would first wait for every delivery, which never ends while Kafka is away.
        self._producer._closed = True
        sender = self._producer._sender.sender_task
        while sender and not sender.done():
            sender.cancel()
            await asyncio.wait([sender], timeout=0.01)
        with suppress(errors.KafkaError):
            await self._producer.client.close()

    async def _guarded(self, work: Awaitable[None]) -> None:
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS) as self._deadline:
                await work
        except TimeoutError:
            raise PublishFailed(f"no transaction within {TIMEOUT_SECONDS} s") from None
        # A producer that has been fenced between two calls fails an assertion on its state.
        except (errors.KafkaError, AssertionError) as error:
            for cause in (error, error.__cause__):
                if isinstance(cause, _FORBIDDEN):
                    raise ServiceError(f"Kafka refused the worker: {one_line(cause)}") from None
            raise PublishFailed(one_line(error.__cause__ or error)) from error
        finally:
            self._deadline = None

    async def _start(self) -> None:
        await self._producer.start()
        client, (topic, partition) = self._producer.client, self._source
        node = await client.coordinator_lookup(CoordinationType.GROUP, self._group)
        response = await client.send(node, OffsetFetchRequest(self._group, [(topic, [partition])]))
        if response.error_code:
            raise errors.for_code(response.error_code)(self._group)
        [(_, [(_, offset, metadata, error_code)])] = response.topics
        if error_code:
            raise errors.for_code(error_code)(self._group)
        if offset >= 0:
            self.mark = Mark(offset, *map(int, (metadata or "").split()))

    async def _transaction(self, outputs: Sequence[Output], mark: Mark) -> None:
        producer = self._producer
        if producer._closed:
            raise errors.ProducerClosed
        await producer.begin_transaction()
        deliveries = []
        for (topic, partition), share in self._by_partition(outputs).items():
            batch = producer.create_batch()
            for _, key, value, headers, stamp in share:
                while not batch.append(
                    timestamp=stamp, key=key, value=value, headers=list(headers)
                ):
                    deliveries.append(await producer.send_batch(batch, topic, partition=partition))
                    batch = producer.create_batch()
            deliveries.append(await producer.send_batch(batch, topic, partition=partition))
        metadata = f"{mark.expired_at} {mark.heard_before_s}"
        offsets = {self._source: OffsetAndMetadata(mark.offset, metadata)}
        # aiokafka would commit a transaction even though one of its batches was refused.
        await asyncio.gather(
            producer.send_offsets_to_transaction(offsets, self._group), *deliveries
        )
        await producer.commit_transaction()

    def _by_partition(self, outputs: Sequence[Output]) -> dict[tuple[str, int], list[Output]]:
        by_topic, shares = defaultdict(list), defaultdict(list)
        for output in outputs:
            by_topic[output.topic].append(output)
        for topic, share in by_topic.items():
            homes = home_partitions([output.key or b"" for output in share], self._counts[topic])
            for home, output in zip(homes.tolist(), share, strict=True):
                shares[topic, home].append(output)
        return shares
