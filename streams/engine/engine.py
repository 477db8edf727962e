"""The one engine: readings and a fleet's state in, outcomes and alerts out. It does no I/O."""

from dataclasses import dataclass
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.calendar import END_DAY, calendar_of
from detectors.days import YEAR
from detectors.episodes import EXPIRED, LOG, MOST_STEPS, STEP
from detectors.faults import tensor as fault_tensor
from detectors.runtime import Detector
from detectors.theft import tensor as theft_tensor
from meterwatch.compiled import kernel
from meterwatch.limits import is_valid_id
from meterwatch.messages import KINDS, Alert
from meterwatch.readings import Outcome, Readings
from meterwatch.settings.detection import DetectionSettings
from meterwatch.times import day_number
from streams.engine.events import FORGET, close_all
from streams.engine.fleet import Fleet
from streams.engine.judging import RULES, judge
from streams.engine.rounds import JOB, advance, chain, prepare
from streams.engine.validation import validate
from streams.engine.wording import DETECTORS, FAULT_DETECTOR, word
from streams.roster import NO_ROW

# Enough for the networks to run at full speed, and few enough that their state stays in cache.
ROUND = 192


@dataclass(frozen=True, slots=True)
class Result:
    outcomes: NDArray[np.uint8]  # an Outcome for each row
    alerts: list[Alert]  # in the order of the rows that led to them
    alert_rows: list[int]
    inference_seconds: float
    theft_scores: NDArray[np.float32]


class Engine:
    """Holds the models and rules. Use it from one thread at a time."""

    def __init__(self, settings: DetectionSettings) -> None:
        self.calendar = calendar_of(settings.timezone)
        self.faults = Detector("faults", settings.models)
        self.theft = Detector("theft", settings.models)
        self.model_versions = {
            FAULT_DETECTOR: self.faults.version,
            DETECTORS["suspected_theft"]: self.theft.version,
            DETECTORS["meter_stuck"]: "1",
        }
        self._max_kw = settings.max_kw
        first_day = day_number(settings.alerts_from) if settings.alerts_from else 0
        rules = (
            self.faults.thresholds(settings.fault_false_alerts),
            self.theft.thresholds(settings.theft_false_alerts),
            *(self.faults.manifest.slope, self.faults.manifest.intercept),
            *(self.theft.manifest.slope, self.theft.manifest.intercept),
            self.calendar.midnight[np.clip(first_day, 0, END_DAY)],
            sum(1 << at for at, kind in enumerate(KINDS) if kind not in settings.disable),
        )
        self._rules = np.array([rules], RULES)
        self._jobs, self._steps = np.zeros(ROUND, JOB), np.zeros(ROUND * MOST_STEPS, STEP)
        self._fault_tensors = np.zeros((ROUND, fault_tensor.WIDTH), np.float32)
        self._theft_tensors = np.zeros((ROUND, theft_tensor.WIDTH), np.uint8)

    def process(
        self,
        fleet: Fleet,
        readings: Readings,
        received_us: NDArray[np.int64] | int,
        now_s: float,
        rows: NDArray[np.int32] | None = None,
    ) -> Result:
        """Take a batch of readings into the fleet.

        `received_us` is each row's Kafka timestamp, or one time for all. `now_s` is the wall
        clock, kept only for `expire`. `rows` is `fleet.find(readings.meter_ids)`, if at hand.
        """
        entries, positions, outcomes = validate(
            readings, received_us, self.calendar.midnight, self._max_kw
        )
        rows = _rows(fleet, readings, outcomes, rows)
        if positions.any():
            inside = np.flatnonzero((positions > 0) & (outcomes == Outcome.ACCEPTED))
            fleet.add_rings(rows[inside], positions[inside])
        steps, seconds, scores = self._rounds(fleet, entries, rows, outcomes, int(now_s))
        steps = steps[np.argsort(steps["cause"], kind="stable")] if len(steps) else steps
        alerts = self._alerts(fleet, steps)
        if readings.event.any():
            forgotten = np.unique(rows[(readings.event == FORGET) & (outcomes == Outcome.EVENT)])
            fleet.remove(forgotten[fleet.meters.records["blank"][forgotten] > 0].astype(np.int64))
        return Result(outcomes, alerts, steps["cause"].tolist(), seconds, scores)

    def expire(self, fleet: Fleet, heard_before_s: float) -> list[Alert]:
        """Remove the meters that have been silent since that time, and close their episodes."""
        records, rows = fleet.meters.records, fleet.meters.used()
        rows = rows[records["heard_at"][rows] < heard_before_s]
        announced = rows[records["episodes"]["announced_at"][rows].any(axis=1)]
        logs = np.zeros(len(announced), LOG)
        if len(logs):
            _close_expired(records, announced, logs)
        alerts = self._alerts(fleet, logs["steps"][np.arange(MOST_STEPS) < logs["count"][:, None]])
        fleet.remove(rows)
        return alerts

    def _rounds(
        self,
        fleet: Fleet,
        entries: NDArray[Any],
        rows: NDArray[np.int32],
        outcomes: NDArray[np.uint8],
        now: int,
    ) -> tuple[NDArray[Any], float, NDArray[np.float32]]:
        state = fleet.state(self.calendar)
        waiting, following = chain(rows, outcomes, len(state.meters))
        steps, scores, seconds, count = [self._steps[:0]], [np.zeros(0, np.float32)], 0.0, 0
        faults, thefts = self._fault_tensors, self._theft_tensors
        while True:
            count, started = advance(
                state, entries, rows, following, waiting, now, self._jobs, count, outcomes
            )
            if not count:
                break
            waiting, jobs = waiting[started:], self._jobs[:count]
            fault_count, theft_count = prepare(state, jobs, faults, thefts)
            began = perf_counter()
            logits = self.faults.run(faults[:fault_count])
            outputs = self.theft.run(thefts[:theft_count])
            seconds += perf_counter() - began
            written = judge(
                state, jobs, entries, faults, logits, thefts, outputs, self._rules, self._steps
            )
            if written:
                steps.append(self._steps[:written].copy())
            if theft_count:
                scores.append(
                    state.meters["suspicion"]["probability"][jobs["row"][jobs["theft"] >= 0]]
                )
        all_steps = np.concatenate(steps) if len(steps) > 1 else steps[0]
        return all_steps, seconds, np.concatenate(scores)

    def _alerts(self, fleet: Fleet, steps: NDArray[Any]) -> list[Alert]:
        if not len(steps):
            return []
        return [
            word(step, meter_id, self.calendar, self.model_versions)
            for step, meter_id in zip(steps.tolist(), fleet.ids(steps["row"]), strict=True)
        ]


