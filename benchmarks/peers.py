"""Runs a contender on a backlog. Their pins conflict with ours, so they have an environment."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

from benchmarks.backlog import Backlog, Run
from meterwatch.messages import Alert
from producers.kafka.client import admin_client

ROOT = Path(__file__).parents[1]
PEERS = ("bytewax==0.21.1", "quixstreams==3.28.1")
# What the worker sets for itself.
ALLOCATOR = {
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_THRESHOLD_": str(2**23),
    "MALLOC_TRIM_THRESHOLD_": str(2**26),
}


@cache
def peers_python() -> Path:
    folder = ROOT / ".stack" / "peers"
    python, uv = folder / "bin" / "python", Path(sys.executable).with_name("uv")
    if not python.exists():
        subprocess.run([uv, "venv", "--quiet", "--python", sys.executable, folder], check=True)
    install = [uv, "pip", "install", "--quiet", "--python", python, "--editable", ROOT, *PEERS]
    subprocess.run(install, check=True)
    return python


def run_contender(module: str, backlog: Backlog, expected: list[Alert]) -> Run:
    topic = f"{backlog.topics.alerts}.{module}"
    with admin_client(backlog.settings) as admin:
        admin.create_topics({topic: {"num_partitions": 12}}, wait_for_metadata=True)
    backlog.store_history()
    done = subprocess.run(
        [peers_python(), "-m", f"benchmarks.contenders.{module}", topic, str(backlog.readings)],
        env=os.environ
        | {f"METERWATCH_{name.upper()}": value for name, value in backlog.where.items()}
        | ALLOCATOR
        | {"PYTHONPATH": str(ROOT)},
        cwd=backlog.stack.folder,
        capture_output=True,
        check=False,
        timeout=1800,
    )
    if done.returncode:
        raise RuntimeError(f"{module} failed:\n{done.stderr.decode()}")
    backlog.check_alerts(module, expected, topic)
    return Run(backlog.readings, float(done.stdout.split()[-1]))
