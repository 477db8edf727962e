import json
import logging
import signal
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import polars as pl
import pytest
from kafka import KafkaConsumer, TopicPartition
from kafka.admin import ConfigResource

from meterwatch.api.send import send
from meterwatch.errors import InputError, ServiceError, SettingsError
from meterwatch.settings import load_settings
from producers.kafka.client import admin_client
from producers.kafka.sender import Message, Sender, Sent, home_partition
from producers.kafka.simulated import SimulatedFeed
from producers.kafka.topics import ensure_topics
from tests.services.server import free_port

READING = {"meter_id": "A1", "start": "2012-03-04T00:00:00Z", "kwh": [0.21, None]}


@pytest.fixture
def where(kafka, prefix):
    return {"brokers": kafka.brokers, "prefix": prefix, "partitions": 2}


def records(where, stream="interval"):
    consumer = KafkaConsumer(bootstrap_servers=where["brokers"], fetch_max_wait_ms=20)
    partitions = [TopicPartition(f"{where['prefix']}.readings.{stream}", n) for n in range(2)]
    consumer.assign(partitions)
    consumer.seek_to_beginning()
    found = [next(consumer) for _ in range(sum(consumer.end_offsets(partitions).values()))]
    consumer.close()
    return found


def feed(*arguments):
    command = [sys.executable, "-m", "meterwatch", "feed", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def test_topics_are_created_once_and_keep_more_than_a_year(where):
    created = ensure_topics(load_settings(**where))
    assert list(created.values()) == [2] * 5
    assert ensure_topics(load_settings(**where | {"partitions": 7})) == created
    topic = f"{where['prefix']}.readings.interval"
    with admin_client(load_settings(**where)) as admin:
        configs = admin.describe_configs([ConfigResource("TOPIC", topic)])["topic"][topic]
    assert configs["retention.ms"]["value"] == str(400 * 86_400_000)


def test_a_topic_that_cannot_be_created_gives_the_brokers_reason(where):
    with pytest.raises(ServiceError, match=r"cannot create the topic .* only 1 broker"):
        ensure_topics(load_settings(**where, replication=3))


def test_the_home_partition_is_the_one_that_javas_producer_chooses():
    # The first two of the murmur2 cases in Kafka's own tests.
    assert home_partition(b"21", 2**31) == -973932308 & 0x7FFFFFFF
    assert home_partition(b"foobar", 2**31) == -790332482 & 0x7FFFFFFF


def test_old_readings_are_stamped_with_the_time_of_sending(where):
    before = datetime.now(UTC).timestamp()
    event = {"meter_id": "A1", "start": "2012-03-05T00:00:00Z", "event": "move"}
    assert send([READING, event], **where) == Sent(readings=2, events=1, messages=2)
    first, second = records(where)
    assert (json.loads(first.value), json.loads(second.value)) == (READING, event)
    assert (first.key, first.partition) == (b"A1", home_partition(b"A1", 2))
    assert first.timestamp >= int(before * 1000)


def test_one_bad_message_is_named_and_nothing_is_sent(where):
    with pytest.raises(InputError, match=r"message 2 is not an interval reading: .*kwh"):
        send([READING, READING | {"kwh": "high"}], **where)
    assert records(where) == []


def test_a_frame_is_sent_in_time_order(where):
    starts = [datetime(2024, 3, 4, 0, minute, tzinfo=UTC) for minute in (30, 0)]
    send(pl.DataFrame({"meter_id": "A1", "start": starts, "kwh": [0.2, 0.1]}), **where)
    assert [json.loads(record.value)["kwh"] for record in records(where)] == [[0.1, 0.2]]


def test_feed_reports_what_kafka_confirmed(where, tmp_path):
    rows = [
        f"{m},2024-03-04T{h // 2:02}:{h % 2 * 30:02}:00Z,0.5" for m in ("A", "B") for h in range(24)
    ]
    (tmp_path / "use.csv").write_text("\n".join(["meter_id,start,kwh", *rows]))
    done = feed(tmp_path / "use.csv", *(f"--{name}={value}" for name, value in where.items()))
    assert (done.returncode, done.stdout) == (0, "Kafka confirmed 48 readings in 2 messages.\n")
    assert len(records(where)) == 2


def test_feed_says_in_one_line_that_kafka_is_unreachable(monkeypatch):
    monkeypatch.setenv("METERWATCH_KAFKA_TIMEOUT_SECONDS", "0.5")
    done = feed("--simulate", 1, "--brokers", address := f"127.0.0.1:{free_port()}")
    (line,) = done.stderr.splitlines()
    assert done.returncode == 1
    assert line.startswith(f"meterwatch: cannot reach Kafka at {address} over PLAINTEXT")


def test_a_broker_that_stops_answering_is_a_loud_failure_with_the_count_so_far(kafka, where):
    sender = Sender(load_settings(**where, delivery_timeout_seconds=30))
    message = Message(b"A1", json.dumps(READING).encode(), 2)
    sender.send(sender.topics.interval, [message])
    sender.flush()
    sender.settings.delivery_timeout_seconds = 0.5
    kafka.process.send_signal(signal.SIGSTOP)
    try:
        expected = r"no confirmation for 0.5 s\) after it confirmed 2 readings in 1 message;"
        with pytest.raises(ServiceError, match=expected), sender:
            sender.send(sender.topics.interval, [message])
    finally:
        kafka.process.send_signal(signal.SIGCONT)


def test_a_simulated_feed_ends_at_now_and_a_second_one_resumes(where):
    def run():
        with Sender(load_settings(**where)) as sender:
            SimulatedFeed(meters=3, history_days=60, power_homes=1).run(sender)
        return [json.loads(record.value) for record in records(where)]

    def span(messages):
        starts = [datetime.fromisoformat(message["start"]) for message in messages]
        return (datetime.now(UTC) - min(starts)).days

    first = run()
    power = len(records(where, "power"))
    again = [record for record in run() if record in first]
    assert {message["meter_id"] for message in first} == {"sim-00000", "sim-00001", "sim-00002"}
    assert span(first) in (60, 61)  # midnight may pass during the test
    oldest = min(message["start"] for message in first)
    assert sum(message["start"] == oldest for message in again) == 3
    assert 24 <= power <= len(records(where, "power")) <= power + 3
    newest = max(first, key=lambda message: message["start"])
    count = len(newest["kwh"]) if isinstance(newest["kwh"], list) else 1
    end = datetime.fromisoformat(newest["start"]) + timedelta(minutes=30 * count)
    assert timedelta() <= datetime.now(UTC) - end < timedelta(minutes=45)


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])
def test_sasl_runs_over_tls_and_the_password_reaches_no_log(
    kafka, certificates, where, mechanism, caplog
):
    secure = {
        "brokers": kafka.sasl_brokers,
        "kafka_ca_file": certificates.authority,
        "kafka_sasl_mechanism": mechanism,
        "kafka_username": kafka.user,
        "kafka_password": kafka.password,
    }
    logged = logging.getLogger("kafka")
    logged.addHandler(caplog.handler)
    try:
        with caplog.at_level(logging.DEBUG, "kafka"):
            assert send([READING], **where | secure).readings == 2
    finally:
        logged.removeHandler(caplog.handler)
    assert "Authenticated as meterwatch" in caplog.text
    assert kafka.password not in caplog.text


