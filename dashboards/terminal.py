"""Alerts and outcome counts as lines for a terminal."""

from collections import Counter
from datetime import UTC, tzinfo

from meterwatch.messages import Alert
from meterwatch.readings import Outcome
from meterwatch.text import printable

REMEDIES = {
    Outcome.LATE: "more than 28 days behind their meter's newest",
    Outcome.BAD_METER_ID: "with an empty or overlong meter id",
    Outcome.BAD_INTERVAL: "not 5, 10, 15, 30, 60 or 1440 minutes long",
    Outcome.OUT_OF_RANGE: "stamped before 1990 or after 2099",
    Outcome.FUTURE: "stamped more than a day in the future",
    Outcome.OFF_GRID: "not starting on a whole interval of the local day (is --timezone right?)",
    Outcome.NEGATIVE: "negative",
    Outcome.IMPLAUSIBLE: "above the largest plausible reading (the setting max_kw)",
    Outcome.FAR_AHEAD: "far ahead of their meter's others",
}


def alert_line(alert: Alert, zone: tzinfo = UTC) -> str:
    when = f"{alert.detected_at.astimezone(zone):%Y-%m-%d %H:%M}"
    return f"{when}  {printable(alert.meter_id)}  {alert.status:7}  {alert.kind}  {alert.summary}"


def count_lines(counts: Counter[Outcome]) -> list[str]:
    totals: Counter[str] = Counter()
    for outcome in sorted(counts):
        totals[outcome.counted_as] += counts[outcome]
    parts = ", ".join(f"{count:,} {name}" for name, count in totals.items())
    unused = [f"  {counts[o]:,} {cause}" for o, cause in REMEDIES.items() if counts[o]]
    return [f"{counts.total():,} rows: {parts or 'nothing to scan'}.", *unused]
