import json
import re
import subprocess
from datetime import UTC, datetime
from pathlib import Path

import msgspec
import pytest
import yaml

from dashboards.contracts import HEADERS, MESSAGES
from dashboards.generate import generated
from meterwatch.messages import Alert
from meterwatch.topics import Topics
from streams.outputs import alert_output, rejected_output
from streams.stream import Refusal
from tests.conftest import skipping_if_unavailable
from tests.services.server import program

ROOT = Path(__file__).parents[2]
FILES = generated()


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_the_committed_copy_is_current(path):
    assert path.read_text("utf-8") == FILES[path], "run: python -m dashboards.generate"


@pytest.mark.parametrize("name", ["fleet", "pipeline"])
def test_panels_fill_whole_rows_and_each_has_a_unit_and_a_line_on_reading_it(name):
    panels = json.loads(FILES[ROOT / "dashboards" / "grafana" / "json" / f"{name}.json"])["panels"]
    cells = [
        (at["x"] + x, at["y"] + y)
        for at in (panel["gridPos"] for panel in panels)
        for x in range(at["w"])
        for y in range(at["h"])
    ]
    assert sorted(cells) == [(x, y) for x in range(24) for y in range(len(cells) // 24)]
    assert all(p["description"] and p["fieldConfig"]["defaults"]["unit"] for p in panels)


def test_the_documented_headers_are_those_that_the_worker_sends():
    now, topics = datetime(2024, 1, 1, tzinfo=UTC), Topics("meter")
    alert = Alert("i", "e", "A", "usage_drop", "opened", now, now, 1, 1, 1, "d", "1", "s")
    refusal = Refusal("late", "detail", [1])
    rejected = rejected_output(topics, (b"k" * 2000, b"{}"), refusal, ("topic", 0, 0))
    assert dict(alert_output(topics, alert).headers).keys() == HEADERS["alerts"].keys()
    assert dict(rejected.headers).keys() == HEADERS["rejected"].keys()


def test_the_manuals_examples_are_valid_messages_and_it_names_every_field():
    page = (ROOT / "docs" / "messages.md").read_text()
    for name, kind in MESSAGES.items():
        section = page.split(f"## `{getattr(Topics('meter'), name)}`")[1].split("\n## ")[0]
        examples = re.findall(r"```json\n(.*?)```", section, re.S)
        assert [type(msgspec.json.decode(text, type=kind)) for text in examples][:1] == [kind]
        assert [field for field in kind.__struct_fields__ if f"`{field}`" not in section] == []


@pytest.mark.parametrize(
    "arguments",
    [
        "check config dashboards/prometheus/prometheus.yml",
        "test rules tests/dashboards/rules.test.yml",
    ],
)
def test_promtool_passes(arguments):
    with skipping_if_unavailable():
        command = [program("promtool"), *arguments.split()]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


def test_every_alert_rule_has_a_runbook_entry_and_a_test_in_which_it_fires():
    (group,) = yaml.safe_load((ROOT / "dashboards/prometheus/rules.yml").read_text())["groups"]
    tests = yaml.safe_load((ROOT / "tests/dashboards/rules.test.yml").read_text())["tests"]
    fired = {c["alertname"] for t in tests for c in t["alert_rule_test"] if "exp_alerts" in c}
    entries = re.findall(r"^### (\w+)$", (ROOT / "docs" / "monitoring.md").read_text(), re.M)
    assert {rule["alert"] for rule in group["rules"] if "alert" in rule} == fired == set(entries)
