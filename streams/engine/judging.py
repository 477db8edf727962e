"""The last step of a round: events and the networks' outputs move episodes on."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.codes import export_step_of
from detectors.days import (
    EXPORT_SHIFT,
    RESOLUTION,
    YEAR,
    Record,
    form_of,
)
from detectors.episodes import THEFT, report
from detectors.faults.tensor import (
    BRANCH_LINE_FAULT,
    USAGE_DROP,
    USAGE_SURGE,
)
from detectors.findings import describe_fault, likeliest_fault
from detectors.theft.evidence import judge_theft, weigh
from detectors.theft.tensor import RESOLUTION_AT
from meterwatch.compiled import kernel, lean_kernel
from streams.engine.events import apply_event, restart_baseline
from streams.engine.state import (
    CASES,
    STILL_OFF,
    State,
    oldest_day,
    touch,
)
from streams.engine.verdicts import judge_day

RULES = np.dtype(
    [
        ("fault_thresholds", "<f8", 4),  # by resolution
        ("theft_thresholds", "<f8", 4),
        ("fault_slope", "<f8"),
        ("fault_intercept", "<f8"),
        ("theft_slope", "<f8"),
        ("theft_intercept", "<f8"),
        ("alerts_from", "<i8"),
        ("kinds", "<i8"),  # a bit for each that is switched on
    ]
)

_FIRST_EXPORT_WH = 300.0
_EXPORT_PAUSE = 150


@kernel
def judge(
    state: State,
    jobs: NDArray[Any],
    entries: NDArray[Any],
    fault_tensors: NDArray[np.float32],
    fault_logits: NDArray[np.float32],
    theft_tensors: NDArray[np.uint8],
    theft_outputs: NDArray[np.float32],
    all_rules: NDArray[Any],
    steps: NDArray[Any],
) -> int:
    """Apply the events and the networks' outputs. Returns the number of `steps` written."""
    rules, count = all_rules[0], 0
    for job in jobs:
        row, day, meter, log = job.row, job.day, state.meters[job.row], job.log
        log.now = meter.clock if day else max(meter.clock, entries[job.cause].start)
        log.today, log.oldest_day = meter.scored_day, meter.newest_day - YEAR + 1
        log.cause, log.row, log.count = job.cause, row, 0
        log.audible = rules.kinds if log.now >= rules.alerts_from else 0
        if not day:
            apply_event(state, row, entries[job.cause], log)
        elif day < oldest_day(meter) or meter.off_until == STILL_OFF:
            continue
        elif _began_to_export(meter, day):
            restart_baseline(state, row, day, log)
        else:
            if job.fault >= 0:
                _name_fault(meter, job, fault_tensors[job.fault], fault_logits[job.fault], rules)
            judge_day(state, row, day, job.finding, log)
            if job.theft >= 0:
                _weigh_theft(state, job, theft_tensors[job.theft], theft_outputs[job.theft], rules)
            if meter.episodes[THEFT].since:
                report(meter.episodes[THEFT], THEFT, meter.summaries, log)
                touch(state.meters_changed, row, CASES)
        for at in range(log.count):
            steps[count], count = log.steps[at], count + 1
    return count


@lean_kernel
def _began_to_export(meter: Record, day: int) -> bool:
    """New panels explain a fall in import, and make the meter's past no guide to its future."""
    if form_of(meter.summaries, day) >> EXPORT_SHIFT < export_step_of(_FIRST_EXPORT_WH):
        return False
    began = day - meter.export_day > _EXPORT_PAUSE and day - meter.first_day > 7
    meter.export_day = max(meter.export_day, day)
    return bool(began)


@lean_kernel
def _name_fault(
    meter: Record,
    job: Record,
    tensor: NDArray[np.float32],
    logits: NDArray[np.float32],
    rules: Record,
) -> None:
    resolution = form_of(meter.summaries, job.day) & RESOLUTION
    kind, odds = likeliest_fault(logits, resolution)
    # It takes less to keep an episode going than to open one, so that it does not flap.
    is_open = meter.episodes[kind].since != 0
    explained = meter.episodes[THEFT].since and kind in (USAGE_DROP, BRANCH_LINE_FAULT, USAGE_SURGE)
    if odds > rules.fault_thresholds[resolution] - 2 * is_open and (is_open or not explained):
        describe_fault(job.finding, kind, job.day, tensor)
        job.finding.score = 1 / (1 + np.exp(-rules.fault_slope * odds - rules.fault_intercept))


@lean_kernel
def _weigh_theft(
    state: State,
    job: Record,
    tensor: NDArray[np.uint8],
    outputs: NDArray[np.float32],
    rules: Record,
) -> None:
    meter = state.meters[job.row]
    episode, suspicion, newest = (
        meter.episodes[THEFT],
        meter.suspicion,
        int(np.int64(meter.scored_day)),
    )
    revised, was_open = job.day <= suspicion.day, episode.since != 0
    weigh(suspicion, outputs, newest, job.pivot, job.usual_wh, rules)
    suspicion.onset_day = max(suspicion.onset_day, oldest_day(meter))
    threshold = rules.theft_thresholds[tensor[RESOLUTION_AT]]
    judge_theft(
        episode,
        suspicion,
        threshold,
        revised,
        oldest_day(meter),
        tensor,
        meter.summaries,
        state.midnight,
        job.log,
    )
    if was_open:
        touch(state.meters_changed, job.row, CASES)
