"""An episode's step as an alert that a person understands."""

import hashlib
from collections.abc import Mapping
from datetime import UTC, datetime

from detectors.calendar import Calendar
from meterwatch.messages import KINDS, REASONS, STATUSES, Alert, Kind, Reason

DETECTORS: Mapping[Kind, str] = {
    "suspected_theft": "resnet_dsc_attention",
    "meter_stuck": "validation",
    "no_consumption": "validation",
}
FAULT_DETECTOR = "gru"
# A base load that keeps this share of its usual size has not fallen.
BASE_HOLDS = 0.85

_ENDINGS: Mapping[Reason, str] = {
    "recovered": "It no longer shows.",
    "retracted": "Later data disproved this.",
    "reset": "The meter's history was started again.",
    "expired": "It is no longer followed.",
}

Episode = tuple[int, int, int, int, int, float, float, float]
Step = tuple[Episode, int, float, float, int, int, int, int, int, int]


def identifier(*parts: object) -> str:
    """The same parts always give the same id, so a replay repeats it."""
    return hashlib.blake2b(repr(parts).encode(), digest_size=12).hexdigest()


def word(step: Step, meter_id: str, calendar: Calendar, versions: Mapping[str, str]) -> Alert:
    """`step` is one STEP record as a tuple, and `versions` has each detector's."""
    episode, detected_at, expected_wh, metered_wh, days, _, _, kind_at, status_at, reason_at = step
    since, announced_at, _, last_day, reported_day, score, _, detail = episode
    kind, status = KINDS[kind_at], STATUSES[status_at]
    began = datetime.fromtimestamp(since, UTC)
    summary = _describe(
        kind, began.astimezone(calendar.zone), days, expected_wh, metered_wh, detail
    )
    until, reason = None, None
    if status == "closed":
        reason = REASONS[reason_at]
        until = datetime.fromtimestamp(int(calendar.midnight[last_day + 1]), UTC)
        summary = _ENDINGS[reason] if reason == "retracted" else f"{summary} {_ENDINGS[reason]}"
    episode_id = identifier(meter_id, kind, since, announced_at)
    detector = DETECTORS.get(kind, FAULT_DETECTOR)
    return Alert(
        id=identifier(episode_id, status, reported_day),
        episode=episode_id,
        meter_id=meter_id,
        kind=kind,
        status=status,
        since=began,
        detected_at=datetime.fromtimestamp(detected_at, UTC),
        score=round(score, 3),
        expected_kwh=round(expected_wh / 1000, 2),
        metered_kwh=round(metered_wh / 1000, 2),
        detector=detector,
        model_version=versions[detector],
        summary=summary,
        until=until,
        reason=reason,
    )


def _describe(
    kind: Kind, since: datetime, days: int, expected: float, metered: float, detail: float
) -> str:
    span = "1 day" if days == 1 else f"{days} days"
    hours = "1 hour" if detail == 1 else f"{detail:g} hours"
    start = f"{since:%H:%M} on {since.day} {since:%b}"
    again = f" It shows over {span}." if days > 1 else ""
    ratio = metered / expected if expected else 0.0
    change = f"{abs(1 - ratio):.0%} {'below' if ratio <= 1 else 'above'} this meter's usual"
    match kind:
        case "suspected_theft":
            base = "" if detail < 0 else ", base load included"
            base = ", while the base load holds" if detail > BASE_HOLDS else base
            return f"Suspected theft: use is {change} for {span}{base}."
        case "usage_drop":
            return f"Suspected fault: use is {change} for {span}."
        case "usage_surge":
            times = f"{ratio:.1f} times this meter's usual" if ratio >= 1.5 else change
            return f"Suspected fault: use is {times if expected else 'far above usual'} for {span}."
        case "main_line_fault":
            return f"Suspected main line fault: no load for {hours} from {start}.{again}"
        case "branch_line_fault":
            lost = f"much of the load is gone for {hours} from {start}"
            return f"Suspected branch line fault: {lost}.{again}"
        case "intermittent_surge":
            bursts = f"bursts far above this meter's usual, {hours} in all, from {start}"
            return f"Suspected fault: {bursts}.{again}"
        case "meter_stuck":
            return f"Suspected stuck meter: the same reading has come since {start}."
        case _:
            usual = expected / max(days, 1) / 1000
            return f"Suspected fault: zero for {span}, on a meter that used {usual:.1f} kWh a day."
