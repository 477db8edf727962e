"""The interval stream: messages to columns, through the engine, and outcomes back to messages."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import numpy as np
from msgspec import UNSET
from numpy.typing import NDArray

from detectors.calendar import Calendar
from meterwatch.messages import EVENTS, Alert, IntervalReading
from meterwatch.readings import Outcome, Readings
from meterwatch.settings.detection import DetectionSettings
from meterwatch.times import MINUTE_US
from streams.columns import flatten, microseconds
from streams.engine import Engine, Fleet, survey
from streams.engine.state import FORMAT
from streams.refusals import refusals_of
from streams.stream import Batch, Census, Processed, Refusal


def to_readings(
    messages: Sequence[IntervalReading], meter_ids: Sequence[str], calendar: Calendar
) -> tuple[Readings, dict[int, Refusal]]:
    """One row for each reading or event, whose `meter` is the index of its message.

    A message whose fields disagree gives no row, and a refusal by its index instead.
    """
    values: list[Any] = [message.kwh for message in messages]
    events, estimated = np.zeros(len(values), np.uint8), np.zeros(len(values), np.bool_)
    refusals: dict[int, Refusal] = {}
    exports = None
    # One pass rules out the fields that most batches lack.
    if [
        m for m in messages if m.event or m.estimated or m.export_kwh is not None or m.kwh is UNSET
    ]:
        estimated[:] = [message.estimated for message in messages]
        _take_events(messages, values, events, refusals)
        exports = _exports(messages, values, refusals)

    kwh, lengths = flatten(values)
    export_kwh = flatten(exports)[0] if exports else np.full(len(kwh), np.nan)
    meter = np.arange(len(messages), dtype=np.int32)
    start = microseconds([message.start for message in messages])
    minutes = np.fromiter([message.minutes for message in messages], np.int16, len(messages))
    columns: list[NDArray[Any]] = [meter, start, minutes, estimated, events]
    if lengths is not None:
        columns = [np.repeat(column, lengths) for column in columns]
        place = np.arange(len(kwh)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        columns[1] = _list_starts(columns[1], columns[2], place, calendar)
    columns[3:3] = [kwh, export_kwh]
    if refusals:
        usable = ~np.isin(columns[0], list(refusals))
        columns = [column[usable] for column in columns]
    return Readings(meter_ids, *columns), refusals


def _take_events(
    messages: Sequence[IntervalReading],
    values: list[Any],
    events: NDArray[np.uint8],
    refusals: dict[int, Refusal],
) -> None:
    for at in [at for at, m in enumerate(messages) if m.event or m.kwh is UNSET]:
        if (event := messages[at].event) and values[at] in (None, UNSET):
            events[at] = 1 + EVENTS.index(event)
        else:
            refusals[at] = Refusal("bad_field", "expected either kwh or event")
        values[at] = None


def _exports(
    messages: Sequence[IntervalReading], values: list[Any], refusals: dict[int, Refusal]
) -> list[Any] | None:
    """Each message's export in the shape of its value, or None if no message reports any."""
    exports: list[Any] = [message.export_kwh for message in messages]
    if exports.count(None) == len(exports):
        return None
    for at, (value, export) in enumerate(zip(values, exports, strict=True)):
        size = len(value) if type(value) is list else 1
        if export is not None and size != (len(export) if type(export) is list else 1):
            refusals.setdefault(at, Refusal("bad_field", "export_kwh and kwh differ in length"))
            export = None
        if export is None and size > 1:
            export = [None] * size
        exports[at] = export
    return exports


def _list_starts(
    first: NDArray[np.int64],
    minutes: NDArray[np.int16],
    place: NDArray[np.int64],
    calendar: Calendar,
) -> NDArray[np.int64]:
    """The start of each reading, from that of its list and its place there."""
    start = first + place * minutes * MINUTE_US
    if (daily := minutes == 1440).any():
        start[daily] = calendar.day_starts(first[daily], place[daily])
    return start


def interval_layout(settings: DetectionSettings) -> dict[str, str]:
    return {"format": str(FORMAT), "time zone": settings.timezone}


class IntervalStream:
    name = "interval"
    message_type = IntervalReading

    def __init__(self, settings: DetectionSettings) -> None:
        self.engine = Engine(settings)
        self.model_versions = self.engine.model_versions
        self.layout = interval_layout(settings)

    def new_state(self) -> Fleet:
        return Fleet()

    def process(self, state: Fleet, batch: Batch[IntervalReading], now_s: int) -> Processed:
        readings, refused = to_readings(batch.messages, batch.meter_ids, self.engine.calendar)
        received_us = batch.received_us[readings.meter]
        result = self.engine.process(state, readings, received_us, now_s, batch.rows)
        processed = Processed(
            refusals=list(refused.items()),
            alerts=list(
                zip(readings.meter[result.alert_rows].tolist(), result.alerts, strict=True)
            ),
            theft_scores=result.theft_scores,
            inference_seconds=result.inference_seconds,
        )
        processed.counts["rejected"] = len(refused)
        counts = np.bincount(result.outcomes).tolist()
        for outcome, count in enumerate(counts):
            processed.counts[Outcome(outcome).counted_as] += count
        if len(counts) > Outcome.LATE:
            processed.refusals += refusals_of(readings.meter, result.outcomes)
        return processed

    def expire(self, state: Fleet, heard_before_s: int) -> list[Alert]:
        return self.engine.expire(state, heard_before_s)

    def census(self, state: Fleet) -> Census:
        found = survey(state)
        return Census(
            {str(kind): count for kind, count in found.open_episodes.items()},
            {"suspected_theft": found.kwh_at_stake},
            dict(found.top_suspects),
            found.silent_meters,
        )

    def warm_up(self) -> None:
        messages = [IntervalReading("meter", datetime(2024, 1, 1, tzinfo=UTC), [0.5, 0.25] * 96)]
        batch = Batch(messages, ["meter"], np.array([-1], np.int32), np.array([2**60]))
        self.process(self.new_state(), batch, 0)
