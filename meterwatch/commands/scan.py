"""`meterwatch scan`: files through the engine, with no services."""

from pathlib import Path
from typing import Annotated

import typer

from meterwatch.commands.file_options import FileFlags, Files, with_file_flags
from meterwatch.commands.options import (
    AlertsFrom,
    Config,
    Disable,
    FaultFalseAlerts,
    Models,
    TheftFalseAlerts,
    Timezone,
)
from meterwatch.outputs import check_outputs

app = typer.Typer()


@app.command()
@with_file_flags
def scan(
    files: Files,
    file_flags: FileFlags,
    alerts: Annotated[
        Path | None, typer.Option(help="Write the alerts here as JSON Lines, not to the screen.")
    ] = None,
    report: Annotated[Path | None, typer.Option(help="Write an HTML report here.")] = None,
    timezone: Timezone = None,
    models: Models = None,
    alerts_from: AlertsFrom = None,
    disable: Disable = None,
    theft_false_alerts: TheftFalseAlerts = None,
    fault_false_alerts: FaultFalseAlerts = None,
    config: Config = None,
) -> None:
    """Find theft and faults in your files. Needs no services."""
    import msgspec

    from dashboards.terminal import alert_line, count_lines
    from meterwatch.progress import console, track
    from meterwatch.settings import load_settings
    from producers.files import read, read_columns
    from streams import scan as scanning

    check_outputs([alerts, report], files)
    settings = load_settings(
        config,
        timezone=timezone,
        models=models,
        alerts_from=alerts_from,
        disable=disable,
        theft_false_alerts=theft_false_alerts,
        fault_false_alerts=fault_false_alerts,
    )
    options = file_flags.options(settings)
    if report:
        from dashboards.report import scan_with_report, title_of

        frames = track(read(files, options), "Scanning", None)
        found = scan_with_report(frames, settings, report, title_of(files))
    else:
        found = scanning.scan_columns(
            track(read_columns(files, options), "Scanning", None), settings
        )
    if alerts:
        alerts.write_bytes(msgspec.json.Encoder().encode_lines(found.alerts))
    else:
        for alert in found.alerts:
            print(alert_line(alert, found.engine.calendar.zone))
    opened = sum(alert.status == "opened" for alert in found.alerts)
    console.print(*count_lines(found.counts), sep="\n")
    console.print(f"Episodes opened: {opened:,}. Meters scanned: {len(found.fleet):,}.")
