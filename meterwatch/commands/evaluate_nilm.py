"""`meterwatch evaluate nilm`."""

from pathlib import Path
from typing import Annotated

import typer

from meterwatch.commands.disaggregate import PowerLag
from meterwatch.commands.file_options import FileFlags, Files, with_file_flags
from meterwatch.commands.options import Config, Models, Timezone

app = typer.Typer()


@app.command()
@with_file_flags
def nilm(
    files: Files,
    file_flags: FileFlags,
    fit_baselines: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE",
            help="Homes from which the two classic methods learn. Repeat it for several.",
            show_default="the homes being judged",
        ),
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Also write the figures as JSON.")] = None,
    power_lag_minutes: PowerLag = None,
    models: Models = None,
    timezone: Timezone = None,
    config: Config = None,
) -> None:
    """Score the appliance model on sub-metered homes, beside baselines and ablations."""
    import msgspec

    from dashboards.appliances import score_tables
    from detectors.nilm.evaluate import evaluate
    from detectors.nilm.homes import gridded_homes
    from detectors.nilm.model import hop_slots
    from detectors.runtime import model_folder
    from meterwatch.progress import console
    from meterwatch.settings import load_settings
    from producers.files import read_power

    settings = load_settings(
        config, power_lag_minutes=power_lag_minutes, models=models, timezone=timezone
    )
    options, max_watts = file_flags.options(settings), settings.max_kw * 1000
    homes = fitted_on = gridded_homes(read_power(files, options), max_watts)
    if fit_baselines:
        fitted_on = gridded_homes(read_power(fit_baselines, options), max_watts)
    else:
        console.print("The classic methods learn from these homes' own labels, which favours them.")
    folder, hop = model_folder("nilm", settings.models), hop_slots(settings.power_lag_minutes)
    figures = evaluate(homes, folder, hop, fitted_on)
    print(*(score_tables(name, methods) for name, methods in figures.items()), sep="\n\n\n")
    if out:
        out.write_bytes(msgspec.json.format(msgspec.json.encode(figures)) + b"\n")
