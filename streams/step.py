"""One step of a partition: records in, state changed, outputs out. It does no I/O."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from meterwatch.messages import Alert
from meterwatch.topics import Topics
from streams.decoding import decode
from streams.kafka.records import OFFSET, TIMESTAMP, Records
from streams.outputs import Output, alert_output, rejected_output
from streams.routing import home_partitions
from streams.stream import Batch, Processed, State, Stream

# Far beyond the last year that a reading may have, and small enough to count in microseconds.
_LAST_MS = 2**50


@dataclass(slots=True)
class Tally:
    """What is counted once a checkpoint has made it final."""

    readings: Counter[str] = field(default_factory=Counter)  # by outcome
    reasons: Counter[str] = field(default_factory=Counter)  # rejected messages
    appliance_kwh: Counter[str] = field(default_factory=Counter)
    forwarded: int = 0


@dataclass(slots=True)
class Pending:
    """What the steps of a partition have left to publish and to count."""

    outputs: list[Output] = field(default_factory=list)
    alerts: list[Alert] = field(default_factory=list)  # those among the outputs
    tally: Tally = field(default_factory=Tally)


class Step:
    def __init__(
        self, stream: Stream[Any, Any], topics: Topics, partition: int, counts: Mapping[str, int]
    ) -> None:
        """`counts` has the number of partitions of each topic."""
        self.stream, self.topics, self.partition = stream, topics, partition
        self.topic: str = getattr(topics, stream.name)
        self._partitions = counts[self.topic]
        self._decoder = msgspec.json.Decoder(stream.message_type)

    def run(
        self, state: State, records: Records, now_s: int, emitted: int, pending: Pending
    ) -> Processed:
        """Add to `pending`, but no output of a message before the offset `emitted`."""
        offsets, stamps = records.fields[OFFSET], records.fields[TIMESTAMP]
        messages, refusals = decode(records, self._decoder)
        pending.tally.readings["rejected"] += len(refusals)
        # The index in `records` of each message that is still in play.
        kept = np.delete(np.arange(len(offsets)), list(refusals))
        ids = [message.meter_id for message in messages]
        rows = state.find(ids)

        if strays := self._strays(ids, rows):
            home = np.ones(len(kept), np.bool_)
            home[list(strays)] = False
            pending.outputs += self._forwards(records, kept[~home], strays.values(), emitted)
            pending.tally.forwarded += len(strays)
            flags, kept, rows = home.tolist(), kept[home], rows[home]
            messages, ids = list(compress(messages, flags)), list(compress(ids, flags))

        processed = Processed()
        if messages:
            received_ms = np.minimum(stamps[kept], _LAST_MS)
            received_ms[received_ms <= 0] = now_s * 1000  # the producer set no timestamp
            batch = Batch(messages, ids, rows, received_ms * 1000)
            processed = self.stream.process(state, batch, now_s)

        refusals.update((int(kept[at]), refusal) for at, refusal in processed.refusals)
        for index, refusal in sorted(refusals.items()):
            pending.tally.reasons[refusal.reason] += 1
            if (offset := int(offsets[index])) >= emitted:
                source = (self.topic, self.partition, offset)
                pending.outputs.append(
                    rejected_output(self.topics, records.original(index), refusal, source)
                )
        alerts = [alert for at, alert in processed.alerts if offsets[kept[at]] >= emitted]
        pending.alerts += alerts
        pending.outputs += [alert_output(self.topics, alert) for alert in alerts]
        pending.outputs += [
            Output(self.topics.appliances, use.meter_id.encode(), msgspec.json.encode(use))
            for at, use in processed.appliances
            if offsets[kept[at]] >= emitted
        ]
        pending.tally.readings.update(processed.counts)
        pending.tally.appliance_kwh.update(processed.appliance_kwh)
        return processed

    def _forwards(
        self, records: Records, indices: NDArray[np.int64], keys: Iterable[bytes], emitted: int
    ) -> list[Output]:
        """Each keeps its timestamp, by which its home will judge whether it is from the future."""
        offsets, stamps = records.fields[[OFFSET, TIMESTAMP]][:, indices].tolist()
        return [
            Output(self.topic, key, records.values[index], (), stamp if stamp > 0 else None)
            for key, index, offset, stamp in zip(
                keys, indices.tolist(), offsets, stamps, strict=True
            )
            if offset >= emitted
        ]

    def _strays(self, ids: list[str], rows: NDArray[np.int32]) -> dict[int, bytes]:
        """The right key of each message whose home is another partition. A known meter is home."""
        unknown = np.flatnonzero(rows < 0).tolist()
        if not unknown:
            return {}
        keys = [ids[at].encode() for at in unknown]
        elsewhere = home_partitions(keys, self._partitions) != self.partition
        return dict(compress(zip(unknown, keys, strict=True), elsewhere.tolist()))
