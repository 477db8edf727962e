"""Compares alerts with what was planted."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta

from meterwatch.messages import Alert
from producers.simulator.events import Planted

# A day is scored once it is over, so an alert can trail the end of its cause.
TRAIL = timedelta(days=2)


@dataclass(frozen=True)
class Score:
    """Only alerts that open an episode are judged."""

    found: dict[Planted, Alert]  # the first alert of the event's own kind, if it came in time
    missed: list[Planted]
    related: dict[Alert, Planted]  # the other alerts that opened during a planted event
    false: list[Alert]  # nothing was planted on that meter at that time


def score(planted: Iterable[Planted], alerts: Iterable[Alert]) -> Score:
    by_meter = defaultdict(list)
    for event in (events := list(planted)):
        by_meter[event.meter_id].append(event)
    found, related, false = {}, {}, []
    for alert in sorted(alerts, key=lambda alert: alert.detected_at):
        if alert.status != "opened":
            continue
        at = alert.detected_at
        cause = next((e for e in by_meter[alert.meter_id] if e.onset < at <= e.end + TRAIL), None)
        if cause is None:
            false.append(alert)
        elif alert.kind == cause.kind and at <= cause.deadline and cause not in found:
            found[cause] = alert
        else:
            related[alert] = cause
    return Score(found, [event for event in events if event not in found], related, false)
