"""`meterwatch classify`."""

from pathlib import Path
from typing import Annotated

import typer

from meterwatch.commands.file_options import FileFlags, OptionalFiles, with_file_flags
from meterwatch.commands.options import Config, Models, Prefix, Redis, Timezone
from meterwatch.commands.training_options import TraitColumn
from meterwatch.outputs import check_outputs, write_result

app = typer.Typer()


@app.command()
@with_file_flags
def classify(
    file_flags: FileFlags,
    files: OptionalFiles = None,
    out: Annotated[Path | None, typer.Option(help="Write the CSV here, not to the screen.")] = None,
    declared: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="meter_id and each home's declared class, to check."),
    ] = None,
    column: TraitColumn = None,
    models: Models = None,
    redis: Redis = None,
    prefix: Prefix = None,
    timezone: Timezone = None,
    config: Config = None,
) -> None:
    """Infer each home's heating, or a trait that you trained. With no files, the live fleet's."""
    from dashboards.leads.visits import as_csv
    from detectors.households.model import HouseholdModel
    from detectors.households.verdicts import against_declared, classes_of, summary
    from detectors.labels import trait_labels
    from meterwatch.progress import console, track
    from meterwatch.settings import load_settings
    from streams.levels import file_levels, live_levels

    check_outputs([out], [*(files or []), declared])
    settings = load_settings(config, models=models, redis=redis, prefix=prefix, timezone=timezone)
    model, options = HouseholdModel(settings.models), file_flags.options(settings)
    said = trait_labels(declared, column, options, model.manifest.trait)[1] if declared else None
    batches = file_levels(files, options, settings) if files else live_levels(settings)
    table = classes_of(model, track(batches, "Classifying", None))
    if said is not None:
        table = against_declared(table, model.manifest, said)
    write_result(as_csv(table, 3), out)
    console.print(*summary(table, model.manifest), sep="\n")
