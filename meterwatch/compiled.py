"""Compiles loops over arrays with numba, once per installation."""

import hashlib
import os
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., object])

_ROOT = Path(__file__).parents[1]
_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "meterwatch"
_OWN_IMPORT = re.compile(rb"^from ((?:meterwatch|producers|detectors|streams)\.[\w.]+) ", re.M)


@cache
def _fingerprint(module: str) -> str:
    """A digest of a module and of the project's modules that it imports from."""
    path = _ROOT.joinpath(*module.split(".")).with_suffix(".py")
    source = path.read_bytes() if path.exists() else b""
    imported = "".join(_fingerprint(name.decode()) for name in _OWN_IMPORT.findall(source))
    return hashlib.sha256(source + imported.encode()).hexdigest()[:16]


def kernel(function: Function) -> Function:
    """Compile on the first call, and keep the machine code for later runs.

    numba notices a change to a kernel's own file, but not to the kernels and constants that it
    takes from other files, so the cache folder is named for all of them.
    """
    numba.config.CACHE_DIR = str(_CACHE / _fingerprint(function.__module__))  # type: ignore[attr-defined]
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))
