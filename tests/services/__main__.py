"""Runs Kafka, Redis and Prometheus on loopback until Ctrl-C, keeping their data in .stack/."""

import signal
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

from tests.services.kafka import Kafka
from tests.services.prometheus import Prometheus
from tests.services.redis import Redis
from tests.services.server import Unavailable

WORKER_PORTS = range(8000, 8004)


def main():
    folder = Path(".stack")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    targets = [f"127.0.0.1:{port}" for port in WORKER_PORTS]
    rules = sorted(Path(__file__).parents[2].glob("dashboards/**/rules.yml"))
    with suppress(KeyboardInterrupt), ExitStack() as running:
        servers = (
            Redis(folder / "redis", 6379, options=("--save", "60 1")),
            Prometheus(folder / "prometheus", targets, 9090, "5s", rules),
            Kafka(folder / "kafka", 9092),
        )
        for server in servers:
            running.callback(server.start().stop)
            print(f"{type(server).__name__:<11} 127.0.0.1:{server.port}", flush=True)
        print(f"Prometheus scrapes workers on {', '.join(targets)}. Ctrl-C stops all three.")
        sys.stdout.flush()
        while not (ended := [server for server in servers if server.process.poll() is not None]):
            time.sleep(1)
        sys.exit(f"{type(ended[0]).__name__} ended: see {ended[0].log}")


if __name__ == "__main__":
    try:
        main()
    except Unavailable as error:
        sys.exit(f"cannot start the stack: {error}")
