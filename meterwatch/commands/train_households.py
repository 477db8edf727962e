"""`meterwatch train households`."""

import typer

from meterwatch.commands.file_options import FileFlags, Files, with_file_flags
from meterwatch.commands.options import Config, Seed, Timezone
from meterwatch.commands.training_options import (
    ModelsOut,
    Positive,
    Steps,
    TraitColumn,
    TraitLabels,
)

app = typer.Typer()


@app.command()
@with_file_flags
def households(
    files: Files,
    file_flags: FileFlags,
    labels: TraitLabels,
    out: ModelsOut,
    column: TraitColumn = None,
    positive: Positive = None,
    steps: Steps = None,
    seed: Seed = 0,
    timezone: Timezone = None,
    config: Config = None,
) -> None:
    """Learn a household trait from any column of labels, for classify."""
    from detectors.histories import read_homes
    from detectors.households.model import NAME
    from detectors.households.survey import survey_of
    from detectors.households.train import fit_households, save_households
    from detectors.labels import trait_labels
    from meterwatch.progress import console
    from meterwatch.settings import load_settings

    settings = load_settings(config, timezone=timezone)
    options = file_flags.options(settings)
    trait, values = trait_labels(labels, column, options)
    survey = survey_of(read_homes(files, options, settings), trait, values, positive or ())
    out.mkdir(parents=True, exist_ok=True)
    save_households(fit_households(survey, steps, seed), survey, out / NAME)
    console.print(f"Wrote {out / NAME}. Use it with: classify --models {out}")
    console.print("To see how often it is right on other homes, run: evaluate households")
