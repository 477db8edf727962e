"""`meterwatch train theft`."""

import typer

from meterwatch.commands.file_options import FileFlags, Files, with_file_flags
from meterwatch.commands.options import Config, Seed, Timezone
from meterwatch.commands.training_options import (
    Epochs,
    FromScratch,
    Injected,
    ModelsOut,
    Size,
    TheftLabels,
)

app = typer.Typer()


@app.command()
@with_file_flags
def theft(
    files: Files,
    file_flags: FileFlags,
    out: ModelsOut,
    labels: TheftLabels = None,
    injected: Injected = False,
    size: Size = "small",
    from_scratch: FromScratch = False,
    epochs: Epochs = None,
    seed: Seed = 0,
    timezone: Timezone = None,
    config: Config = None,
) -> None:
    """Train the model that ranks leads on known thieves or, with no labels, the alerts' model."""
    from detectors.adapting.comparison import compare
    from detectors.adapting.tuning import Recipe, train_theft
    from detectors.customers.samples import labelled_customers
    from detectors.customers.train import fit_customers, save_customers
    from detectors.experiments.metrics import ranking_metrics
    from detectors.histories import read_homes
    from detectors.labels import theft_labels
    from detectors.tables import table_text
    from meterwatch.progress import console
    from meterwatch.settings import load_settings

    settings = load_settings(config, timezone=timezone)
    options = file_flags.options(settings)
    verdicts = theft_labels(files, labels, options, injected)
    homes = read_homes(files, options, settings)
    out.mkdir(parents=True, exist_ok=True)
    if verdicts:
        customers = labelled_customers(homes, verdicts)
        tensors, thief = customers.tensors(), customers.thief
        fitted = fit_customers(tensors, thief, customers.weeks, size, epochs, seed)
        save_customers(fitted, customers, out)
        held = thief[fitted.held_out]
        print(
            table_text([{"held-out customers": len(held), **ranking_metrics(held, fitted.logits)}])
        )
        console.print(f"Wrote {out / 'customers'}. Rank meters with: leads --all --models {out}")
    else:
        console.print("No labels, so the meters are taken as honest and thefts are injected.")
        held_out = train_theft(homes, Recipe(epochs, seed, from_scratch, size), out)
        print(table_text(compare("theft", held_out, out, settings, seed)))
        console.print(f"Wrote {out / 'theft'}. Use it with: --models {out}")
