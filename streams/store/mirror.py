"""One partition's state in Redis: a hash with its offset, and pages that mirror its tables.

The hash holds a random token that every write replaces, and a write needs the token that its
writer last set. So it fails after a takeover, and also after Redis has lost a later write.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from secrets import token_hex
from typing import Any

import numpy as np

from meterwatch.errors import SettingsError
from streams.store.connection import one_line_errors
from streams.stream import State
from streams.table import Patches, Table

FORMAT = "1"
# Redis takes at most 512 MB in an argument and 1 GB in a command.
MAX_CHECKPOINT_BYTES = 2**28
PAGES_A_CALL = 32

_CHECKPOINT = files(__package__).joinpath("checkpoint.lua").read_text()
_CLEAR = """
local fields = redis.call('HGETALL', KEYS[1])
redis.call('HSET', KEYS[1], 'token', ARGV[1], 'offset', '')
for at = 1, #fields, 2 do
  local name = string.match(fields[at], '^pages:(.*)')
  if name then
    for page = 0, fields[at + 1] - 1 do redis.call('DEL', KEYS[1] .. ':' .. name .. ':' .. page) end
    redis.call('HDEL', KEYS[1], fields[at])
  end
end
"""


class Superseded(Exception):
    """Redis no longer holds what this reader or writer last saw there."""


class Incomplete(Exception):
    """Some pages are gone, as when Redis evicts keys."""


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """Writing it twice does no harm."""

    token: str
    offset: int | None
    tables: list[Any]  # the script's arguments
    size: int  # of the patches, in bytes


def page_rows(record_bytes: int) -> int:
    """The records in a page: as many as best fill one of the sizes that Redis allocates."""
    room = [size * 2**15 - 16 for size in range(4, 9)]
    return max(1, min(room, key=lambda size: size % record_bytes / size) // record_bytes)


class Mirror:
    """Its methods block, and raise RedisAway while Redis is away."""

    def __init__(
        self, client: Any, prefix: str, stream: str, partition: int, layout: Mapping[str, str]
    ) -> None:
        """`layout` names the facts that the stored state must share with this process."""
        self._client, self._prefix, self._stream = client, prefix, stream
        self.key = f"{prefix}:{stream}:{partition}"
        self._layout = {"store format": FORMAT, **layout}
        self._apply = client.register_script(_CHECKPOINT)
        self._token = ""
        self._offset: int | None = None

    def stored_layout(self) -> dict[str, str]:
        """The stored state's layout, empty if there is none. Refuses one that differs from ours."""
        with one_line_errors(self._client):
            stored: dict[str, str] = json.loads(self._client.hget(self.key, "layout") or "{}")
        for fact, ours in self._layout.items() if stored else ():
            if stored.get(fact) != ours:
                raise SettingsError(
                    f"the {self._stream} state in Redis has {fact} {stored.get(fact)}, "
                    f"not {ours}; {self._remedy(fact, stored.get(fact))}"
                )
        return stored

    def claim(self, state: State) -> int | None:
        """Fence earlier owners, then `read`."""
        with one_line_errors(self._client):
            self.stored_layout()
            self._client.hset(self.key, "token", token := token_hex(16))
            offset = self.read(state)
            if self._token != token:
                raise Superseded
        if offset is None:
            self.clear()
        return offset

    def read(self, state: State) -> int | None:
        """Load the checkpoint into an empty state. Return its offset, or None if there is none."""
        with one_line_errors(self._client):
            head = self._client.hgetall(self.key)
            self._token = head.get(b"token", b"").decode()
            self._offset = int(head[b"offset"]) if head.get(b"offset") else None
            for name, table in state.tables.items() if self._offset is not None else ():
                self._read_table(name, table, int(head.get(f"pages:{name}".encode(), 0)))
        state.loaded()
        return self._offset

    def clear(self) -> None:
        """Fence any other owner, and remove the stored state."""
        with one_line_errors(self._client):
            self._client.eval(_CLEAR, 1, self.key, token := token_hex(16))
        self._token, self._offset = token, None

    def prepare(self, state: State, offset: int) -> Checkpoint:
        """Take what has changed. It must be written before the next one is prepared."""
        changes = {name: (table, table.take_patches()) for name, table in state.tables.items()}
        return self._checkpoint(changes, offset)

    def write(self, checkpoint: Checkpoint) -> None:
        offset = "" if checkpoint.offset is None else checkpoint.offset
        head = [self._token, checkpoint.token, offset, json.dumps(self._layout)]
        with one_line_errors(self._client):
            if not self._apply([self.key], head + checkpoint.tables):
                raise Superseded
        self._token, self._offset = checkpoint.token, checkpoint.offset

    def replace(self, state: State, offset: int) -> None:
        """Store the whole state in place of whatever is there, a few pages at a time."""
        self.clear()
        for name, table in state.tables.items():
            step = PAGES_A_CALL * page_rows(table.records.itemsize)
            for first in range(0, len(table.records), step):
                patches = table.whole_records(first, first + step)
                self.write(self._checkpoint({name: (table, patches)}, None))
            table.changed[:] = 0
        self.write(self.prepare(state, offset))

    def _checkpoint(
        self, changes: Mapping[str, tuple[Table, Patches]], offset: int | None
    ) -> Checkpoint:
        arguments: list[Any] = []
        for name, (table, patches) in changes.items():
            size = table.records.itemsize
            rows = page_rows(size)
            page, row = np.divmod(patches.row, rows)
            index = np.stack([page, row * size + patches.offset, patches.length], axis=1)
            pages = -(-len(table.records) // rows)
            arguments += [
                name,
                rows * size,
                pages,
                index.astype("<u4").tobytes(),
                patches.data.data,
            ]
        size = sum(len(patches.data) for _, patches in changes.values())
        unchanged = not size and offset == self._offset
        return Checkpoint(self._token if unchanged else token_hex(16), offset, arguments, size)

    def _read_table(self, name: str, table: Table, pages: int) -> None:
        size = table.records.itemsize
        rows = page_rows(size)
        # The last page first, so that the table grows once.
        for end in range(pages, 0, -PAGES_A_CALL):
            numbers = range(end - 1, max(end - PAGES_A_CALL, 0) - 1, -1)
            calls = self._client.pipeline(transaction=False)
            calls.mget([f"{self.key}:{name}:{page}" for page in numbers])
            stored, token = calls.hget(self.key, "token").execute()
            if token != self._token.encode():
                raise Superseded
            for page, data in zip(numbers, stored, strict=True):
                if data is None or len(data) != rows * size:
                    raise Incomplete
                table.load(page * rows, data)

    def _remedy(self, fact: str, stored: str | None) -> str:
        rebuild = (
            f"stop the workers and delete the Redis keys {self._prefix}:{self._stream}:* "
            "so that the state is rebuilt from Kafka"
        )
        if fact == "time zone":
            return f"pass --timezone {stored}, or {rebuild}"
        if fact == "power lag":
            return f"set power_lag_minutes to {stored}, or {rebuild}"
        if fact == "partition count":
            return "meters have changed partition, so feed their history again under a new --prefix"
        if fact == "topic id":
            return f"the topic was created again, so {rebuild}"
        return f"run the release of meterwatch that wrote it, or {rebuild}"
