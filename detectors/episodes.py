"""An episode's life: it opens once, is updated each week and closes once.

Each change is written to a log of *steps*, from which the engine words the alerts. An episode runs
in silence while its kind is switched off or the warm-up lasts, so neither alters any other alert.
"""

import numpy as np

from detectors.days import Record, Summaries, metered_between
from meterwatch.compiled import lean_kernel
from meterwatch.messages import KINDS, REASONS, STATUSES

OPENED, UPDATED, CLOSED = range(len(STATUSES))
RECOVERED, RETRACTED, RESET, EXPIRED = range(len(REASONS))
THEFT = KINDS.index("suspected_theft")
STUCK = KINDS.index("meter_stuck")
NO_CONSUMPTION = KINDS.index("no_consumption")
INTERVAL_KINDS = KINDS.index("appliance_fault")

EPISODE = np.dtype(
    [
        ("since", "<i8"),  # seconds; 0 while no episode is open
        ("announced_at", "<i8"),  # the `detected_at` of its `opened`; 0 while it is silent
        ("first_day", "<i4"),
        ("last_day", "<i4"),  # the newest day that shows it
        ("reported_day", "<i4"),
        ("score", "<f4"),
        # Theft: the watt-hours hidden so far. Other kinds: those of a usual day before it.
        ("wh", "<f4"),
        # Theft: the base load over its usual. Other kinds: the hours affected on the first day.
        ("detail", "<f4"),
    ],
    align=True,
)

STEP = np.dtype(
    [
        ("episode", EPISODE),
        ("detected_at", "<i8"),
        ("expected_wh", "<f8"),
        ("metered_wh", "<f8"),
        ("days", "<i4"),
        ("cause", "<i4"),
        ("row", "<i4"),
        ("kind", "u1"),
        ("status", "u1"),
        ("reason", "u1"),
    ],
    align=True,
)

MOST_STEPS = 4 * INTERVAL_KINDS
# One meter's log of one scored day or event.
LOG = np.dtype(
    [
        ("now", "<i8"),  # event time
        ("today", "<i4"),  # the newest scored day
        ("oldest_day", "<i4"),  # the oldest that still has a summary
        ("cause", "<i4"),
        ("row", "<i4"),
        ("audible", "<i4"),  # a bit for each kind that may be announced
        ("count", "<i4"),
        ("spare", EPISODE),  # for one that opens and closes at once
        ("steps", STEP, MOST_STEPS),
    ],
    align=True,
)


@lean_kernel
def begin(episode: Record, since: int, first_day: int, last_day: int) -> None:
    episode.since, episode.first_day, episode.last_day = since, first_day, last_day
    episode.announced_at = episode.reported_day = episode.score = episode.wh = episode.detail = 0


@lean_kernel
def report(episode: Record, kind: int, summaries: Summaries, log: Record) -> None:
    """Announce an open episode, or update it if a week has passed."""
    if not log.audible >> kind & 1:
        return
    if not episode.announced_at:
        episode.announced_at, episode.reported_day = log.now, log.today
        _write(episode, kind, summaries, log).status = OPENED
    elif log.today >= episode.reported_day + 7:
        episode.reported_day = log.today
        _write(episode, kind, summaries, log).status = UPDATED


@lean_kernel
def close(episode: Record, kind: int, reason: int, summaries: Summaries, log: Record) -> None:
    if episode.since and episode.announced_at:
        step = _write(episode, kind, summaries, log)
        step.status, step.reason = CLOSED, reason
    episode.since = episode.announced_at = 0


@lean_kernel
def figures(
    episode: Record, kind: int, summaries: Summaries, oldest_day: int
) -> tuple[float, float, int]:
    """The expected and metered watt-hours over an episode's measured days, and their number."""
    first = max(episode.first_day, oldest_day)
    metered, days = metered_between(summaries, first, episode.last_day)
    return metered + episode.wh if kind == THEFT else episode.wh * days, metered, days


@lean_kernel
def _write(episode: Record, kind: int, summaries: Summaries, log: Record) -> Record:
    step = log.steps[log.count]
    log.count += 1
    step.episode = episode
    step.detected_at, step.cause, step.row, step.kind = log.now, log.cause, log.row, kind
    step.expected_wh, step.metered_wh, step.days = figures(episode, kind, summaries, log.oldest_day)
    return step
