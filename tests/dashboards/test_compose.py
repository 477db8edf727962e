"""The Compose file's services, run as plain processes with their own commands and environments."""

import math
import re
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

from dashboards.grafana.panels import DASHBOARDS
from meterwatch.api.subscribe import subscribe
from tests.conftest import skipping_if_unavailable
from tests.services.kafka import Kafka
from tests.services.prometheus import Prometheus
from tests.services.redis import Redis
from tests.services.server import Server, free_port, program, wait_for
from tests.services.worker import Worker

ROOT = Path(__file__).parents[2]
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
PANELS = {panel.title: panel for panels in DASHBOARDS.values() for panel in panels}


def local(text, ports):
    """The same text with default variables, and with loopback and free ports for addresses."""
    text = re.sub(r"\$\{\w+:-(\w*)\}", r"\1", text).replace("0.0.0.0", "127.0.0.1")
    return re.sub(r"[\w.]*:(\d{4,5})\b", lambda found: f"127.0.0.1:{ports[found[1]]}", text)


def environment(service, ports):
    return {name: local(value, ports) for name, value in SERVICES[service]["environment"].items()}


class ComposeKafka(Kafka):
    def __init__(self, folder, ports):
        super().__init__(folder, ports["9092"])
        self.variables = environment("kafka", ports) | {"KAFKA_LOG_DIRS": "data"}

    def properties(self):
        """The image's rule for turning variables into properties."""
        return {name[6:].lower().replace("_", "."): value for name, value in self.variables.items()}


class ComposeWorker(Worker):
    def __init__(self, folder, ports):
        super().__init__(folder)
        self.environment |= environment("worker", ports)
        self.environment["METERWATCH_METRICS_PORT"] = str(self.port)

    def command(self):
        return [sys.executable, "-m", "meterwatch", *SERVICES["worker"]["command"]]


class Simulator(Server):
    def command(self):
        return [sys.executable, "-m", "meterwatch", *SERVICES["simulator"]["command"]]

    def ready(self):
        return "Sending more" in self.log.read_text()


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    """After the simulator has been stopped and both workers have caught up."""
    folder = tmp_path_factory.mktemp("compose")
    ports = {port: free_port() for port in ("9092", "9093", "19092", "6379")}
    with skipping_if_unavailable(), ExitStack() as running:
        kafka = running.enter_context(ComposeKafka(folder / "kafka", ports))
        options = SERVICES["redis"]["command"][1:]
        running.enter_context(Redis(folder / "redis", ports["6379"], options=options))
        replicas = range(SERVICES["worker"]["deploy"]["replicas"])
        workers = [ComposeWorker(folder / f"worker{n}", ports) for n in replicas]
        for worker in workers:
            running.callback(worker.launch().kill)
        targets, rules = [w.address for w in workers], [ROOT / "dashboards/prometheus/rules.yml"]
        prometheus = running.enter_context(Prometheus(folder / "p", targets, rule_files=rules))
        wait_for(
            lambda: (
                all(worker.ready() for worker in workers)
                and len(prometheus.query("meterwatch_assigned_partitions > 0")) == 2
            ),
            "two ready workers",
        )
        simulator = Simulator(folder / "simulator")
        simulator.environment = environment("simulator", ports)
        running.enter_context(simulator)
        wait_for(lambda: prometheus.query("meterwatch_appliance_kwh_total > 0"), "appliances")
        assert simulator.stop(signal.Signals[SERVICES["simulator"]["stop_signal"]]) == 0
        confirmed = re.search(r"had confirmed ([\d,]+)", simulator.log.read_text())[1]
        counted = f"sum(meterwatch_readings_total) >= {confirmed.replace(',', '')}"
        wait_for(lambda: prometheus.query(counted), "every reading to be counted")
        wait_for(lambda: prometheus.query("sum(meterwatch_lag_messages) == 0"), "no lag")
        yield SimpleNamespace(prometheus=prometheus, workers=workers, brokers=kafka.brokers)


