import json
import signal
from datetime import UTC, datetime, timedelta

import pytest
from confluent_kafka import TopicPartition
from confluent_kafka.admin import AdminClient, NewPartitions

from meterwatch.errors import MeterwatchError
from meterwatch.settings import Settings
from streams.store.connection import connect
from streams.store.live import live_fleets
from tests.services.redis import Redis
from tests.services.server import free_port, wait_for

START = datetime(2024, 1, 1, tzinfo=UTC)


def stuck(meter_id):
    """Forty days in use, and then three on one value, which opens an episode."""
    return {"meter_id": meter_id, "start": START, "kwh": [0.1, 0.7, 0.3, 0.9] * 480 + [0.437] * 144}


def stuck_alerts(pipeline):
    return [(a.meter_id, a.status, a.reason) for a in pipeline.alerts() if a.kind == "meter_stuck"]


def stored_meters(pipeline):
    return sorted(
        meter
        for fleet in live_fleets(pipeline.settings)
        for meter in fleet.ids(fleet.meters.used())
    )


def test_a_forgotten_meter_is_gone_from_redis_and_stays_gone_after_a_replay(pipeline):
    worker = pipeline.worker().launch()
    pipeline.send([stuck("kept"), stuck("private")])
    assert pipeline.run("forget", "private").returncode == 0
    assert "check --prefix" in pipeline.run("forget", "private", prefix="mistyped").stderr
    for replay in (False, True):
        if replay:
            worker.stop()
            pipeline.redis.client.flushall()
            pipeline.worker().launch()
        pipeline.drain()
        assert stored_meters(pipeline) == ["kept"]
        client = pipeline.redis.client
        assert not any(b"private" in client.get(key) for key in client.keys("*:*:*:*:*"))
        assert stuck_alerts(pipeline) == [
            *(("kept", "opened", None), ("private", "opened", None), ("private", "closed", "reset"))
        ]


def test_a_silent_meter_expires_once_although_the_worker_dies_as_it_does(pipeline):
    pipeline.send([stuck("silent")])
    expiring = {"expire_days": 1 / 86_400}
    crashing = pipeline.worker(module=("tests.chaos.crashing", "expired"), **expiring).launch()
    assert crashing.process.wait(300) == -signal.SIGKILL
    assert stored_meters(pipeline) == ["silent"]
    pipeline.worker(**expiring).launch()
    wait_for(lambda: stored_meters(pipeline) == [], "the meter to expire")
    assert stuck_alerts(pipeline) == [("silent", "opened", None), ("silent", "closed", "expired")]


def test_rejected_readings_are_listed_and_sent_again_without_undoing_a_revision(pipeline):
    strict = pipeline.worker(max_kw=10).launch()
    sent = {"meter_id": "mill", "start": START, "kwh": [1.0, 40.0]}
    pipeline.send([sent, sent | {"kwh": 2.0}, {"meter_id": "mill\x1b[2J"}])
    pipeline.drain()
    strict.stop()
    pipeline.worker().launch()

    listed = pipeline.run("rejected")
    assert (listed.stdout.count("\n"), "\x1b" in listed.stdout) == (2, False)
    [found] = map(
        json.loads, pipeline.run("rejected", "--json", "--meter", "mill").stdout.splitlines()
    )
    assert (found["reason"], found["positions"], found["source_offset"]) == ("implausible", [1], 0)
    assert json.loads(found["value"])["kwh"] == [1, 40]
    resent = pipeline.run("rejected", "--resend")
    assert resent.stdout == "Kafka confirmed 1 message.\n"
    assert "Left out 1 malformed" in resent.stderr
    wait_for(lambda: pipeline.total("readings_total") == 2, "the readings")
    assert [pipeline.total("readings_total", outcome=o) for o in ("accepted", "missing")] == [1, 1]


