"""Record batches as a broker would return them, built by aiokafka."""

import struct

from aiokafka.record.default_records import DefaultRecordBatchBuilder
from crc32c import crc32c

from streams.kafka.records import Fetched

NOW_MS = 1_750_000_000_000


def batch(base, messages, codec=0, producer=-1, flags=0, steps=None, last_step=None):
    """messages: values or (key, value, timestamp_ms). steps: their offsets after `base`."""
    builder = DefaultRecordBatchBuilder(2, codec, producer >= 0, producer, 0, 0, 2**30)
    for step, message in zip(steps or range(len(messages)), messages, strict=True):
        key, value, stamp = message if isinstance(message, tuple) else (b"k", message, NOW_MS)
        builder.append(step, stamp, key, value, [("trace", b"\x00\x01")])
    built = bytearray(builder.build())
    struct.pack_into(">q", built, 0, base)
    built[22] |= flags
    if last_step is not None:
        struct.pack_into(">i", built, 23, last_step)
    struct.pack_into(">I", built, 17, crc32c(built[21:]))
    return bytes(built)


def marker(base, producer, commit):
    key = struct.pack(">hh", 0, commit)
    return batch(base, [(key, bytes(6), NOW_MS)], producer=producer, flags=32)


def records(messages, base=0):
    fetched = Fetched(batch(base, messages), base)
    [only] = fetched.slices()
    return only
