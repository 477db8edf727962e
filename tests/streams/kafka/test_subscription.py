from datetime import UTC, datetime

import pytest
from confluent_kafka import Producer
from msgspec.json import encode

from meterwatch.api.subscribe import subscribe
from meterwatch.errors import ServiceError
from meterwatch.messages import Alert
from meterwatch.settings import Settings
from producers.kafka.topics import ensure_topics

NOW = datetime(2024, 3, 4, tzinfo=UTC)


def alert(name):
    return Alert(name, "e", "A1", "meter_stuck", "opened", NOW, NOW, 1, 2, 3, "rule", "1", "Stuck.")


def test_a_subscriber_gets_committed_alerts_only_from_where_it_asked(kafka, prefix):
    where = {"brokers": kafka.brokers, "prefix": prefix}
    with pytest.raises(ServiceError, match="has no topic"):
        subscribe(follow=False, **where)
    early = subscribe(**where)
    ensure_topics(Settings(partitions=1, **where))
    producer = Producer({"bootstrap.servers": kafka.brokers, "transactional.id": prefix})
    producer.init_transactions(60)

    def publish(value, end):
        producer.begin_transaction()
        producer.produce(f"{prefix}.alerts", value)
        producer.flush(60)
        end(60)

    publish(encode(alert("old")), producer.commit_transaction)
    assert next(early) == alert("old")
    late = subscribe(**where)
    publish(encode(alert("aborted")), producer.abort_transaction)
    publish(b"not an alert", producer.commit_transaction)
    publish(encode(alert("new")), producer.commit_transaction)
    assert next(early) == next(late) == alert("new")
    early.close()
    late.close()
    assert list(subscribe(from_start=True, follow=False, **where)) == [alert("old"), alert("new")]
