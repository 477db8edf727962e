"""The messages that a worker publishes, with their headers."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.json import encode

from meterwatch.limits import MAX_MESSAGE_BYTES
from meterwatch.messages import Alert
from meterwatch.topics import Topics
from streams.stream import Refusal

MAX_KEY_BYTES = 1024
MAX_DETAIL_CHARACTERS = 300


class Output(NamedTuple):
    """One message. It goes to the home partition of its key."""

    topic: str
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes]] = ()
    timestamp_ms: int | None = None  # None: the time of sending


def alert_output(topics: Topics, alert: Alert) -> Output:
    """An alert as a CloudEvent in binary mode."""
    headers = [
        ("ce_specversion", b"1.0"),
        ("ce_id", alert.id.encode()),
        ("ce_source", f"/meterwatch/{topics.prefix}".encode()),
        ("ce_type", f"meterwatch.alert.{alert.kind}.{alert.status}".encode()),
        ("ce_subject", alert.meter_id.encode()),
        ("ce_time", encode(alert.detected_at).strip(b'"')),
        ("content-type", b"application/json"),
    ]
    return Output(topics.alerts, alert.meter_id.encode(), encode(alert), headers)


def rejected_output(
    topics: Topics,
    original: tuple[bytes | None, bytes | None],
    refusal: Refusal,
    source: tuple[str, int, int],
) -> Output:
    """A message's key and value, with the reason and its topic, partition and offset."""
    (key, value), (topic, partition, offset) = original, source
    headers = [
        ("reason", refusal.reason.encode()),
        ("detail", refusal.detail[:MAX_DETAIL_CHARACTERS].encode(errors="replace")),
        ("source_topic", topic.encode()),
        ("source_partition", b"%d" % partition),
        ("source_offset", b"%d" % offset),
    ]
    if refusal.positions:
        headers.append(("positions", encode(refusal.positions)))
    # A copy that the broker refused would stop the partition for good.
    if len(key or b"") > MAX_KEY_BYTES or len(value or b"") > MAX_MESSAGE_BYTES:
        key, value = key and key[:MAX_KEY_BYTES], value and value[:MAX_MESSAGE_BYTES]
        headers.append(("truncated", b"true"))
    return Output(topics.rejected, key, value, headers)
