"""Decodes each JSON message on its own, so that a bad one cannot touch its neighbours."""

from typing import TypeVar

import msgspec

from meterwatch.limits import MAX_MESSAGE_BYTES
from streams.kafka.records import VALUE_SIZE, Records
from streams.stream import Refusal

Message = TypeVar("Message")


def decode(
    records: Records, decoder: msgspec.json.Decoder[Message]
) -> tuple[list[Message], dict[int, Refusal]]:
    """The usable messages in order, and the refusal of each other one by its index."""
    messages: list[Message] = []
    refusals: dict[int, Refusal] = {}
    # msgspec does not check the text of the fields that it skips.
    values = records.values if records.all_ascii else map(bytes.decode, records.values)
    decoded = map(decoder.decode, values)
    while True:
        try:
            # After an error, `extend` keeps what it has and `map` goes on with the next value.
            messages.extend(decoded)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            index = len(messages) + len(refusals)
            refusals[index] = _refusal(error, int(records.fields[VALUE_SIZE, index]))
        else:
            return messages, refusals


def _refusal(error: Exception, size: int) -> Refusal:
    if size < 0:
        return Refusal("tombstone", "the message has no value")
    if size > MAX_MESSAGE_BYTES:
        return Refusal("too_large", f"{size:,} bytes; the limit is {MAX_MESSAGE_BYTES:,}")
    if isinstance(error, msgspec.ValidationError):
        return Refusal("bad_field", str(error))
    return Refusal("not_json", str(error))
