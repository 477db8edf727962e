"""What the utility's own events do to a meter. An event that comes again changes nothing."""

import numpy as np

from detectors.days import Record
from detectors.episodes import INTERVAL_KINDS, RESET, RETRACTED, close
from meterwatch.compiled import kernel
from meterwatch.messages import EVENTS
from streams.engine.state import (
    CASES,
    SCORES,
    STILL_OFF,
    State,
    erase_summaries,
    offset_of,
    touch,
)

_MOVE, _EXCHANGE, _DISCONNECTED, _RECONNECTED, _TAMPER, FORGET = range(1, 1 + len(EVENTS))
_CLOCK, _RINGS, _SCORES = offset_of("newest_day"), offset_of("rings"), offset_of("first_day")
_IDENTITY, _SUMMARIES = offset_of("id_length"), offset_of("summaries")


@kernel
def apply_event(state: State, row: int, entry: Record, log: Record) -> None:
    meter = state.meters[row]
    touch(state.meters_changed, row, CASES)
    if entry.event == _MOVE and entry.start > meter.moved_at:
        meter.moved_at = entry.start
        shared_day = entry.start > state.midnight[entry.day]
        restart_baseline(state, row, entry.day + shared_day, log)
    elif entry.event == _EXCHANGE:
        meter.exchanged_at = max(meter.exchanged_at, entry.start)
    elif entry.event == _TAMPER:
        meter.tampered_at = max(meter.tampered_at, entry.start)
    elif entry.event == _DISCONNECTED and entry.start > meter.switched_at:
        meter.switched_at = entry.start
        if meter.off_until != STILL_OFF:
            meter.off_from, meter.off_until = entry.day, STILL_OFF
        # The news may come after the zeros that it explains.
        for kind in range(INTERVAL_KINDS):
            if meter.episodes[kind].first_day >= entry.day:
                close(meter.episodes[kind], kind, RETRACTED, meter.summaries, log)
        erase_summaries(state, row, entry.day, meter.newest_day)
    elif entry.event == _RECONNECTED and entry.start >= meter.switched_at:
        meter.switched_at = entry.start
        if meter.off_until == STILL_OFF:
            meter.off_until = entry.day - (entry.start == state.midnight[entry.day])
    elif entry.event == FORGET:
        close_all(meter, RESET, log)
        _erase(state, row)


@kernel
def close_all(meter: Record, reason: int, log: Record) -> None:
    for kind in range(INTERVAL_KINDS):
        close(meter.episodes[kind], kind, reason, meter.summaries, log)


@kernel
def restart_baseline(state: State, row: int, day: int, log: Record) -> None:
    meter = state.meters[row]
    close_all(meter, RESET, log)
    meter.first_day, meter.restarted = max(meter.first_day, day), True
    suspicion = meter.suspicion
    suspicion.day = suspicion.evidence = suspicion.logit = suspicion.probability = (
        suspicion.hidden_wh
    ) = 0
    touch(state.meters_changed, row, SCORES)
    touch(state.meters_changed, row, CASES)


@kernel
def _erase(state: State, row: int) -> None:
    """Zero all but the meter's id and rings, which later rows of the batch may still need."""
    meter = state.meters[row]
    stored = state.meters[row : row + 1].view(np.uint8)
    for at in range(_CLOCK, len(stored)):
        if not (_RINGS <= at < _SCORES or _IDENTITY <= at < _SUMMARIES):
            stored[at] = 0
    meter.held_count, meter.blank = 0, True
    state.meters_changed[row] = ~np.uint64(0)
    for ring in meter.rings:
        if ring:
            stored = state.rings[ring - 1 : ring].view(np.uint8)
            for at in range(1, len(stored)):
                stored[at] = 0
            state.rings_changed[ring - 1] = ~np.uint64(0)
