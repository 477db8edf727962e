"""`meterwatch evaluate faults`."""

from typing import Annotated

import typer

from meterwatch.commands.file_options import FileFlags, Files, with_file_flags
from meterwatch.commands.options import Config, Seed, Timezone
from meterwatch.commands.training_options import FaultLabels, PlotsOut, Steps, Trained

app = typer.Typer()


@app.command()
@with_file_flags
def faults(
    files: Files,
    file_flags: FileFlags,
    labels: FaultLabels = None,
    out: PlotsOut = None,
    days: Annotated[
        int, typer.Option(min=24, max=20_000, help="Training days of each class.")
    ] = 600,
    steps: Steps = None,
    models: Trained = None,
    seed: Seed = 0,
    timezone: Timezone = None,
    config: Config = None,
) -> None:
    """Compare the GRU with an SVM and a BiLSTM, and Borderline-SMOTE with a GAN and none."""
    from detectors.adapting.comparison import compare
    from detectors.experiments import plots
    from detectors.experiments.faults import STEPS, fault_experiment
    from detectors.histories import read_homes
    from detectors.labels import fault_labels
    from detectors.tables import table_text
    from meterwatch.settings import load_settings

    settings = load_settings(config, timezone=timezone, models=models)
    options = file_flags.options(settings)
    known = fault_labels(labels, options) if labels else {}
    homes = read_homes(files, options, settings)
    if models:
        rows, found = compare("faults", homes, models, settings, seed, known), None
    else:
        found = fault_experiment(homes, known, days, steps or STEPS, seed)
        rows = found.rows
    print(table_text(rows))
    if out:
        plots.write_metrics(rows, out)
    if out and found:
        plots.plot_fault_days(found.test, out / "days.png")
        plots.plot_ratios(rows, out / "ratios.png")
        confusion = found.test.classes, found.guesses, plots.DAY_CLASSES
        plots.plot_confusion(*confusion, out / "confusion.png")
