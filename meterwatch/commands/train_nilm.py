"""`meterwatch train nilm`."""

from pathlib import Path
from typing import Annotated

import typer

from meterwatch.commands.file_options import FileFlags, Files, with_file_flags
from meterwatch.commands.options import Config, Models, Seed, Timezone

app = typer.Typer()


@app.command()
@with_file_flags
def nilm(
    files: Files,
    file_flags: FileFlags,
    out: Annotated[Path, typer.Option(help="The model is written to OUT/nilm, for --models OUT.")],
    steps: Annotated[int, typer.Option(min=1, help="Batches to learn from.")] = 2000,
    from_scratch: Annotated[
        bool, typer.Option("--from-scratch", help="Start anew, not from the shipped model.")
    ] = False,
    ablation_steps: Annotated[
        int, typer.Option(min=0, help="Also train the ablations, from scratch, for this long.")
    ] = 0,
    seed: Seed = 0,
    models: Models = None,
    timezone: Timezone = None,
    config: Config = None,
) -> None:
    """Train the appliance model on sub-metered homes: Parquet, CSV or REDD's folders."""
    from dashboards.appliances import home_tables
    from detectors.nilm import folders
    from detectors.nilm.evaluate import held_out_scores
    from detectors.nilm.homes import gridded_homes
    from detectors.nilm.model import Disaggregator, hop_slots
    from detectors.nilm.train import train_folder
    from detectors.runtime import model_folder
    from meterwatch.progress import console
    from meterwatch.settings import load_settings
    from producers.files import read_power

    settings = load_settings(config, models=models, timezone=timezone)
    homes = gridded_homes(read_power(files, file_flags.options(settings)), settings.max_kw * 1000)
    source = model_folder("nilm", settings.models)
    start = None if from_scratch else folders.load(source)
    compared = {} if from_scratch else {"pre-trained": Disaggregator.load(source)}
    train_folder(homes, out / "nilm", steps, seed, start, ablation_steps)
    compared["trained"] = Disaggregator.load(out / "nilm")
    hop = hop_slots(settings.power_lag_minutes)
    console.print(f"Wrote {out / 'nilm'}. On each home's test time, which training never saw:")
    figures = {
        home.name: {title: held_out_scores(model, home, hop) for title, model in compared.items()}
        for home in homes
    }
    print(home_tables(figures))
