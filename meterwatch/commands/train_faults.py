"""`meterwatch train faults`."""

import typer

from meterwatch.commands.file_options import FileFlags, Files, with_file_flags
from meterwatch.commands.options import Config, Seed, Timezone
from meterwatch.commands.training_options import Epochs, FaultLabels, FromScratch, ModelsOut

app = typer.Typer()


@app.command()
@with_file_flags
def faults(
    files: Files,
    file_flags: FileFlags,
    out: ModelsOut,
    labels: FaultLabels = None,
    from_scratch: FromScratch = False,
    epochs: Epochs = None,
    seed: Seed = 0,
    timezone: Timezone = None,
    config: Config = None,
) -> None:
    """Train the fault model on your meters, with injected faults and any that you know of."""
    from detectors.adapting.comparison import compare
    from detectors.adapting.tuning import Recipe, train_faults
    from detectors.histories import read_homes
    from detectors.labels import fault_labels
    from detectors.tables import table_text
    from meterwatch.progress import console
    from meterwatch.settings import load_settings

    settings = load_settings(config, timezone=timezone)
    options = file_flags.options(settings)
    known = fault_labels(labels, options) if labels else {}
    homes = read_homes(files, options, settings)
    out.mkdir(parents=True, exist_ok=True)
    held_out = train_faults(homes, known, Recipe(epochs, seed, from_scratch), out)
    print(table_text(compare("faults", held_out, out, settings, seed, known)))
    console.print(f"Wrote {out / 'faults'}. Use it with: --models {out}")
