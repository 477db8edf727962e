"""`meterwatch calibrate`."""

import typer

from meterwatch.commands.file_options import FileFlags, Files, with_file_flags
from meterwatch.commands.options import Config, FaultFalseAlerts, Models, TheftFalseAlerts, Timezone
from meterwatch.commands.training_options import ModelsOut

app = typer.Typer()


@app.command()
@with_file_flags
def calibrate(
    files: Files,
    file_flags: FileFlags,
    out: ModelsOut,
    models: Models = None,
    theft_false_alerts: TheftFalseAlerts = None,
    fault_false_alerts: FaultFalseAlerts = None,
    timezone: Timezone = None,
    config: Config = None,
) -> None:
    """Make false alerts per 100 meter-years hold on your meters. Needs no labels, and no torch."""
    from detectors.adapting.calibration import calibrate_models
    from detectors.histories import home_batches
    from detectors.tables import table_text
    from meterwatch.progress import console
    from meterwatch.settings import load_settings

    settings = load_settings(
        config,
        timezone=timezone,
        models=models,
        theft_false_alerts=theft_false_alerts,
        fault_false_alerts=fault_false_alerts,
    )
    batches = home_batches(files, file_flags.options(settings), settings)
    print(table_text(calibrate_models(batches, settings, out)))
    console.print(f"Episodes are per 100 meter-years. Use the new thresholds with: --models {out}")
