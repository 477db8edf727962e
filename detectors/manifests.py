"""A model folder's `model.json`, for the models that do not run in the engine."""

from pathlib import Path
from typing import Any, TypeVar

import msgspec

from meterwatch.errors import InputError

Kind = TypeVar("Kind", bound=msgspec.Struct)


def read_model(
    folder: Path, name: str, version: int, kind: type[Kind], *networks: str
) -> tuple[Kind, list[bytes]]:
    """The manifest of the model `name` in format `version`, and the bytes of its networks."""
    try:
        found = msgspec.json.decode((folder / "model.json").read_bytes(), type=dict[str, Any])
        if (found.get("model"), found.get("format")) != (name, version):
            raise InputError(
                f"{folder} holds format {found.get('format')} of the {found.get('model')} model,"
                f" and this release reads format {version} of the {name} model"
            )
        return msgspec.convert(found, kind), [(folder / file).read_bytes() for file in networks]
    except (OSError, msgspec.DecodeError) as error:
        raise InputError(f"cannot read the {name} model in {folder}: {error}") from None


def write_model(folder: Path, manifest: msgspec.Struct) -> None:
    (folder / "model.json").write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")
