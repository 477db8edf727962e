"""Alerts from Kafka, for a program that embeds meterwatch."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from meterwatch.messages import Alert


def subscribe(
    *, from_start: bool = False, follow: bool = True, config: Path | None = None, **settings: object
) -> Iterator[Alert]:
    """Yield each alert that workers publish after this call, every meter's in order.

    With `from_start`, earlier alerts come first. With `follow=False` it ends at the topic's
    present end. Other keywords are settings, such as `brokers` and `prefix`.

        for alert in meterwatch.subscribe(brokers="127.0.0.1:9092"):
            print(alert.meter_id, alert.summary)
    """
    from meterwatch.settings import load_settings
    from meterwatch.topics import Topics
    from streams.kafka import subscription

    loaded = load_settings(config, **settings)
    topic = Topics(loaded.prefix).alerts
    return _alerts(subscription.subscribe(loaded, topic, from_start=from_start, follow=follow))


def _alerts(records: Iterator[Any]) -> Iterator[Alert]:
    decoder = msgspec.json.Decoder(Alert)
    for record in records:
        try:
            alert = decoder.decode(record.value or b"")
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            where = f"{record.topic}[{record.partition}] offset {record.offset}"
            logging.getLogger("meterwatch").warning("skipped %s, not an alert: %s", where, error)
        else:
            yield alert
