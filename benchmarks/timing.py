"""One whole command, start-up included."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple


class Timing(NamedTuple):
    seconds: float
    cpu_seconds: float


def time_command(line: str, folder: Path, variables: Mapping[str, str]) -> Timing:
    """Runs `meterwatch LINE` in the folder."""
    before, began = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.monotonic()
    done = subprocess.run(
        [sys.executable, "-m", "meterwatch", *line.split()],
        env={**os.environ, **variables},
        cwd=folder,
        capture_output=True,
        check=False,
    )
    if done.returncode:
        raise RuntimeError(f"meterwatch {line} failed:\n{done.stderr.decode()}")
    spent = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return Timing(time.monotonic() - began, spent)
