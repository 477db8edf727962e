"""Fuzzes the path from bytes to outcomes. METERWATCH_FUZZ=1000000 makes it a long run."""

import json
import os
import random

import msgspec
import pytest

from meterwatch.limits import MAX_LIST_LENGTH, MAX_MESSAGE_BYTES
from meterwatch.messages import IntervalReading
from meterwatch.settings import Settings
from meterwatch.topics import Topics
from streams.decoding import decode
from streams.intervals import IntervalStream
from streams.step import Pending, Step
from tests.chaos.malformed import MALFORMED, malformed
from tests.streams.kafka.batches import records

DECODER = msgspec.json.Decoder(IntervalReading)
GOOD = b'{"meter_id":"A1","start":"2024-03-04T00:00:00Z","kwh":0.21}'
SEEDS = [
    GOOD,
    '{"meter_id":"Zähler \\u4e2d","start":"2024-03-04T01:00:00.000+01:00","kwh":[1,null,2e-1],'
    '"minutes":15,"export_kwh":[0,0,null],"estimated":true,"more":{"a":["b",1.5]}}'.encode(),
    b'{"meter_id":"A1","start":"2024-03-30T00:00:00Z","kwh":[9,8,7],"minutes":1440}',
    b'{"meter_id":"A1","start":"2024-03-04T00:00:00Z","event":"forget"}',
    b'{"meter_id":"A2","start":"2024-03-04T00:05:00Z","event":"move","kwh":null,"minutes":5}',
]
PIECES = [
    *(b"\0", b"\n", b"\xff", b"\xc3", b"\\ud800", b"\\u0000", b'"', b"\\", b",", b"[", b"]", b"{}"),
    *(b"null", b"NaN", b"-", b"9" * 30, b"1e308", b"[]", b"[null]", b"9999", b"0001", b"+23:59"),
    *(b'"event":"tamper",', b'"export_kwh":1,', b'"kwh":[1,2],', b'"minutes":1440,', GOOD),
]


def mutant(dice):
    value = bytearray(dice.choice(SEEDS))
    for _ in range(dice.choice([0, 1, 1, 1, 2, 4])):
        at = dice.randrange(len(value) + 1)
        piece = dice.choice(
            [dice.choice(PIECES), dice.randbytes(1), b"%d" % dice.randrange(10), b""]
        )
        if piece.endswith(b","):
            at = value.find(b",", at) + 1 or 1
        value[at : at + dice.choice([0, 0, len(piece), 1, 9])] = piece
    return bytes(value)


def alone(value):
    """What a message means by itself. Python's own parser must agree that it is one document."""
    try:
        message = DECODER.decode(value.decode())
    except (msgspec.DecodeError, UnicodeDecodeError):
        return None
    assert json.loads(value)["meter_id"] == message.meter_id
    return message


def test_mutated_messages_are_used_or_refused_each_on_its_own():
    dice, topics = random.Random(0), Topics("meter")
    stream = IntervalStream(Settings(timezone="Europe/London"))
    step, used = Step(stream, topics, 0, {topics.interval: 1}), 0
    for _ in range(int(os.environ.get("METERWATCH_FUZZ", 20_000)) // 500):
        values, pending = [mutant(dice) for _ in range(500)], Pending()
        expected = [alone(value) for value in values]
        messages, refusals = decode(records(values), DECODER)
        assert messages == [message for message in expected if message]
        assert list(refusals) == [at for at, message in enumerate(expected) if not message]

        step.run(stream.new_state(), records(values), 0, 0, pending)
        rejected = [output for output in pending.outputs if output.topic == topics.rejected]
        offsets = [int(dict(output.headers)["source_offset"]) for output in rejected]
        assert offsets == sorted({*offsets, *refusals})
        assert [output.value for output in rejected] == [values[at] for at in offsets]
        assert pending.tally.readings.total() >= len(values)
        used += len(values) - len(offsets)
    assert used > 1000


@pytest.mark.parametrize("serial", range(len(MALFORMED)))
def test_a_malformed_message_is_refused_and_its_neighbours_are_used(serial):
    (reason, value), pending, topics = malformed(serial, "A1"), Pending(), Topics("meter")
    stream = IntervalStream(Settings())
    step = Step(stream, topics, 0, {topics.interval: 1})
    step.run(stream.new_state(), records([GOOD, value, GOOD]), 0, 0, pending)
    assert +pending.tally.readings == {"accepted": 1, "rejected": 1, "duplicate": 1}
    assert [(dict(o.headers)["reason"].decode(), o.value) for o in pending.outputs] == [
        (reason, value)
    ]


def test_one_document_in_two_messages_is_two_bad_messages():
    messages, refusals = decode(records([GOOD[:17], GOOD[17:], GOOD + GOOD]), DECODER)
    assert (messages, list(refusals)) == ([], [0, 1, 2])


def test_each_limit_holds_to_the_byte():
    def listing(count):
        return GOOD.replace(b"0.21", b"[%s]" % b",".join([b"1"] * count))

    values = [
        *(GOOD.ljust(MAX_MESSAGE_BYTES), GOOD.ljust(MAX_MESSAGE_BYTES + 1)),
        *(listing(MAX_LIST_LENGTH), listing(MAX_LIST_LENGTH + 1), listing(0)),
        *(GOOD.replace(b"A1", b"x" * 128), GOOD.replace(b"A1", b"x" * 129), None, b""),
    ]
    _, refusals = decode(records(values), DECODER)
    assert {at: refusal.reason for at, refusal in refusals.items()} == {
        **{1: "too_large", 3: "bad_field", 4: "bad_field"},
        **{6: "bad_field", 7: "tombstone", 8: "not_json"},
    }