def _rows(
    fleet: Fleet, readings: Readings, outcomes: NDArray[np.uint8], known: NDArray[np.int32] | None
) -> NDArray[np.int32]:
    """Each reading's row in the fleet. A meter gets one with its first usable reading or event."""
    ids = readings.meter_ids
    known = fleet.find(ids) if known is None else known
    if not len(known) or known.min() > NO_ROW:
        return known.take(readings.meter)
    unknown = np.flatnonzero(known == NO_ROW)
    invalid, usable = np.zeros((2, len(known)), np.bool_)
    invalid[unknown] = [not is_valid_id(ids[at]) for at in unknown.tolist()]
    if invalid.any():
        outcomes[invalid[readings.meter]] = Outcome.BAD_METER_ID
    passed = (outcomes == Outcome.ACCEPTED) | (outcomes == Outcome.EVENT)
    usable[readings.meter if passed.all() else readings.meter[passed]] = True
    new = unknown[usable[unknown]]
    new_ids = [ids[at] for at in new.tolist()]
    fleet.add(new_ids)
    known = known.copy()
    known[new] = fleet.find(new_ids)
    rows = known.take(readings.meter)
    outcomes[passed & (rows == NO_ROW)] = Outcome.TOO_MANY_METERS
    return rows


@kernel
def _close_expired(meters: NDArray[Any], rows: NDArray[np.int64], logs: NDArray[Any]) -> None:
    for at in range(len(rows)):
        meter, log = meters[rows[at]], logs[at]
        log.now, log.row, log.oldest_day = meter.clock, rows[at], meter.newest_day - YEAR + 1
        close_all(meter, EXPIRED, log)
