"""A model folder's `model.json`."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec

from meterwatch.errors import InputError

Kind = TypeVar("Kind", bound=msgspec.Struct)


def read_model(
    folder: Path, name: str, newest: int, kind: type[Kind], *files: str
) -> tuple[Kind, list[bytes]]:
    """The manifest of the model `name`, in any format up to `newest`, and the bytes of `files`."""
    try:
        found = msgspec.json.decode((folder / "model.json").read_bytes(), type=dict[str, Any])
        if found.get("model") != name or found.get("format") not in range(1, newest + 1):
            raise InputError(
                f"{folder} holds format {found.get('format')} of the {found.get('model')} model,"
                f" and this release reads the {name} model up to format {newest}"
            )
        return msgspec.convert(found, kind), [(folder / file).read_bytes() for file in files]
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"cannot read the {name} model in {folder}: {error}") from None


def write_model(folder: Path, manifest: msgspec.Struct) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.json").write_bytes(msgspec.json.encode(manifest) + b"\n")
