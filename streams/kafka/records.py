"""Reads Kafka's record batches (format 2), making no object for a record except its value."""

import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from aiokafka.codec import gzip_decode, lz4_decode, snappy_decode, zstd_decode
from crc32c import crc32c
from numpy.typing import NDArray

from meterwatch.compiled import kernel
from meterwatch.errors import ServiceError
from meterwatch.limits import MAX_MESSAGE_BYTES

# How much is decompressed and decoded at a time, which bounds a worker's memory.
SLICE_BYTES = 2**20

_HEADER = struct.Struct(">qi4xbIhiqqq6xi")
_LENGTH_ENDS, _CRC_ENDS = 12, 21
_CODEC, _LOG_APPEND_TIME, _TRANSACTIONAL, _CONTROL = 7, 8, 16, 32
_DECOMPRESS: tuple[Callable[[memoryview], bytes | memoryview], ...] = (
    *(memoryview, gzip_decode, snappy_decode, lz4_decode, zstd_decode),
)
OFFSET, TIMESTAMP, KEY_AT, KEY_SIZE, VALUE_AT, VALUE_SIZE = range(6)


class _Batch(NamedTuple):
    base_offset: int
    base_ms: int
    own_times: bool  # False where the broker stamped the whole batch with base_ms
    size: int  # in records
    end: int  # the offset after it, even if compaction removed its last records
    codec: int
    body: memoryview


@dataclass(frozen=True, slots=True)
class Records:
    """Consecutive committed messages of one partition."""

    end: int  # the offset to read next
    # A missing or oversized value is empty here, and NUL reads as 0x01: none of them is JSON.
    values: list[bytes]
    all_ascii: bool
    fields: NDArray[np.int64]  # 6 x messages: OFFSET, TIMESTAMP (ms), KEY_AT and so on
    buffer: bytes

    def original(self, index: int) -> tuple[bytes | None, bytes | None]:
        """A message's key and value, exactly as they were sent."""
        key_at, key_size, value_at, value_size = self.fields[KEY_AT:, index].tolist()
        return (
            self.buffer[key_at : key_at + key_size] if key_size >= 0 else None,
            self.buffer[value_at : value_at + value_size] if value_size >= 0 else None,
        )


class Fetched:
    """One partition's share of a fetch: the offsets from `start` up to `end`.

    `aborted` is the broker's list of (producer id, first offset) for aborted transactions.
    """

    def __init__(self, data: bytes, start: int, aborted: Sequence[tuple[int, int]] = ()) -> None:
        self.start = self.end = start
        self._batches: list[_Batch] = []
        view, at = memoryview(data), 0
        coming, aborting = sorted(aborted, key=lambda pair: -pair[1]), set[int]()
        while at + _HEADER.size <= len(view):
            base, length, magic, crc, flags, last, first_ms, last_ms, producer, size = (
                _HEADER.unpack_from(view, at)
            )
            following = at + _LENGTH_ENDS + length
            if following > len(view):
                break  # the broker cuts the last batch short at the fetch size
            if magic != 2 or length <= 0 or crc32c(view[at + _CRC_ENDS : following]) != crc:
                raise ServiceError(f"the record batch at offset {base} is corrupt or too old")
            end = base + last + 1
            while coming and coming[-1][1] < end:
                aborting.add(coming.pop()[0])
            if flags & _CONTROL:
                aborting.discard(producer)
            elif not (flags & _TRANSACTIONAL and producer in aborting):
                own_times = not flags & _LOG_APPEND_TIME
                stamp, body = (
                    first_ms if own_times else last_ms,
                    view[at + _HEADER.size : following],
                )
                self._batches.append(
                    _Batch(base, stamp, own_times, size, end, flags & _CODEC, body)
                )
            self.end, at = max(end, start), following

    def slices(self) -> Iterator[Records]:
        """The messages, in parts of about SLICE_BYTES. The last part ends at `end`."""
        bodies: list[bytes | memoryview] = []
        first = size = 0
        for at, batch in enumerate(self._batches[:-1], 1):
            bodies.append(_DECOMPRESS[batch.codec](batch.body))
            size += len(bodies[-1])
            if size >= SLICE_BYTES:
                yield self._records(self._batches[first:at], bodies, max(batch.end, self.start))
                bodies, first, size = [], at, 0
        bodies += [_DECOMPRESS[batch.codec](batch.body) for batch in self._batches[-1:]]
        yield self._records(self._batches[first:], bodies, self.end)

    def _records(
        self, batches: list[_Batch], bodies: list[bytes | memoryview], end: int
    ) -> Records:
        buffer = b"".join(bodies)
        heads = np.array([batch[:4] for batch in batches], np.int64).reshape(-1, 4)
        fields, packed = _walk(np.frombuffer(buffer, np.uint8), heads, self.start)
        joined = packed.tobytes()
        return Records(end, joined.split(b"\0")[:-1], joined.isascii(), fields, buffer)


@kernel
def _varint(data: NDArray[np.uint8], at: int) -> tuple[int, int]:
    """A zigzag integer, and the position after it."""
    value = shift = 0
    while True:
        if at >= len(data) or at < 0 or shift > 63:
            raise ValueError("a record is cut short")
        byte = np.int64(data[at])
        value |= (byte & 127) << shift  # type: ignore[assignment]
        at, shift = at + 1, shift + 7
        if byte < 128:
            return (value >> 1 & (2**63 - 1)) ^ -(value & 1), at


@kernel
def _walk(
    data: NDArray[np.uint8], heads: NDArray[np.int64], start: int
) -> tuple[NDArray[np.int64], NDArray[np.uint8]]:
    """The fields of the records from offset `start` on, and their values, each ended by NUL.

    data: the batches' records, end to end. heads: batches x the first four fields of `_Batch`.
    """
    fields, packed = np.empty((6, heads[:, 3].sum()), np.int64), np.empty(len(data), np.uint8)
    at = count = size = 0
    for batch in range(len(heads)):
        for _ in range(heads[batch, 3]):
            length, at = _varint(data, at)
            following = at + length
            elapsed_ms, at = _varint(data, at + 1)
            step, at = _varint(data, at)
            key_size, key_at = _varint(data, at)
            value_size, value_at = _varint(data, key_at + max(key_size, 0))
            if not value_at + max(value_size, 0) < following <= len(data):
                raise ValueError("a record is cut short")
            at = following
            if heads[batch, 0] + step < start:
                continue
            fields[OFFSET, count] = heads[batch, 0] + step
            fields[TIMESTAMP, count] = heads[batch, 1] + elapsed_ms * heads[batch, 2]
            fields[KEY_AT, count], fields[KEY_SIZE, count] = key_at, key_size
            fields[VALUE_AT, count], fields[VALUE_SIZE, count] = value_at, value_size
            if 0 < value_size <= MAX_MESSAGE_BYTES:
                source, target = data[value_at:], packed[size:]
                for byte in range(value_size):
                    target[byte] = max(source[byte], np.uint8(1))
                size += value_size
            packed[size] = 0
            count, size = count + 1, size + 1
    return fields[:, :count], packed[:size]
