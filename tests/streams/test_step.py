import json

import pytest

from meterwatch.limits import MAX_MESSAGE_BYTES
from meterwatch.settings import Settings
from meterwatch.topics import Topics
from streams.intervals import IntervalStream
from streams.outputs import Output
from streams.routing import home_partitions
from streams.step import Pending, Step
from tests.streams.kafka.batches import NOW_MS, records

TOPICS = Topics("meter")
HOME, AWAY = "A1", "A2"


def reading(meter_id, kwh, start="2024-03-04T00:00:00Z"):
    return json.dumps({"meter_id": meter_id, "start": start, "kwh": kwh}).encode()


@pytest.fixture(scope="module")
def run():
    [home, away] = home_partitions([HOME.encode(), AWAY.encode()], 7).tolist()
    assert home != away
    stream = IntervalStream(Settings())

    def run(messages, emitted=0, max_meters=None, partitions=7):
        step, state, pending = (
            Step(stream, TOPICS, home % partitions, {TOPICS.interval: partitions}),
            stream.new_state(),
            Pending(),
        )
        state.max_meters = max_meters
        step.run(state, records(messages, base=100), NOW_MS // 1000, emitted, pending)
        return pending

    return run


def test_a_stray_is_forwarded_with_its_right_key_and_first_timestamp(run):
    pending = run([(None, reading(AWAY, 1), NOW_MS - 5), (None, reading(HOME, 1), NOW_MS)])
    assert pending.outputs == [Output(TOPICS.interval, b"A2", reading(AWAY, 1), (), NOW_MS - 5)]
    assert (pending.tally.forwarded, +pending.tally.readings) == (1, {"accepted": 1})


def test_a_replay_counts_everything_and_emits_only_from_the_mark(run):
    stuck = reading(HOME, [0.1, 0.7, 0.3, 0.9] * 480 + [0.437] * 144, "2024-01-01T00:00:00Z")
    messages = [b"bad", reading(AWAY, 1), stuck, b"worse", reading(AWAY, 2)]
    whole = run(messages)
    assert "meter_stuck" in {alert.kind for alert in whole.alerts}
    assert run(messages, emitted=102).alerts == whole.alerts
    replayed = run(messages, emitted=103)
    assert [output.value for output in replayed.outputs] == [reading(AWAY, 2), b"worse"]
    assert replayed.tally == whole.tally


def test_a_list_with_bad_readings_is_rejected_once_and_names_them(run):
    value = reading(HOME, [1, -1, None, 4294967.295])
    pending = run([reading(AWAY, 1), value])
    assert +pending.tally.readings == {"accepted": 1, "missing": 1, "rejected": 2}
    [rejected] = [output for output in pending.outputs if output.topic == TOPICS.rejected]
    assert (rejected.key, rejected.value) == (b"k", value)
    assert dict(rejected.headers) == {
        "reason": b"negative",
        "detail": b"the energy is negative",
        "source_topic": b"meter.readings.interval",
        "source_partition": b"%d" % home_partitions([b"A1"], 7)[0],
        "source_offset": b"101",
        "positions": b"[1,3]",
    }


def test_the_future_is_judged_by_the_kafka_timestamp_if_there_is_one(run):
    value, day_before_ms = reading(HOME, 1), 1_709_424_000_000
    pending = run(
        [(b"k", value, day_before_ms - 1), (b"k", value, day_before_ms), (b"k", value, -1)]
    )
    assert +pending.tally.readings == {"rejected": 1, "accepted": 1, "duplicate": 1}


def test_an_oversized_message_is_cut_to_fit_the_rejected_topic(run):
    [output] = run([(b"k" * 2000, b" " * 900_000, NOW_MS)]).outputs
    assert (len(output.key), len(output.value)) == (1024, MAX_MESSAGE_BYTES)
    assert dict(output.headers)["truncated"] == b"true"


def test_meters_past_the_limit_are_refused_and_known_ones_go_on(run):
    pending = run([reading(name, 1) for name in "abca"], max_meters=2, partitions=1)
    assert [output.value for output in pending.outputs] == [reading("c", 1)]
    assert pending.tally.reasons == {"too_many_meters": 1}
