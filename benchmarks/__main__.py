"""`python -m benchmarks [PART...] [--quick]` prints the table of docs/benchmarks.md."""

import argparse
import os
import platform
import sys
import tempfile
import traceback
from dataclasses import replace
from pathlib import Path

from benchmarks import commands, latency, scale, throughput
from benchmarks.backlog import Stack
from benchmarks.figures import QUICK, Sizes
from benchmarks.homes import Homes
from meterwatch.progress import console
from tests.services.kafka import Kafka
from tests.services.redis import Redis

PARTS = {
    "peers": throughput.peers,
    "lists": throughput.lists,
    "workers": throughput.two_workers,
    "files": commands.files,
    "commands": commands.every_command,
    "latency": latency.caught_up,
    "scale": scale.large_fleet,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--quick", action="store_true", help="small sizes, to try a change")
    parser.add_argument(
        "--large-fleet", type=int, metavar="METERS", help="needs 20 KB of memory each"
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"no such part: {', '.join(unknown)}")
    sizes = QUICK if arguments.quick else Sizes()
    sizes = replace(sizes, large_fleet=arguments.large_fleet or sizes.large_fleet)

    processor = Path("/proc/cpuinfo").read_text().split("model name")[-1].splitlines()[0]
    print(f"{processor.strip(chr(9) + ': ')}, {os.cpu_count()} cores, ", end="")
    print(f"Python {platform.python_version()}\n\n| Measure | Result | Target |\n|---|---|---|")
    with (
        tempfile.TemporaryDirectory() as scratch,
        Kafka(Path(scratch, "kafka")) as kafka,
        Redis(Path(scratch, "redis")) as redis,
    ):
        console.print(f"Giving {sizes.homes} homes a year of history.")
        stack = Stack(kafka, redis, Homes(sizes.homes), Path(scratch))
        failed = []
        for part in arguments.parts or PARTS:
            try:
                for figure in PARTS[part](stack, sizes):
                    print(figure, flush=True)
            except (RuntimeError, TimeoutError):
                traceback.print_exc()
                failed.append(part)
    if failed:
        sys.exit(f"These parts failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
