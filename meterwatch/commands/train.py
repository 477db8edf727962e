"""`meterwatch train MODEL`: each model has its own module, `train_MODEL`."""

import typer

from meterwatch.cli import Commands


class Models(Commands):
    module_prefix = "train_"
    names = ("faults", "theft", "nilm", "households")


app = typer.Typer(cls=Models, no_args_is_help=True)


@app.callback()
def train() -> None:
    """Train a model on your own files."""
