"""Compiles loops over arrays with numba, once per installation."""

import hashlib
import os
import re
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event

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
    """Compile on the first call, and keep the machine code for later runs."""
    return _compile(function, counts_references=True)


def lean_kernel(function: Function) -> Function:
    """A kernel that makes and returns no array.

    It skips numba's reference counts, which cost more than a small function's own work.
    """
    return _compile(function, counts_references=False)


def _compile(function: Function, counts_references: bool) -> Function:
    # numba notices a change to a kernel's own file, but not to the kernels and constants that it
    # takes from other files, so the cache folder is named for all of them.
    folder = _CACHE / _fingerprint(function.__module__)
    numba.config.CACHE_DIR = str(folder)  # type: ignore[attr-defined]
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": counts_references}
    options |= {"cache": True, "no_cfunc_wrapper": True}
    return cast(Function, numba.njit(**options)(function))


class _Notice(event.Listener):
    """Explains the pause of a first run to a person at a terminal."""

    shown = False

    def on_start(self, _: event.Event) -> None:
        if not self.shown and sys.stderr.isatty():
            print("Compiling for this machine. Later runs start at once.", file=sys.stderr)
        self.shown = True

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())
