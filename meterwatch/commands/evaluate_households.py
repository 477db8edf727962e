"""`meterwatch evaluate households`."""

from typing import Annotated

import typer

from meterwatch.commands.file_options import FileFlags, Files, with_file_flags
from meterwatch.commands.options import Config, Seed, Timezone
from meterwatch.commands.training_options import PlotsOut, Positive, Steps, TraitColumn, TraitLabels

app = typer.Typer()


@app.command()
@with_file_flags
def households(
    files: Files,
    file_flags: FileFlags,
    labels: TraitLabels,
    column: TraitColumn = None,
    positive: Positive = None,
    out: PlotsOut = None,
    folds: Annotated[int, typer.Option(min=2, max=8, help="Each home is tested in one.")] = 5,
    steps: Steps = None,
    seed: Seed = 0,
    timezone: Timezone = None,
    config: Config = None,
) -> None:
    """Compare AEW-GCN with an SVM, PCA+SVM and a CNN, cross-validated by home."""
    from detectors.experiments import plots
    from detectors.experiments.households import OURS, household_experiment
    from detectors.histories import read_homes
    from detectors.households.survey import survey_of
    from detectors.labels import trait_labels
    from detectors.tables import table_text
    from meterwatch.settings import load_settings

    settings = load_settings(config, timezone=timezone)
    options = file_flags.options(settings)
    trait, values = trait_labels(labels, column, options)
    survey = survey_of(read_homes(files, options, settings), trait, values, positive or ())
    found = household_experiment(survey, folds, steps, seed)
    print(table_text(found.rows()))
    if out:
        plots.write_metrics(found.rows(), out)
        confusion = survey.classes, found.guesses[OURS], survey.names
        plots.plot_confusion(*confusion, out / "confusion.png")
