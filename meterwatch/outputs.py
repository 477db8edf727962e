"""The files that a command is told to write."""

import sys
from collections.abc import Iterable
from pathlib import Path

from meterwatch.errors import SettingsError


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse, before the work, a path that cannot be written or that holds what must be kept."""
    kept, written = [path for path in inputs if path and path.exists()], set()
    for path in filter(None, outputs):
        if path.is_dir():
            raise SettingsError(f"cannot write {path}: it is a folder")
        if not path.parent.is_dir():
            raise SettingsError(f"cannot write {path}: there is no folder {path.parent}")
        if path.exists() and not path.is_file():
            continue  # a device or a pipe holds nothing
        if path.exists() and any(map(path.samefile, kept)):
            raise SettingsError(f"writing {path} would overwrite an input")
        if path.resolve() in written:
            raise SettingsError(f"{path} is named for two outputs")
        written.add(path.resolve())


def write_result(result: bytes, out: Path | None) -> None:
    if out:
        out.write_bytes(result)
    else:
        sys.stdout.buffer.write(result)
        sys.stdout.flush()
