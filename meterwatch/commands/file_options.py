"""The flags that settle what a file leaves open, for every command that reads files."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Option

if TYPE_CHECKING:
    from meterwatch.settings import Settings
    from producers.files import ReadOptions

_FILES_HELP = "Meter files, archives or folders; - is standard input."
Files = Annotated[list[Path], Argument(metavar="FILE...", help=_FILES_HELP, show_default=False)]
OptionalFiles = Annotated[list[Path] | None, Argument(metavar="[FILE]...", help=_FILES_HELP)]


def _flag(text: str, *names: str, metavar: str | None = None) -> Any:
    return Option(*names, help=text, metavar=metavar, rich_help_panel="Reading files")


@dataclass(frozen=True)
class FileFlags:
    layout: Annotated[Path | None, _flag("A TOML file that holds any of these options.")] = None
    columns: Annotated[
        str | None, _flag("Names for the columns of a file with no header.", metavar="A,B,C")
    ] = None
    meter_column: Annotated[str | None, _flag("The column of meter ids.", metavar="NAME")] = None
    time_column: Annotated[
        str | None, _flag("The column of stamps, or two as DATE,TIME.", metavar="NAME")
    ] = None
    value_column: Annotated[
        str | None, _flag("The column of use, or several to add up, as A,B.", metavar="NAME")
    ] = None
    export_column: Annotated[str | None, _flag("The column of exports.", metavar="NAME")] = None
    channels: Annotated[
        str | None,
        _flag("Each channel's role: import, export, net or ignore.", metavar="1=import,..."),
    ] = None
    meter_id: Annotated[
        str | None, _flag("The id for files with no meter column.", metavar="ID")
    ] = None
    unit: Annotated[
        str | None, _flag("Wh, kWh or MWh; or W, kW or MW for mean power.", metavar="UNIT")
    ] = None
    minutes: Annotated[int | None, _flag("The length of an interval; 1440 is a day.")] = None
    stamps: Annotated[
        Literal["start", "end"] | None, _flag("The end of its interval that a stamp marks.")
    ] = None
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, _flag("How to read a date such as 01/02/03.")
    ] = None
    decimal: Annotated[Literal["point", "comma"] | None, _flag("The decimal mark.")] = None
    cumulative: Annotated[
        bool | None,
        _flag("Values are a register's running total.", "--cumulative/--no-cumulative"),
    ] = None
    net: Annotated[
        bool | None, _flag("A negative value is an export, or else an error.", "--net/--no-net")
    ] = None
    encoding: Annotated[
        str | None, _flag("For text that is not UTF-8, such as cp1252.", metavar="NAME")
    ] = None
    sheet: Annotated[str | None, _flag("The one Excel sheet to read.", metavar="NAME")] = None

    def options(self, settings: "Settings") -> "ReadOptions":
        """Lay the flags over the layout file."""
        from producers.files.options import load_options

        given = {name: value for name, value in vars(self).items() if value is not None}
        layout = given.pop("layout", None)
        shared = {"timezone": settings.timezone, "max_kw": settings.max_kw, "by_time": False}
        return load_options(layout, given | shared)


def with_file_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Show a command's `file_flags: FileFlags` parameter to Typer as the flags themselves."""
    own = inspect.signature(command, eval_str=True).parameters
    flags = {
        name: parameter.replace(kind=parameter.KEYWORD_ONLY)
        for name, parameter in inspect.signature(FileFlags).parameters.items()
        if name not in own
    }

    @wraps(command)
    def run(**arguments: Any) -> None:
        given = FileFlags(**{name: arguments.pop(name) for name in flags})
        command(file_flags=given, **arguments)

    parameters = [*(p for name, p in own.items() if name != "file_flags"), *flags.values()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