def test_a_client_certificate_is_enough(kafka, certificates, where):
    secure = {
        "brokers": kafka.tls_brokers,
        "kafka_ca_file": certificates.authority,
        "kafka_cert_file": certificates.certificate,
        "kafka_key_file": certificates.key,
    }
    assert send([READING], **where | secure).readings == 2


@pytest.mark.parametrize(
    ("trusted", "cause"), [(True, "[Aa]uthentication"), (False, "CERTIFICATE_VERIFY_FAILED")]
)
def test_a_wrong_password_or_an_unknown_authority_is_named(kafka, certificates, trusted, cause):
    settings = load_settings(
        brokers=kafka.sasl_brokers,
        kafka_ca_file=certificates.authority if trusted else None,
        kafka_username=kafka.user,
        kafka_password="not-the-password",
        kafka_timeout_seconds=3,
    )
    with pytest.raises(ServiceError, match=cause) as raised:
        ensure_topics(settings)
    assert "not-the-password" not in str(raised.value)


def test_a_password_goes_in_the_clear_only_on_request():
    login = {"kafka_username": "u", "kafka_password": "p"}
    assert load_settings(**login).security_protocol == "SASL_SSL"
    assert load_settings(**login, kafka_tls=False).security_protocol == "SASL_PLAINTEXT"


@pytest.mark.parametrize(
    "wrong", [{"brokers": "kafka://u:secret@h:1"}, {"brokers": ""}, {"kafka_password": "secret"}]
)
def test_unusable_settings_are_refused_without_quoting_them(wrong):
    with pytest.raises(SettingsError) as raised:
        load_settings(**wrong)
    assert "secret" not in str(raised.value)
