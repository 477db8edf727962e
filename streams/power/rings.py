"""Readings into each home's rings, and a window out whenever a hop has its look-ahead.

Two hops are open at a time, and take readings in any order. The first reading beyond them closes
the older one.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from detectors.nilm.grid import SLOT_SECONDS, WINDOW, Watts, bridge_gaps
from meterwatch.compiled import kernel
from meterwatch.readings import Outcome
from streams.power.homes import HEAD, HISTORY, HISTORY_PARTS, OPEN, OPEN_PARTS

ACCEPTED, DUPLICATE, REVISED, LATE = map(
    int, (Outcome.ACCEPTED, Outcome.DUPLICATE, Outcome.REVISED, Outcome.LATE)
)
ROW, HOP, CAUSE = range(3)
# No reading closes more hops than this.
MOST_CLOSED = 8
# Expiry is a matter of days, and a reading that leaves the head alone halves its checkpoint.
_HEARD_STEP_S = 3600


class Closed(NamedTuple):
    """Windows that wait for the model. The first `filled[0]` are in use."""

    mains: Watts  # windows x WINDOW
    places: NDArray[np.int64]  # windows x (ROW, HOP, CAUSE): the reading that closed it
    filled: NDArray[np.int64]

    @classmethod
    def empty(cls, size: int = 64) -> "Closed":
        shape = size + MOST_CLOSED
        return cls(
            np.empty((shape, WINDOW), np.float32),
            np.empty((shape, 3), np.int64),
            np.zeros(1, np.int64),
        )


@kernel
def take_readings(
    homes: NDArray[Any],
    changed: NDArray[np.uint64],
    rows: NDArray[np.int32],
    seconds: NDArray[np.int64],
    watts: Watts,
    outcomes: NDArray[np.uint8],
    first: int,
    now_s: int,
    closed: Closed,
) -> int:
    """Take the accepted readings from `first` on until `closed` is full, and return the next."""
    full = len(closed.mains) - MOST_CLOSED
    for at in range(first, len(rows)):
        if closed.filled[0] >= full:
            return at
        if outcomes[at] != ACCEPTED:
            continue
        row, second = rows[at], seconds[at]
        home = homes[row]
        if now_s - home.heard_s >= _HEARD_STEP_S:
            home.heard_s = now_s
            _touch(changed, row, HEAD)
        span = len(home.open) // 2
        if second >= (home.hop + 3) * span:
            # A step back of under a hop is jitter. A longer one disowns the held reading.
            if (
                home.held_last
                and second != home.held_second > 0
                and second > home.held_second - span
            ):
                _advance(home, changed, row, min(second, home.held_second), at, closed)
            if second >= (home.hop + 3) * span:
                outcomes[at] = _hold(home, second, watts[at])
                _touch(changed, row, HEAD)
                continue
        if home.held_last:
            home.held_last = 0
            _touch(changed, row, HEAD)
        if second >= (home.hop + 2) * span:
            _advance(home, changed, row, second, at, closed)
        late = second < home.hop * span
        outcomes[at] = LATE if late else _store(home, changed, row, second, watts[at])
    return len(rows)


@kernel
def close_all(homes: NDArray[Any], changed: NDArray[np.uint64], row: int, closed: Closed) -> None:
    """Close a home's open hops without their look-ahead, as at the end of a file."""
    home = homes[row]
    if home.held_last and home.held_second:
        _advance(home, changed, row, home.held_second, -1, closed)
    for _ in range(2):
        _close_hop(home, changed, row, -1, closed)


@kernel
def _touch(changed: NDArray[np.uint64], row: int, part: int) -> None:
    changed[row] |= np.uint64(1) << np.uint64(part)


@kernel
def _hold(home: Any, second: int, watts: float) -> int:
    outcome = ACCEPTED
    if home.held_second == second:
        outcome = DUPLICATE if home.held_watts == watts else REVISED
    home.held_second, home.held_watts, home.held_last = second, watts, 1
    return outcome


@kernel
def _store(home: Any, changed: NDArray[np.uint64], row: int, second: int, watts: float) -> int:
    size = len(home.open)
    cell = second % size
    stored = home.open[cell]
    if np.signbit(stored) and stored == -watts:
        return DUPLICATE
    home.open[cell] = -abs(watts)
    _touch(changed, row, OPEN + cell * OPEN_PARTS // size)
    return REVISED if np.signbit(stored) else ACCEPTED


@kernel
def _advance(
    home: Any, changed: NDArray[np.uint64], row: int, second: int, cause: int, closed: Closed
) -> None:
    """Close hops until `second` lies in the newer open one."""
    span = len(home.open) // 2
    target = second // span - 1
    # After this many hops both rings are empty, and the rest can be skipped.
    emptied = home.hop + WINDOW * SLOT_SECONDS // span + 4 if home.hop else 0
    while home.hop < target:
        if home.hop < emptied:
            _close_hop(home, changed, row, cause, closed)
        else:
            home.hop = target
        if 0 < home.held_second < (home.hop + 2) * span:
            if home.held_second >= home.hop * span:
                _store(home, changed, row, home.held_second, home.held_watts)
                emptied = home.hop + WINDOW * SLOT_SECONDS // span + 4
            home.held_second = 0
    _touch(changed, row, HEAD)


@kernel
def _close_hop(
    home: Any, changed: NDArray[np.uint64], row: int, cause: int, closed: Closed
) -> None:
    """Make the older open hop's window if it has a reading, and move that hop to the history."""
    history, cells = home.history, home.open
    size, span = len(history), len(cells) // 2
    hop = span // SLOT_SECONDS
    window, older = closed.mains[closed.filled[0]], home.hop % 2 * span
    known = _slot_means(cells[older : older + span], window[size : size + hop])
    oldest = home.hop * hop % size
    if known:
        _slot_means(cells[span - older : 2 * span - older], window[size + hop :])
        _unpack(history[oldest:], window)
        _unpack(history[:oldest], window[size - oldest :])
        cells[older : older + span] = 0
        for part in range(OPEN_PARTS // 2):
            _touch(changed, row, OPEN + home.hop % 2 * (OPEN_PARTS // 2) + part)
    for slot in range(hop):
        cell, mean = (oldest + slot) % size, window[size + slot]
        if np.signbit(history[cell]) or not np.isnan(mean):
            history[cell] = 0.0 if np.isnan(mean) else -mean
            _touch(changed, row, HISTORY + cell * HISTORY_PARTS // size)
    if known:
        bridge_gaps(window)
        place = closed.places[closed.filled[0]]
        place[ROW], place[HOP], place[CAUSE] = row, home.hop, cause
        closed.filled[0] += 1
    home.hop += 1
    _touch(changed, row, HEAD)


@kernel
def _slot_means(cells: Watts, means: Watts) -> bool:
    """Returns whether any slot has a reading."""
    known = False
    for slot in range(len(means)):
        total, count = 0.0, 0
        for cell in range(slot * SLOT_SECONDS, (slot + 1) * SLOT_SECONDS):
            total, count = total - cells[cell], count + np.signbit(cells[cell])
        means[slot] = total / count if count else np.nan
        known |= count > 0
    return known


@kernel
def _unpack(stored: Watts, watts: Watts) -> None:
    for slot in range(len(stored)):
        watts[slot] = -stored[slot] if np.signbit(stored[slot]) else np.nan
