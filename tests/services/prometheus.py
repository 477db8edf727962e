"""A Prometheus server that scrapes workers."""

import json
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

from tests.services.server import Server, program


def get(url):
    with build_opener(ProxyHandler({})).open(url, timeout=30) as response:
        return response.read().decode()


class Prometheus(Server):
    """Scrapes `targets`, each host:port, as the job `meterwatch`."""

    def __init__(self, folder, targets, port=None, interval="1s", rule_files=()):
        super().__init__(folder, port)
        self.url = f"http://127.0.0.1:{self.port}"
        self.config = {
            "global": {"scrape_interval": interval, "evaluation_interval": interval},
            "rule_files": [str(path) for path in rule_files],
            "scrape_configs": [
                {"job_name": "meterwatch", "static_configs": [{"targets": list(targets)}]}
            ],
        }

    def command(self):
        (self.folder / "prometheus.yml").write_text(json.dumps(self.config))
        return [program("prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=data",
                f"--web.listen-address=127.0.0.1:{self.port}"]  # fmt: skip

    def ready(self):
        try:
            return bool(get(f"{self.url}/-/ready"))
        except OSError:
            return False

    def query(self, expression):
        """The result of an instant query: a list of {"metric": labels, "value": [time, text]}."""
        answer = get(f"{self.url}/api/v1/query?{urlencode({'query': expression})}")
        return json.loads(answer)["data"]["result"]
