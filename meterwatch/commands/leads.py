"""`meterwatch leads`: the visit list, from files or from the live fleet."""

import math
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from meterwatch.commands.file_options import FileFlags, OptionalFiles, with_file_flags
from meterwatch.commands.options import (
    AlertsFrom,
    Config,
    Models,
    Prefix,
    Redis,
    Seed,
    TheftFalseAlerts,
    Timezone,
)
from meterwatch.errors import InputError
from meterwatch.limits import REST_DAYS
from meterwatch.outputs import check_outputs, write_result

app = typer.Typer()

VISITS = 20
Inspections = Annotated[
    Path | None,
    Option(
        help="A table of meter_id,outcome and optionally date. An outcome is theft, clean,"
        " meter_fault, no_access or pending."
    ),
]
RestDays = Annotated[int, Option(min=0, help="Days for which an inspected meter is held back.")]


@app.command()
@with_file_flags
def leads(
    file_flags: FileFlags,
    files: OptionalFiles = None,
    out: Annotated[Path | None, Option(help="Write the CSV here, not to the screen.")] = None,
    top: Annotated[
        int | None, Option(min=1, help="The number of visits.", show_default=str(VISITS))
    ] = None,
    every: Annotated[bool, Option("--all", help="List every meter.")] = False,
    inspections: Inspections = None,
    rest_days: RestDays = REST_DAYS,
    random_share: Annotated[
        float, Option(min=0, max=1, help="The share of the visits to draw at random.")
    ] = 0,
    price: Annotated[float | None, Option(min=0, help="Of a kWh. Adds columns of money.")] = None,
    report: Annotated[Path | None, Option(help="Also write the evidence as an HTML page.")] = None,
    audit: Annotated[
        Path | None, Option(help="A table of meter_id and group: show each group's visits.")
    ] = None,
    audit_by: Annotated[
        str | None, Option(metavar="NAME", help="The column of --audit that holds the groups.")
    ] = None,
    seed: Seed = 0,
    timezone: Timezone = None,
    models: Models = None,
    alerts_from: AlertsFrom = None,
    theft_false_alerts: TheftFalseAlerts = None,
    redis: Redis = None,
    prefix: Prefix = None,
    config: Config = None,
) -> None:
    """Rank meters for visits by probability times energy at stake. No files: the live fleet."""
    from dashboards.leads import audit as auditing
    from dashboards.leads import choose_visits, rank
    from dashboards.leads.inspections import read_inspections
    from dashboards.leads.notes import audit_table, notes
    from dashboards.leads.visits import as_csv, lead_table
    from dashboards.report import open_source, report_page
    from meterwatch.progress import console
    from meterwatch.settings import load_settings

    if every and (top or random_share or audit):
        raise typer.BadParameter("--top, --random-share and --audit need a cut list, not --all")
    if audit_by and not audit:
        raise typer.BadParameter("--audit-by needs --audit")
    if not math.isfinite(random_share + (price or 0)):
        raise typer.BadParameter("--price and --random-share must be finite numbers")
    check_outputs([out, report], [*(files or []), inspections, audit])
    settings = load_settings(
        config,
        timezone=timezone,
        models=models,
        alerts_from=alerts_from,
        theft_false_alerts=theft_false_alerts,
        redis=redis,
        prefix=prefix,
    )
    options, budget = file_flags.options(settings), None if every else top or VISITS
    outcomes = read_inspections(inspections, options) if inspections else None
    groups = auditing.read_groups(audit, audit_by, options) if audit else None
    with open_source(files or [], options, settings, for_page=bool(report)) as source:
        ranking = rank(source.fleets(), source.settings, outcomes, rest_days)
        if ranking.meters.is_empty():
            raise InputError("there are no meters with usable readings to rank")
        visits = choose_visits(ranking, budget, random_share, seed)
        audited = None if groups is None else auditing.audit(ranking.meters, visits, groups)
        if report:
            report.write_bytes(report_page(source, ranking, None if every else visits, price))
    write_result(as_csv(lead_table(ranking, visits, price)), out)
    console.print(*notes(ranking, visits, budget), sep="\n")
    if audited is not None:
        console.print(audit_table(audited), soft_wrap=False)
