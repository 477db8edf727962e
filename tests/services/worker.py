"""A meterwatch worker as a child process."""

import sys
from pathlib import Path
from urllib.error import HTTPError

from prometheus_client.parser import text_string_to_metric_families

from tests.services.prometheus import get
from tests.services.server import Server


class Worker(Server):
    """`settings` become METERWATCH_* variables. `start` waits for readiness; `launch` does not."""

    def __init__(self, folder, module=("meterwatch",), flags=(), **settings):
        super().__init__(folder)
        self.address = f"127.0.0.1:{self.port}"
        self.arguments = [*module, "worker", "--metrics-port", self.port, *flags]
        self.environment = {f"METERWATCH_{name.upper()}": str(v) for name, v in settings.items()}
        self.environment["PYTHONPATH"] = str(Path(__file__).parents[2])

    def command(self):
        return [sys.executable, "-m", *self.arguments]

    def status(self, path):
        """The HTTP status and text, or (None, "") if nothing answers."""
        try:
            return 200, get(f"http://{self.address}{path}").strip()
        except HTTPError as error:
            return error.code, error.read().decode().strip()
        except OSError:
            return None, ""

    def ready(self):
        return self.status("/readyz")[0] == 200

    def samples(self):
        families = text_string_to_metric_families(self.status("/metrics")[1] + "\n")
        return [sample for family in families for sample in family.samples]

    def metric(self, name, **labels):
        """The sum of the series that have these labels."""
        return sum(
            sample.value
            for sample in self.samples()
            if sample.name == name and labels.items() <= sample.labels.items()
        )
