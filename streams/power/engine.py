"""Power readings in, and appliance windows and alerts out. It does no I/O and keeps no state."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from detectors.nilm.fridge import EXPIRED, RECOVERED, WATCH
from detectors.nilm.grid import SLOT_SECONDS, Watts, nearest_second
from detectors.nilm.model import Disaggregator, hop_slots
from detectors.runtime import model_folder
from meterwatch.limits import FIRST_YEAR, LAST_YEAR, MAX_AHEAD_SECONDS, is_valid_id
from meterwatch.messages import Alert, Reason
from meterwatch.power_messages import ApplianceWindow
from meterwatch.readings import Outcome
from meterwatch.settings import Settings
from streams.power.homes import Homes
from streams.power.rings import CAUSE, MOST_CLOSED, Closed, close_all, take_readings
from streams.power.summaries import summarise
from streams.power.wording import appliance_window, fridge_alert
from streams.roster import NO_ROW

_FIRST_S, _END_S = (
    datetime(year, 1, 1, tzinfo=UTC).timestamp() for year in (FIRST_YEAR, LAST_YEAR + 1)
)
_REASONS: dict[int, Reason] = {RECOVERED: "recovered", EXPIRED: "expired"}


class PowerReadings(NamedTuple):
    """Columns of equal length. `meter` indexes `meter_ids`, and NaN watts are missing."""

    meter_ids: Sequence[str]
    meter: NDArray[np.integer]
    start_us: NDArray[np.int64]
    seconds: NDArray[np.integer]
    watts: NDArray[np.floating]


class Hops(NamedTuple):
    """Closed hops, in the order in which they closed."""

    meter_ids: list[str]
    first_slots: NDArray[np.int64]
    causes: NDArray[np.int64]  # the reading that closed each
    mains: Watts  # hops x slots
    watts: Watts  # hops x appliances x slots
    totals: NDArray[np.float64]  # as from `summarise`


@dataclass(slots=True)
class PowerResult:
    outcomes: NDArray[np.uint8]
    hops: list[Hops] = field(default_factory=list)
    alerts: list[tuple[int, Alert]] = field(default_factory=list)  # with the reading that led to it
    inference_seconds: float = 0.0


class PowerEngine:
    def __init__(self, settings: Settings, model: Disaggregator | None = None) -> None:
        self.model = model or Disaggregator.load(model_folder("nilm", settings.models))
        self.hop = hop_slots(settings.power_lag_minutes)
        self._max_watts = settings.max_kw * 1000
        self._closed = Closed.empty()
        self._opens_from_s = 0
        if "appliance_fault" in settings.disable:
            self._opens_from_s = 2**62
        elif day := settings.alerts_from:
            midnight = datetime(day.year, day.month, day.day, tzinfo=ZoneInfo(settings.timezone))
            self._opens_from_s = int(midnight.timestamp())

    def process(
        self,
        homes: Homes,
        readings: PowerReadings,
        received_us: NDArray[np.int64] | int,
        now_s: int,
        rows: NDArray[np.int32] | None = None,
    ) -> PowerResult:
        """`rows` is `homes.find(readings.meter_ids)`. `now_s` is kept for expiry alone."""
        seconds = nearest_second(readings.start_us)
        result = PowerResult(self._check(readings, seconds, received_us))
        rows = _admit(homes, readings, result.outcomes, rows)
        watts = np.where(result.outcomes, 0, readings.watts).astype(np.float32)
        taken = 0
        while taken < len(rows):
            table = homes.table
            columns = rows, seconds, watts, result.outcomes
            taken = take_readings(
                table.records, table.changed, *columns, taken, now_s, self._closed
            )
            if count := self._closed.filled[0]:
                causes = self._closed.places[:count, CAUSE]
                self._disaggregate(homes, seconds[causes] + readings.seconds[causes], result)
        return result

    def finish(self, homes: Homes, rows: Sequence[int]) -> list[Hops]:
        """The open hops of homes whose readings have ended. These raise no alerts."""
        result = PowerResult(np.zeros(0, np.uint8))
        for at, row in enumerate(rows, 1):
            close_all(homes.table.records, homes.table.changed, row, self._closed)
            count = int(self._closed.filled[0])
            if count and (at == len(rows) or count + MOST_CLOSED > len(self._closed.mains)):
                self._disaggregate(homes, np.zeros(count, np.int64), result)
        return result.hops

    def windows(self, hops: Hops) -> list[ApplianceWindow]:
        figures = zip(hops.meter_ids, hops.first_slots.tolist(), hops.totals, strict=True)
        return [appliance_window(*each, self.hop, self.model.version) for each in figures]

    def remove(self, homes: Homes, rows: NDArray[np.int64], reason: Reason) -> list[Alert]:
        """Erase homes, and close their episodes as of their newest closed hop."""
        records, alerts = homes.table.records, []
        for row in rows[records["watch"]["opened"][rows] > 0].tolist():
            newest_s = int(records["hop"][row] + 1) * self.hop * SLOT_SECONDS
            alerts.append(self._alert(homes, row, records["watch"][row], EXPIRED, reason, newest_s))
        homes.remove(rows)
        return alerts

    def _check(
        self,
        readings: PowerReadings,
        seconds: NDArray[np.int64],
        received_us: NDArray[np.int64] | int,
    ) -> NDArray[np.uint8]:
        outcomes = np.zeros(len(seconds), np.uint8)
        # Where several hold, the last one names the cause.
        outcomes[np.isnan(readings.watts)] = Outcome.MISSING
        outcomes[readings.watts < 0] = Outcome.NEGATIVE
        outcomes[readings.watts > self._max_watts] = Outcome.IMPLAUSIBLE
        outcomes[seconds > received_us // 1_000_000 + MAX_AHEAD_SECONDS] = Outcome.FUTURE
        outcomes[(seconds < _FIRST_S) | (seconds >= _END_S)] = Outcome.OUT_OF_RANGE
        outcomes[(readings.seconds < 1) | (readings.seconds > 10)] = Outcome.BAD_INTERVAL
        return outcomes

    def _disaggregate(self, homes: Homes, detected_s: NDArray[Any], result: PowerResult) -> None:
        count, self._closed.filled[0] = len(detected_s), 0
        mains, places = self._closed.mains[:count], self._closed.places[:count]
        began = time.perf_counter()
        watts = self.model.windows(mains, self.hop)
        result.inference_seconds += time.perf_counter() - began
        watches = np.zeros(count, WATCH)
        totals, steps = summarise(
            homes.table.records, places, mains, watts, self._opens_from_s, watches
        )
        rows, hops, causes = places.T.copy()
        meter_ids = homes.ids(rows)
        own = mains[:, -2 * self.hop : -self.hop].copy()
        result.hops.append(Hops(meter_ids, hops * self.hop, causes, own, watts, totals))
        for at in np.flatnonzero(steps).tolist():
            step, when = int(steps[at]), int(detected_s[at])
            alert = self._alert(homes, rows[at], watches[at], step, _REASONS.get(step), when)
            result.alerts.append((int(causes[at]), alert))

    def _alert(
        self, homes: Homes, row: int, watch: Any, step: int, reason: Reason | None, detected_s: int
    ) -> Alert:
        (meter_id,) = homes.ids(np.array([row]))
        return fridge_alert(meter_id, watch, step, reason, detected_s, self.model.version)


def _admit(
    homes: Homes,
    readings: PowerReadings,
    outcomes: NDArray[np.uint8],
    rows: NDArray[np.int32] | None,
) -> NDArray[np.int32]:
    """Each reading's row. A new home gets one with its first usable reading."""
    meter_ids = readings.meter_ids
    rows = homes.find(meter_ids) if rows is None else rows
    homeless = (rows[readings.meter] == NO_ROW) & (outcomes == Outcome.ACCEPTED)
    if homeless.any():
        meters, firsts = np.unique(readings.meter[homeless], return_index=True)
        meters = meters[np.argsort(firsts)]
        names = [meter_ids[meter] for meter in meters.tolist()]
        homes.add([name for name in names if is_valid_id(name)])
        rows = rows.copy()
        rows[meters] = homes.find(names)
        causes = np.zeros(len(meter_ids), np.uint8)
        for meter in meters[rows[meters] == NO_ROW].tolist():
            valid = is_valid_id(meter_ids[meter])
            causes[meter] = Outcome.TOO_MANY_METERS if valid else Outcome.BAD_METER_ID
        outcomes[homeless] = causes[readings.meter[homeless]]
    return rows.take(readings.meter)
