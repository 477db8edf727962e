"""`meterwatch evaluate theft`."""

from typing import Annotated

import typer

from meterwatch.commands.file_options import FileFlags, Files, with_file_flags
from meterwatch.commands.options import Config, Seed, Timezone
from meterwatch.commands.training_options import (
    Epochs,
    Injected,
    PlotsOut,
    Size,
    TheftLabels,
    Trained,
)

app = typer.Typer()


@app.command()
@with_file_flags
def theft(
    files: Files,
    file_flags: FileFlags,
    labels: TheftLabels = None,
    injected: Injected = False,
    out: PlotsOut = None,
    folds: Annotated[int, typer.Option(min=1, max=10, help="1 holds out one fifth, once.")] = 5,
    size: Size = "small",
    weeks: Annotated[
        int | None,
        typer.Option(min=3, max=520, help="Of each meter's history.", show_default="up to 53"),
    ] = None,
    epochs: Epochs = None,
    models: Trained = None,
    seed: Seed = 0,
    timezone: Timezone = None,
    config: Config = None,
) -> None:
    """Compare the ResNet with a random forest, an SVM, the Wide & Deep CNN and LightGBM."""
    from detectors.adapting.comparison import compare
    from detectors.customers.samples import labelled_customers
    from detectors.experiments import plots
    from detectors.experiments.theft import injected_customers, judge_trained, theft_experiment
    from detectors.histories import read_homes
    from detectors.labels import theft_labels
    from detectors.tables import table_text
    from meterwatch.settings import load_settings

    settings = load_settings(config, timezone=timezone, models=models)
    options = file_flags.options(settings)
    verdicts = theft_labels(files, labels, options, injected)
    homes = read_homes(files, options, settings)
    if models and not verdicts:
        rows, found = compare("theft", homes, models, settings, seed), None
    elif models:
        found = judge_trained(homes, verdicts, models)
        rows = found.rows()
    else:
        customers = (
            labelled_customers(homes, verdicts, weeks)
            if verdicts
            else injected_customers(homes, weeks, seed)
        )
        found = theft_experiment(customers, folds, size, epochs, seed)
        rows = found.rows()
    print(table_text(rows))
    if out:
        plots.write_metrics(rows, out)
    if out and found:
        plots.plot_curves(found.thief, found.scores, out / "curves.png")
        plots.plot_customers(found.customers, out / "customers.png")
