"""Reads the rejected topic, and sends its messages again."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from hashlib import blake2b
from typing import Any

import msgspec

from meterwatch.messages import MALFORMED
from meterwatch.settings.kafka import KafkaSettings
from meterwatch.topics import Topics
from producers.kafka.sender import Message, Sender
from streams.kafka.subscription import subscribe


@dataclass(frozen=True, slots=True)
class Rejection:
    rejected_at: datetime
    reason: str
    detail: str
    source_topic: str
    source_partition: int
    source_offset: int
    positions: list[int]  # of the refused readings, where the rest of a list was used
    key: bytes
    value: bytes

    def refused_part(self) -> bytes:
        """The value with null for each reading that was used, which may since have been revised."""
        if not self.positions:
            return self.value
        fields, refused = (
            msgspec.json.decode(self.value, type=dict[str, msgspec.Raw]),
            set(self.positions),
        )
        for name in fields.keys() & {"kwh", "export_kwh", "watts"}:
            if isinstance(values := msgspec.json.decode(fields[name]), list):
                kept = [value if at in refused else None for at, value in enumerate(values)]
                fields[name] = msgspec.Raw(msgspec.json.encode(kept))
        return msgspec.json.encode(fields)


def rejections(settings: KafkaSettings) -> Iterator[Rejection]:
    """Those on the topic now. A message that no worker wrote is passed over."""
    for record in subscribe(
        settings, Topics(settings.prefix).rejected, from_start=True, follow=False
    ):
        headers: dict[str, Any] = dict(record.headers)
        if "source_offset" in headers:
            yield Rejection(
                datetime.fromtimestamp(record.timestamp / 1000, UTC),
                reason=headers["reason"].decode(),
                detail=headers["detail"].decode(),
                source_topic=headers["source_topic"].decode(),
                source_partition=int(headers["source_partition"]),
                source_offset=int(headers["source_offset"]),
                positions=msgspec.json.decode(headers.get("positions", b"[]")),
                key=record.key or b"",
                value=record.value or b"",
            )


def resend(settings: KafkaSettings, chosen: Iterable[Rejection]) -> tuple[int, int]:
    """Send each distinct message once. Return the numbers confirmed and left out."""
    seen, hopeless = set[bytes](), 0
    with Sender(settings) as sender:
        inputs = (sender.topics.interval, sender.topics.power)
        for rejection in chosen:
            if rejection.reason in MALFORMED or rejection.source_topic not in inputs:
                hopeless += 1
                continue
            value = rejection.refused_part()
            if (digest := blake2b(value, digest_size=16).digest()) not in seen:
                seen.add(digest)
                sender.send(rejection.source_topic, [Message(rejection.key, value, 1)])
    return sender.sent.messages, hopeless
