"""`meterwatch evaluate hypergraph`: the L0 hypergraph beside its paper's three baselines."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from meterwatch.commands.file_options import FileFlags, Files, with_file_flags
from meterwatch.commands.options import Config, Seed, Timezone

app = typer.Typer()


@app.command()
@with_file_flags
def hypergraph(
    files: Files,
    file_flags: FileFlags,
    labels: Annotated[
        Path | None,
        Option(help="A table of meter_id and flag or outcome.", show_default="the FLAG column"),
    ] = None,
    out: Annotated[Path | None, Option(help="A folder for the table and its plot.")] = None,
    shares: Annotated[str, Option(help="The shares of labels to show.")] = "0.02,0.05,0.1,0.2",
    gammas: Annotated[str, Option(help="Tried with 10% labelled.")] = "0.4,0.6,0.8,0.9,0.99",
    repeats: Annotated[int, Option(min=1, max=100, help="Draws of the labels.")] = 5,
    neighbours: Annotated[
        int | None,
        Option(min=2, max=500, help="For every method.", show_default="by the fleet's size"),
    ] = None,
    series: Annotated[
        bool, Option("--series", help="Compare the daily series themselves, as the paper does.")
    ] = False,
    seed: Seed = 0,
    timezone: Timezone = None,
    config: Config = None,
) -> None:
    """Spread a share of the labels over the rest: accuracy, NMI and AUC for four methods."""
    from detectors.hypergraph.customers import labelled_days
    from detectors.hypergraph.evaluate import compare, plot, table
    from meterwatch.settings import load_settings

    chosen = _fractions(shares, "--shares"), _fractions(gammas, "--gammas")
    settings = load_settings(config, timezone=timezone)
    if out:
        out.mkdir(parents=True, exist_ok=True)
    kwh, thief = labelled_days(files, labels, file_flags.options(settings), settings)
    results = compare(kwh, thief, *chosen, repeats, seed, series, neighbours)
    print(table(results))
    if out:
        results.write_csv(out / "hypergraph.csv")
        plot(results, out / "hypergraph.png")


def _fractions(text: str, flag: str) -> list[float]:
    try:
        values = sorted({float(part) for part in text.split(",")})
    except ValueError:
        values = []
    if not values or not all(0 < value <= 0.999 for value in values):
        raise typer.BadParameter("give numbers above 0 and below 1, as 0.1,0.5", param_hint=flag)
    return values
