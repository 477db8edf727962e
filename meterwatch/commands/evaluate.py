"""`meterwatch evaluate MODEL`: each model has its own module, `evaluate_MODEL`."""

import typer

from meterwatch.cli import Commands


class Models(Commands):
    module_prefix = "evaluate_"
    names = ("faults", "theft", "nilm", "households", "hypergraph")


app = typer.Typer(cls=Models, no_args_is_help=True)


@app.callback()
def evaluate() -> None:
    """Repeat a paper's experiment on your own files, beside its baselines."""
