import json
import shutil
import subprocess
from collections import Counter
from itertools import islice

import msgspec
from confluent_kafka import Consumer, TopicPartition

from detectors.runtime import model_folder
from meterwatch.api.subscribe import subscribe
from meterwatch.settings import Settings
from producers.simulator import Simulation
from streams.scan import scan
from tests.services.server import program, wait_for
from tests.services.worker import Worker

HOMES = Simulation(meters=30, days=150, seed=3, event_share=1.0)


def day_messages(days):
    for day in days:
        for number, [kwh] in enumerate(HOMES.kwh(range(30), range(day, day + 1)).tolist()):
            yield {"meter_id": HOMES.meter_id(number), "start": HOMES.start_of(day), "kwh": kwh}


def wait_for_count(pipeline, count):
    wait_for(lambda: pipeline.total("readings_total") >= count, f"{count} readings")
    assert pipeline.total("readings_total") == count


def test_two_workers_give_the_alerts_of_scan_on_real_homes(pipeline, shared, tmp_path):
    homes = shared / "data/london/half_hourly.parquet"
    workers = [pipeline.worker(Worker).launch() for _ in range(2)]
    for worker in workers:
        wait_for(worker.ready, "a worker")
    assert pipeline.run("feed", homes).returncode == 0
    assert pipeline.run("scan", homes, "--alerts", tmp_path / "scan.jsonl").returncode == 0
    pipeline.drain()
    wait_for_count(pipeline, 3_771_166)
    printed = pipeline.run("alerts", "--from-start", "--no-follow", "--json").stdout
    assert Counter(printed.splitlines()) == Counter(
        (tmp_path / "scan.jsonl").read_text().splitlines()
    )


def test_fed_history_and_live_readings_from_another_client_make_one_history(pipeline, tmp_path):
    topic = pipeline.topics.interval
    HOMES.frame(days=range(60)).write_parquet(tmp_path / "history.parquet")
    assert pipeline.run("feed", tmp_path / "history.parquet").returncode == 0
    live = subscribe(brokers=pipeline.kafka.brokers, prefix=pipeline.topics.prefix)
    worker = pipeline.worker(Worker).launch()
    for week, codec in zip(
        range(60, 150, 15), ["none", "gzip", "snappy", "lz4", "zstd", "zstd"], strict=True
    ):
        options = {"compression.type": codec, "transactional.id": f"{topic}-client"}
        producer = pipeline.producer(partitioner="consistent_random", **options)
        producer.init_transactions(60)
        for wrong in (True, False):
            producer.begin_transaction()
            for message in day_messages(range(week, week + 15)):
                value = msgspec.json.encode(message | {"kwh": [0] * 48} if wrong else message)
                producer.produce(topic, value, message["meter_id"])
            producer.flush(60)
            (producer.abort_transaction if wrong else producer.commit_transaction)(60)
    producer = pipeline.producer()
    producer.produce(topic, None, "sim3-00001")
    producer.produce(topic, None, None)
    producer.flush(60)
    pipeline.drain()

    expected = scan([HOMES.frame()], pipeline.settings).alerts
    assert pipeline.alerts() == expected != []
    assert Counter(islice(live, len(expected))) == Counter(expected)
    live.close()
    wait_for_count(pipeline, 30 * 150 * 48 + 2)
    assert pipeline.total("rejected_messages_total", reason="tombstone") == 2
    assert pipeline.total("forwarded_messages_total") > 1000
    assert pipeline.total("alerts_total") == len(expected)
    statuses = Counter(alert.status for alert in expected)
    wait_for(
        lambda: pipeline.total("open_episodes") == statuses["opened"] - statuses["closed"], "gauges"
    )
    assert (pipeline.total("meters"), pipeline.total("lag_messages")) == (30, 0)
    linted = subprocess.run(
        [program("promtool"), "check", "metrics"],
        input=worker.status("/metrics")[1] + "\n",
        capture_output=True,
        text=True,
    )
    assert (linted.returncode, linted.stdout + linted.stderr) == (0, "")

    message = pipeline.read(pipeline.topics.alerts)[0]
    alert = json.loads(message.value())
    assert message.key().decode() == alert["meter_id"]
    assert {name: value.decode() for name, value in message.headers()} == {
        "ce_specversion": "1.0",
        "ce_id": alert["id"],
        "ce_source": f"/meterwatch/{pipeline.topics.prefix}",
        "ce_type": f"meterwatch.alert.{alert['kind']}.{alert['status']}",
        "ce_subject": alert["meter_id"],
        "ce_time": alert["detected_at"],
        "content-type": "application/json",
    }


def test_a_clean_stop_checkpoints_and_a_new_model_keeps_windows_and_episodes(pipeline, tmp_path):
    first = pipeline.worker(checkpoint_seconds=600, stall_seconds=2400).start()
    pipeline.send(day_messages(range(100)))
    before = scan([HOMES.frame(days=range(100))], pipeline.settings).alerts
    wait_for(lambda: pipeline.alerts() == before, "alerts, with no checkpoint")
    wait_for(lambda: first.metric("meterwatch_lag_messages") == 0, "the last readings")
    assert first.metric("meterwatch_readings_total") == 0
    assert first.stop() == 0
    ends = pipeline.ends(pipeline.topics.interval)
    assert pipeline.checkpoints() == ends
    options = {"bootstrap.servers": pipeline.kafka.brokers}
    with Consumer(options | {"group.id": f"{pipeline.topics.prefix}.workers"}) as lag_tool:
        partitions = [TopicPartition(pipeline.topics.interval, n) for n in range(3)]
        assert [tp.offset for tp in lag_tool.committed(partitions, 60)] == ends

    refused = pipeline.run("worker", timezone="Asia/Shanghai")
    assert (refused.returncode, refused.stderr.count("\n")) == (1, 1)
    assert "has time zone UTC, not Asia/Shanghai; pass --timezone UTC" in refused.stderr

    # The same weights under a new version, so that only the version may differ in the alerts.
    for name in ("faults", "theft"):
        folder = shutil.copytree(model_folder(name, None), tmp_path / "models" / name)
        (folder / "model.json").write_text((folder / "model.json").read_text() + " ")
    pipeline.worker(models=tmp_path / "models", max_kw=500).launch()
    pipeline.send(day_messages(range(100, 150)))
    pipeline.drain()
    renewed = scan([HOMES.frame()], Settings(models=tmp_path / "models")).alerts
    assert pipeline.alerts() == before + renewed[len(before) :]
    assert renewed[: len(before)] != before
    wait_for_count(pipeline, 30 * 50 * 48)
