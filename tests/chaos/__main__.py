"""The long chaos run, with the default session timeout: python -m tests.chaos [--seed N]"""

import argparse
import random
import shutil
import tempfile
from pathlib import Path

from meterwatch.settings import Settings
from tests.chaos.crashing import STEPS
from tests.chaos.scenario import run

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seed", type=int, default=1)
parser.add_argument("--kills", type=int, default=50)
arguments = parser.parse_args()

plan = [("kill",), ("kill",), ("kill",), ("kill",), ("kill_while_joining",)] * arguments.kills
plan = plan[: arguments.kills] + 2 * [
    *(("crash_at", step) for step in STEPS if step != "expired"),
    *(("freeze",), ("restart_kafka",), ("restart_redis",), ("restore_older_redis",)),
    *(("empty_redis",), ("with_no_worker_left", "older"), ("with_no_worker_left", "empty")),
    *(("join",), ("leave",)),
]
random.Random(arguments.seed).shuffle(plan)
session_seconds = Settings.model_fields["session_seconds"].default
folder = tempfile.mkdtemp(prefix="chaos")
print(f"A failed run leaves its logs in {folder}", flush=True)
settings = {"session_seconds": session_seconds, "partitions": 4, "checkpoint_seconds": 1}
faults = run(Path(folder), plan, arguments.seed, days_a_second=1, **settings)
shutil.rmtree(folder)
seconds = sorted(faults.takeover_seconds)
print(
    f"Takeover after kill -9: median {seconds[len(seconds) // 2]:.1f} s, most {seconds[-1]:.1f} s"
)