def test_offsets_lost_to_retention_are_reported_and_more_partitions_are_refused(pipeline):
    topic, admin = (
        pipeline.topics.interval,
        AdminClient({"bootstrap.servers": pipeline.kafka.brokers}),
    )
    first = pipeline.worker().launch()
    pipeline.send([stuck("a")])
    pipeline.drain()
    first.stop()
    pipeline.send(
        {"meter_id": "a", "start": START + timedelta(days=43, hours=hour), "kwh": 0.437}
        for hour in range(5)
    )
    home = pipeline.ends(topic).index(6)
    for deletion in admin.delete_records([TopicPartition(topic, home, 4)]).values():
        deletion.result(60)

    for lost, accepted in ((3, 2), (4, 2)):
        worker = pipeline.worker().launch()
        wait_for(lambda: pipeline.total("readings_total") == accepted, "the rest")  # noqa: B023
        assert worker.metric("meterwatch_lost_offsets_total") == lost
        assert f"no longer holds offsets {4 - lost} to 3" in worker.log.read_text()
        assert stuck_alerts(pipeline) == [("a", "opened", None)]
        if lost == 3:
            worker.kill()
            pipeline.redis.client.flushall()

    admin.create_partitions([NewPartitions(topic, 4)])[topic].result(60)
    assert worker.process.wait(300) == 1
    assert "now has 4 partitions" in worker.log.read_text().splitlines()[-1]


def test_the_watchdog_ends_an_idle_worker_but_waits_out_an_outage(pipeline):
    worker = pipeline.worker(module=("tests.chaos.crashing", "idle"), stall_seconds=8).start()
    pipeline.redis.kill()
    wait_for(lambda: "cannot use Redis" in worker.status("/readyz")[1], "the cause")
    wait_for(lambda: "waiting for them" in worker.log.read_text(), "the watchdog")
    assert (worker.status("/readyz")[0], worker.status("/healthz")[0]) == (503, 200)
    pipeline.redis.start()
    wait_for(worker.ready, "the worker to recover")
    pipeline.send([stuck("a")])
    wait_for(lambda: worker.status("/healthz") == (503, "making no progress"), "ill health")
    assert worker.process.wait(300) == 3
    assert "no progress for 8 s" in worker.log.read_text().splitlines()[-1]


@pytest.mark.parametrize(
    ("command", "service", "words"),
    [
        ("worker", "redis", "cannot use Redis at"),
        ("worker", "brokers", "cannot reach Kafka at"),
        ("alerts", "brokers", "cannot reach Kafka at"),
    ],
)
def test_an_unreachable_service_is_one_line(pipeline, command, service, words):
    address = f"127.0.0.1:{free_port()}"
    away = {service: address if service == "brokers" else f"redis://:secret@{address}"}
    result = pipeline.run(command, kafka_timeout_seconds=0.5, **away)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert result.stderr.startswith(f"meterwatch: {words} {address}")
    assert "secret" not in result.stderr


@pytest.mark.parametrize("sign_in", ["SCRAM-SHA-512", "certificate"])
def test_tls_and_passwords_work_and_reach_no_log(pipeline, serve, certificates, tmp_path, sign_in):
    kafka, redis = pipeline.kafka, serve(Redis(tmp_path / "tls", certificates=certificates))
    pipeline.redis = redis
    pipeline.options |= {
        "redis": f"rediss://127.0.0.1:{redis.port}",
        "redis_password": redis.password,
        "redis_ca_file": certificates.authority,
        "kafka_ca_file": certificates.authority,
    }
    if sign_in == "certificate":
        pipeline.options |= {"brokers": kafka.tls_brokers, "kafka_key_file": certificates.key}
        pipeline.options["kafka_cert_file"] = certificates.certificate
    else:
        pipeline.options |= {"brokers": kafka.sasl_brokers, "kafka_username": kafka.user}
        pipeline.options["kafka_password"] = kafka.password
    worker = pipeline.worker(flags=["--verbose"]).launch()
    pipeline.send([stuck("a")])
    pipeline.drain()
    shown = pipeline.run("alerts", "--no-follow")
    assert "a  opened   meter_stuck" in shown.stdout
    said = shown.stderr + worker.status("/metrics")[1] + worker.log.read_text()
    assert "Joined group" in said
    assert kafka.password not in said
    assert redis.password not in said


def test_redis_is_refused_with_a_wrong_password_or_an_unknown_authority(
    serve, certificates, tmp_path
):
    port = serve(Redis(tmp_path, certificates=certificates)).port
    url, trust = f"rediss://:wrong-secret@127.0.0.1:{port}", certificates.authority
    for settings, cause in (
        (Settings(redis=url, redis_ca_file=trust), "invalid username-password pair"),
        (Settings(redis=url), "certificate verify failed"),
        (Settings(redis="redis://:wrong-secret/x@127.0.0.1"), "expected redis://host:port"),
    ):
        with pytest.raises(MeterwatchError, match=cause) as raised:
            connect(settings)
        assert "wrong-secret" not in str(raised.value)
