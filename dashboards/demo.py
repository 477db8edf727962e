"""The demo's account of its alerts, beside what was really planted."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from meterwatch.messages import Alert
from producers.simulator import Score, Simulation, score


def print_demo(fleet: Simulation, alerts: Sequence[Alert]) -> None:
    result = score(fleet.planted(), alerts)
    table = Table("Raised", "Meter", "Alert", "What was planted", box=box.SIMPLE_HEAD)
    table.columns[0].no_wrap = table.columns[1].no_wrap = True
    table.columns[3].max_width = 30
    for alert, truth in sorted(_truths(result), key=lambda pair: pair[0].detected_at):
        summary = Text(alert.summary, "bold" if alert.kind == "suspected_theft" else "")
        table.add_row(f"{alert.detected_at:%d %b}", alert.meter_id, summary, truth)
    console = Console(highlight=False, markup=False)
    console.print(table)
    for event in result.missed:
        console.print(f"Missed on {event.meter_id}: from {event.onset:%d %b}, {event.story}.")
    console.print(f"\n{_totals(fleet, result)}", style="bold", soft_wrap=True)


def _truths(result: Score) -> list[tuple[Alert, Text]]:
    return [
        *(
            (alert, Text(f"{event.onset:%d %b}: {event.story}", "green"))
            for event, alert in result.found.items()
        ),
        *(
            (alert, Text(f"{event.onset:%d %b}: {event.story}", "yellow"))
            for alert, event in result.related.items()
        ),
        *((alert, Text("nothing: a false alert", "red")) for alert in result.false),
    ]


def _totals(fleet: Simulation, result: Score) -> str:
    planted = [*result.found, *result.missed]
    thefts, caught = (
        sum(event.kind == "suspected_theft" for event in events)
        for events in (planted, result.found)
    )
    opened = len(result.found) + len(result.related) + len(result.false)
    return (
        f"Found {len(result.found)} of {len(planted)} planted events in {fleet.meters} homes over "
        f"{fleet.days} days: {caught} of {thefts} thefts, and {len(result.found) - caught} of "
        f"{len(planted) - thefts} faults.\n"
        f"Of {opened} alerts, {len(result.false)} were false, and {len(result.related)} more came "
        "during a planted event but were late, repeated or of another kind."
    )
