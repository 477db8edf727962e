from pathlib import Path
from typing import Annotated

import typer

from meterwatch.commands.file_options import FileFlags, Files, with_file_flags
from meterwatch.commands.options import Config, Timezone
from meterwatch.outputs import check_outputs

app = typer.Typer()


@app.command()
@with_file_flags
def convert(
    files: Files,
    file_flags: FileFlags,
    out: Annotated[
        Path | None, typer.Option(help="The CSV file to write.", show_default="standard output")
    ] = None,
    timezone: Timezone = None,
    config: Config = None,
) -> None:
    """Write what was read from meter files as one tidy CSV file."""
    from meterwatch.errors import SettingsError
    from meterwatch.settings import load_settings
    from producers.files import holds_power, read_kept, read_power
    from producers.files.writing import write_csv

    options = file_flags.options(load_settings(config, timezone=timezone))
    if out and out.suffix.lower() in (".parquet", ".xlsx", ".jsonl", ".json", ".gz", ".zip"):
        raise SettingsError(f"--out is written as CSV, so it cannot be named {out.name}")
    out = None if str(out) == "-" else out
    check_outputs([out], files)
    read = read_power if holds_power(files[0], options) else read_kept
    write_csv(read(files, options), out)
