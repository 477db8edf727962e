"""The `meterwatch` command: finds the module of the chosen command and reports its errors."""

import gc
import sys
from importlib import import_module
from typing import ClassVar

import click
import typer
from typer.core import TyperGroup

from meterwatch.errors import MeterwatchError
from meterwatch.memory import reuse_memory

TRAINING_PACKAGES = {"torch", "onnx", "sklearn", "imblearn", "lightgbm", "matplotlib", "flwr"}


class Commands(TyperGroup):
    """Commands that are imported when they are asked for: each is `app` in its own module."""

    module_prefix = ""
    names: ClassVar[tuple[str, ...]] = (
        *("demo", "scan", "convert", "feed", "worker", "alerts", "rejected", "forget"),
        *("leads", "explain", "classify", "disaggregate"),
        *("train", "evaluate", "calibrate", "federate"),
    )

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.names)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        module = f"meterwatch.commands.{self.module_prefix}{cmd_name}"
        if cmd_name not in self.names:
            return None
        command = typer.main.get_command(import_module(module).app)
        command.name = cmd_name
        command.params = [p for p in command.params if not str(p.name).endswith("_completion")]
        return command


app = typer.Typer(
    cls=Commands, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"meterwatch {version('meterwatch')}")
        raise typer.Exit


@app.callback()
def root(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    """Find theft and faults in smart-meter data as it streams."""


def main() -> None:
    reuse_memory()
    try:
        app()
    except (MeterwatchError, OSError) as error:
        sys.exit(f"meterwatch: {error}")
    except ModuleNotFoundError as error:
        if error.name not in TRAINING_PACKAGES:
            raise
        sys.exit(f'meterwatch: this needs {error.name}: in a clone, run pip install ".[train]"')
    finally:
        # Collecting the libraries' objects at exit takes a third of a short command's time.
        # Training's own would report them as leaks.
        if TRAINING_PACKAGES.isdisjoint(sys.modules):
            gc.freeze()