def shown(stack, title):
    """What a panel shows now, by legend."""
    values = {}
    for legend, query in PANELS[title].queries.items():
        query = re.sub(r"\$__\w+", "10m", query).replace("$job", "meterwatch")
        for found in stack.prometheus.query(query):
            name = legend.replace("{{", "{").replace("}}", "}").format(**found["metric"])
            values[name] = float(found["value"][1])
    return values


def eventually(check, stack):
    """Prometheus trails the workers by a scrape, and a busy machine makes it miss some."""
    deadline = time.monotonic() + 60
    while time.monotonic() < deadline:
        with suppress(AssertionError):
            return check(stack)
        time.sleep(0.5)
    return check(stack)


@pytest.mark.parametrize("title", PANELS)
def test_every_panel_has_data(stack, title):
    def numbers():
        return [value for value in shown(stack, title).values() if math.isfinite(value)]

    assert len(wait_for(numbers, "data", timeout=30)) >= len(PANELS[title].queries)


def check_against_the_alert_topic(stack):
    alerts = list(subscribe(brokers=stack.brokers, from_start=True, follow=False))
    closed = {alert.episode for alert in alerts if alert.status == "closed"}
    still_open = [a for a in alerts if a.status == "opened" and a.episode not in closed]
    thieves = {alert.meter_id for alert in still_open if alert.kind == "suspected_theft"}
    suspects = shown(stack, "Top suspected meters")
    assert +Counter(shown(stack, "Open episodes by kind")) == Counter(a.kind for a in still_open)
    assert shown(stack, "Suspected thefts") == {"open": len(thieves)}
    assert len(suspects) == min(len(thieves), 10) > 0
    assert set(suspects) <= thieves
    assert shown(stack, "Energy at stake")["at stake"] >= sum(suspects.values()) - 1e-6
    assert shown(stack, "Meters") == {"meters": 300}
    assert shown(stack, "Workers") == {"workers": 2}
    assert shown(stack, "Partitions owned") == {"owned": 24}
    assert sum(shown(stack, "Appliance shares").values()) == pytest.approx(1)

    published = Counter(alert.kind for alert in alerts)
    counted = stack.prometheus.query("sum by (kind) (meterwatch_alerts_total) > 0")
    assert {found["metric"]["kind"]: int(found["value"][1]) for found in counted} == published
    # Prometheus extrapolates an increase beyond its first and last scrape.
    assert +Counter(shown(stack, "Alerts published")) == pytest.approx(published, rel=0.3, abs=1)


def test_the_panels_agree_with_the_alert_topic(stack):
    eventually(check_against_the_alert_topic, stack)


def test_promtool_accepts_the_metrics_and_the_health_check_passes(stack):
    worker = stack.workers[0]
    metrics = worker.status("/metrics")[1] + "\n"
    command = [program("promtool"), "check", "metrics"]
    done = subprocess.run(command, input=metrics, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr) == (0, "")
    _, _, *check = SERVICES["worker"]["healthcheck"]["test"]
    check = [local(word, {"8000": worker.port}) for word in check]
    subprocess.run([sys.executable, *check], check=True)


def test_fleet_totals_hold_steady_through_a_rebalance(stack):
    eventually(check_against_the_alert_topic, stack)
    before = shown(stack, "Open episodes by kind"), shown(stack, "Meters")
    stack.workers[1].stop()

    def moved():
        assert (shown(stack, "Open episodes by kind"), shown(stack, "Meters")) == before
        held = f'meterwatch_meters{{instance="{stack.workers[0].address}", stream="interval"}}'
        return stack.prometheus.query(f"sum({held}) == 300")

    wait_for(moved, "one worker to hold every meter")


def test_ports_are_on_loopback_and_images_are_pinned():
    assert {port.split(":")[0] for s in SERVICES.values() for port in s.get("ports", [])} == {
        "127.0.0.1"
    }
    images = [service["image"] for service in SERVICES.values() if "image" in service]
    assert [image for image in images if not re.search(r":v?\d+\.\d+\.\d+", image)] == []
    mounts = [v.split(":")[0] for service in SERVICES.values() for v in service.get("volumes", [])]
    assert [path for path in mounts if path.startswith(".") and not (ROOT / path).is_dir()] == []
