"""Reads the committed messages of an output topic."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kafka import KafkaConsumer, TopicPartition
from kafka.errors import KafkaError

from meterwatch.errors import ServiceError
from meterwatch.settings.kafka import KafkaSettings
from producers.kafka.client import admin_client, connect, one_line


def subscribe(
    settings: KafkaSettings, topic: str, *, from_start: bool, follow: bool
) -> Iterator[Any]:
    """kafka-python's records, from the start or from this call, to the present end or for ever.

    It joins no group, so every subscriber gets every message.
    """
    if not _exists(settings, topic):
        if not follow:
            raise ServiceError(f"Kafka has no topic {topic}; check --prefix, or start a worker")
        return _once_it_exists(settings, topic)
    consumer = connect(
        KafkaConsumer,
        settings,
        isolation_level="read_committed",
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        allow_auto_create_topics=False,
        max_poll_records=10_000,
        fetch_max_wait_ms=500 if follow else 20,
    )
    with _one_line_errors(topic):
        partitions = [TopicPartition(topic, n) for n in consumer.partitions_for_topic(topic)]
        consumer.assign(partitions)
        ends = consumer.end_offsets(partitions)
        for tp, offset in (consumer.beginning_offsets(partitions) if from_start else ends).items():
            consumer.seek(tp, offset)
    return _records(consumer, topic, None if follow else ends, settings.delivery_timeout_seconds)


def _exists(settings: KafkaSettings, topic: str) -> bool:
    with admin_client(settings) as admin:
        if exists := topic in admin.list_topics():
            admin.wait_for_topics([topic])
        return exists


def _once_it_exists(settings: KafkaSettings, topic: str) -> Iterator[Any]:
    logging.getLogger("meterwatch").warning("Kafka has no topic %s yet; waiting for it", topic)
    while not _exists(settings, topic):
        time.sleep(1)
    yield from subscribe(settings, topic, from_start=True, follow=True)


def _records(
    consumer: KafkaConsumer, topic: str, ends: dict[Any, int] | None, patience_seconds: float
) -> Iterator[Any]:
    with consumer, _one_line_errors(topic):
        heard_at = time.monotonic()
        while ends is None or any(consumer.position(tp) < end for tp, end in ends.items()):
            for tp, records in consumer.poll(timeout_ms=1000 if ends is None else 100).items():
                yield from (r for r in records if ends is None or r.offset < ends[tp])
                heard_at = time.monotonic()
            if ends is not None and time.monotonic() - heard_at > patience_seconds:
                raise ServiceError(f"Kafka stopped answering before the end of {topic}")


@contextmanager
def _one_line_errors(topic: str) -> Iterator[None]:
    try:
        yield
    except KafkaError as error:
        raise ServiceError(f"cannot read {topic}: {one_line(error)}") from None
