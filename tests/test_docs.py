"""The manual's examples run, its commands parse, and its links lead somewhere."""

import re
import shlex
import tomllib
from pathlib import Path

import click
import polars as pl
import pytest
import typer

from meterwatch.cli import app
from meterwatch.settings import Settings
from producers.simulator import Simulation
from tests.detectors.commanding import meterwatch
from tests.services.worker import Worker

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)


def commands(text):
    code = "\n".join(
        blocks(text, "sh") + re.findall(r"^    (meterwatch (?:.*\\\n)*.*)", text, re.M)
    )
    lines = re.findall(r"^meterwatch (.*)", code.replace("\\\n", ""), re.M)
    return [shlex.split(re.split(r" [>|] ", line)[0], comments=True) for line in lines]


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        assert not anchor or anchor in anchors(path), f"{target}#{anchor}"


@each_page
def test_every_command_has_the_flags_that_are_shown(page):
    for words in commands(page.read_text()):
        command = typer.main.get_command(app)
        while isinstance(command, click.Group):
            command = command.get_command(click.Context(command), words.pop(0))
        context = click.Context(command)
        assert command.make_parser(context).parse_args(words)[1] == []


@each_page
def test_every_settings_file_is_valid(page):
    for block in blocks(page.read_text(), "toml"):
        stored = tomllib.loads(block)
        if stored.keys() <= Settings.model_fields.keys():
            assert Settings(**stored).model_fields_set >= stored.keys()
        else:
            assert page.stem == "files"


@pytest.fixture
def own_files(tmp_path, monkeypatch):
    """A user's folder. Returns the meters that are being robbed."""
    monkeypatch.chdir(tmp_path)
    fleet = Simulation(meters=30, days=130, seed=3, event_share=1.0)
    fleet.frame().select("meter_id", "start", "kwh").write_csv("readings.csv")
    Path("inspections.csv").write_text(f"meter_id,outcome\n{fleet.meter_id(0)},no_access\n")
    return {event.meter_id for event in fleet.planted() if event.kind == "suspected_theft"}


def section(title):
    return (ROOT / "README.md").read_text().split(f"## {title}\n")[1].split("\n## ")[0]


def test_the_readmes_examples_for_files_run(own_files, capsys):
    scanned, *_ = [meterwatch(*words) for words in commands(section("Your own files"))]
    (example,) = blocks(section("Your own files"), "python")
    exec(example)
    assert len(capsys.readouterr().out.splitlines()) == len(scanned.stdout.splitlines()) > 10
    assert pl.read_csv("visits.csv")["meter_id"][0] in own_files
    assert Path("report.html").exists()
    assert Path("models/theft/model.onnx").exists()


def test_the_readmes_examples_for_streaming_run(own_files, pipeline):
    feed, worker, alerts = commands(section("Streaming"))
    assert pipeline.run(*feed).returncode == 0
    pipeline.worker(Worker, flags=worker[1:]).launch()
    pipeline.drain()
    shown = pipeline.run(*alerts, "--no-follow").stdout.splitlines()
    assert sorted(shown) == sorted(meterwatch("scan", "readings.csv").stdout.splitlines()) != []
