"""`meterwatch explain`: one meter's evidence as a page."""

import re
import sys
from pathlib import Path
from typing import Annotated

import typer

from meterwatch.commands.file_options import FileFlags, OptionalFiles, with_file_flags
from meterwatch.commands.leads import Inspections, RestDays
from meterwatch.commands.options import (
    AlertsFrom,
    Config,
    Models,
    Prefix,
    Redis,
    TheftFalseAlerts,
    Timezone,
)
from meterwatch.limits import REST_DAYS
from meterwatch.outputs import check_outputs, write_result

app = typer.Typer()


@app.command()
@with_file_flags
def explain(
    meter: Annotated[str, typer.Argument(help="The meter's id.", show_default=False)],
    file_flags: FileFlags,
    files: OptionalFiles = None,
    out: Annotated[
        Path | None,
        typer.Option(help="The HTML file.", show_default="a pipe, or else explain-METER.html"),
    ] = None,
    inspections: Inspections = None,
    rest_days: RestDays = REST_DAYS,
    timezone: Timezone = None,
    models: Models = None,
    alerts_from: AlertsFrom = None,
    theft_false_alerts: TheftFalseAlerts = None,
    redis: Redis = None,
    prefix: Prefix = None,
    config: Config = None,
) -> None:
    """Show one meter's evidence as a page. With no files, from the live fleet."""
    from dashboards.leads.inspections import read_inspections
    from dashboards.report.explanation import explain
    from meterwatch.progress import console
    from meterwatch.settings import load_settings

    if not out and sys.stdout.isatty():
        out = Path("explain-" + re.sub(r"[^\w.-]", "_", meter) + ".html")
    check_outputs([out], [*(files or []), inspections])
    settings = load_settings(
        config,
        timezone=timezone,
        models=models,
        alerts_from=alerts_from,
        theft_false_alerts=theft_false_alerts,
        redis=redis,
        prefix=prefix,
    )
    options = file_flags.options(settings)
    outcomes = read_inspections(inspections, options) if inspections else None
    page = explain(meter, files or [], options, settings, outcomes, rest_days)
    write_result(page, out)
    if out:
        console.print(f"Wrote {out}.")
