"""The power stream: messages to columns, through the engine, and its results back to messages."""

from datetime import UTC, datetime

import numpy as np
from msgspec import UNSET

from detectors.nilm.grid import SLOT_SECONDS, kwh
from detectors.nilm.model import Disaggregator
from meterwatch.messages import Alert
from meterwatch.power_messages import APPLIANCES, PowerReading
from meterwatch.readings import Outcome
from meterwatch.settings import Settings
from streams.columns import flatten, microseconds
from streams.engine.survey import SILENT_SECONDS
from streams.power.engine import PowerEngine, PowerReadings
from streams.power.homes import FORMAT, Homes
from streams.power.summaries import WATT_SLOTS
from streams.power.wording import DETECTOR
from streams.refusals import refusals_of
from streams.roster import NO_ROW
from streams.stream import Batch, Census, Processed, Refusal

_LATE = "its appliance window has already been published"


def power_layout(settings: Settings) -> dict[str, str]:
    return {"format": str(FORMAT), "power lag": f"{settings.power_lag_minutes} minutes"}


def _columns(batch: Batch[PowerReading]) -> PowerReadings:
    """One row for each reading, whose `meter` is the index of its message."""
    messages = batch.messages
    watts, lengths = flatten([message.watts for message in messages])
    meter = np.arange(len(messages), dtype=np.int32)
    start = microseconds([message.start for message in messages])
    seconds = np.frombuffer(bytes([message.seconds for message in messages]), np.uint8)
    if lengths is not None:
        meter, start, seconds = (
            meter.repeat(lengths),
            start.repeat(lengths),
            seconds.repeat(lengths),
        )
        place = np.arange(len(watts)) - np.repeat(np.cumsum(lengths) - lengths, lengths)
        start += place * seconds * 1_000_000
    return PowerReadings(batch.meter_ids, meter, start, seconds, watts)


class PowerStream:
    name = "power"
    message_type = PowerReading

    def __init__(self, settings: Settings, model: Disaggregator | None = None) -> None:
        self.engine = PowerEngine(settings, model)
        self.model_versions = {DETECTOR: self.engine.model.version}
        self.layout = power_layout(settings)

    def new_state(self) -> Homes:
        return Homes(self.engine.hop)

    def process(self, state: Homes, batch: Batch[PowerReading], now_s: int) -> Processed:
        processed, messages = Processed(), batch.messages
        others = [at for at, m in enumerate(messages) if m.event or m.watts is UNSET]
        # A forget changes the homes' rows, so the readings between two go through separately.
        for first, end in zip([-1, *others], [*others, len(messages)], strict=True):
            if end > first + 1:
                own = slice(first + 1, end)
                meter_ids = batch.meter_ids[own]
                rows = state.find(meter_ids) if others else batch.rows
                part = Batch(messages[own], meter_ids, rows, batch.received_us[own])
                self._take(state, part, now_s, first + 1, processed)
            if end == len(messages):
                break
            if messages[end].event and messages[end].watts in (None, UNSET):
                row = state.find([batch.meter_ids[end]]).astype(np.int64)
                closed = self.engine.remove(state, row[row != NO_ROW], "reset")
                processed.alerts += [(end, alert) for alert in closed]
                processed.counts["event"] += 1
            else:
                refusal = Refusal("bad_field", "expected either watts or event")
                processed.refusals.append((end, refusal))
                processed.counts["rejected"] += 1
        return processed

    def _take(
        self, state: Homes, batch: Batch[PowerReading], now_s: int, first: int, processed: Processed
    ) -> None:
        readings = _columns(batch)
        received_us, message_of = batch.received_us[readings.meter], readings.meter + first
        result = self.engine.process(state, readings, received_us, now_s, batch.rows)
        processed.inference_seconds += result.inference_seconds
        processed.alerts += [(int(message_of[row]), alert) for row, alert in result.alerts]
        for hops in result.hops:
            windows = self.engine.windows(hops)
            processed.appliances += zip(message_of[hops.causes].tolist(), windows, strict=True)
            for name, energy in zip(APPLIANCES, hops.totals[..., WATT_SLOTS].sum(0), strict=False):
                processed.appliance_kwh[name] = processed.appliance_kwh.get(name, 0) + kwh(energy)
        counts = np.bincount(result.outcomes).tolist()
        for outcome, count in enumerate(counts):
            processed.counts[Outcome(outcome).counted_as] += count
        if len(counts) > Outcome.LATE:
            processed.refusals += [
                (at, refusal._replace(detail=_LATE) if refusal.reason == "late" else refusal)
                for at, refusal in refusals_of(message_of, result.outcomes)
            ]

    def expire(self, state: Homes, heard_before_s: int) -> list[Alert]:
        rows = state.table.used()
        silent = rows[state.table.records["heard_s"][rows] < heard_before_s]
        return self.engine.remove(state, silent, "expired")

    def census(self, state: Homes) -> Census:
        records = state.table.records
        clocks = records["hop"][records["hop"] > 0] * self.engine.hop * SLOT_SECONDS
        present = np.quantile(clocks, 0.9) if len(clocks) else 0
        return Census(
            {"appliance_fault": int(np.count_nonzero(records["watch"]["opened"]))},
            silent_meters=int((clocks <= present - SILENT_SECONDS).sum()),
        )

    def warm_up(self) -> None:
        messages = [PowerReading("meter", datetime(2024, 1, 1, tzinfo=UTC), [100.0] * 1300)]
        batch = Batch(messages, ["meter"], np.array([NO_ROW], np.int32), np.array([2**60]))
        self.process(self.new_state(), batch, 0)
