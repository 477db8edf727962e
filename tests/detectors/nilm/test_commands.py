import json
import re
from pathlib import Path

import msgspec
import polars as pl
import pytest
from typer.testing import CliRunner

import meterwatch
from meterwatch.cli import app
from meterwatch.errors import MeterwatchError
from meterwatch.power_messages import APPLIANCES
from producers.simulator import Simulation


@pytest.fixture(autouse=True)
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = Simulation(1, 1).power_frame(range(1), range(1))
    frame.write_parquet("home.parquet")
    return frame


def run(line):
    return CliRunner().invoke(app, line.split(), catch_exceptions=False).stdout


def test_disaggregate_writes_every_slot_its_windows_and_a_plot(frame, tmp_path):
    shown = run("disaggregate home.parquet --out a.parquet --windows w.jsonl --plot day.png")
    slots = pl.read_parquet("a.parquet")
    assert slots.columns == ["meter_id", "start", *APPLIANCES]
    assert slots["start"].equals(frame["start"])
    assert shown.splitlines()[1].split()[1] == f"{frame['watts'].sum() / 1_200_000:.2f}"
    assert len(pl.read_ndjson("w.jsonl")) == 96 - 2
    assert (tmp_path / "day.png").read_bytes().startswith(b"\x89PNG")


def test_csv_in_and_out_gives_the_same_watts(frame):
    frame.sample(fraction=1, shuffle=True, seed=0).write_csv("home.csv")
    run("disaggregate home.parquet --out a.parquet")
    run("disaggregate home.csv --out b.csv")
    expected = pl.read_parquet("a.parquet")
    assert pl.read_csv("b.csv", schema=expected.schema).equals(expected)


def test_the_python_api_gives_the_commands_watts_and_alerts():
    frame = Simulation(1, 3, seed=1).power_frame(range(1), range(3))
    failed = pl.col("fridge") * (pl.int_range(pl.len()) > 45_000)
    frame = frame.select("meter_id", "start", watts=pl.col("watts") - failed)
    frame.write_parquet("home.parquet")
    run("disaggregate home.parquet --out a.parquet --alerts a.jsonl --power-lag-minutes 60")
    appliances, alerts = meterwatch.disaggregate(frame.reverse(), power_lag_minutes=60)
    assert appliances.equals(pl.read_parquet("a.parquet"))
    assert [(alert.kind, alert.status) for alert in alerts] == [("appliance_fault", "opened")]
    assert msgspec.json.Encoder().encode_lines(alerts) == Path("a.jsonl").read_bytes()


def test_the_python_api_refuses_interval_readings():
    with pytest.raises(MeterwatchError, match="holds interval readings"):
        meterwatch.disaggregate(Simulation(1, 1).frame())


def test_the_manuals_python_example_runs(frame):
    frame.write_parquet("house.parquet")
    page = (Path(meterwatch.__file__).parents[1] / "docs/appliances.md").read_text()
    (example,) = re.findall(r"```python\n(.*?)```", page, re.S)
    exec(example, names := {})
    assert (len(names["appliances"]), names["alerts"]) == (len(frame), [])


def test_a_model_trained_on_redds_own_folders_is_evaluated_with_its_ablations(frame, tmp_path):
    (folder := tmp_path / "house_9").mkdir()
    (folder / "labels.dat").write_text("1 mains\n2 refrigerator\n3 microwave\n")
    for channel, name in enumerate(("watts", "fridge", "microwave"), 1):
        columns = frame.select(pl.col("start").dt.epoch("s"), name)
        columns.write_csv(folder / f"channel_{channel}.dat", separator=" ", include_header=False)
    shown = run("train nilm house_9 --out mine --steps 2 --ablation-steps 1")
    assert shown.splitlines()[0].split() == ["MAE,", "W", "pre-trained", "trained"]
    run("evaluate nilm home.parquet --models mine --fit-baselines house_9 --out figures.json")
    (methods,) = json.loads((tmp_path / "figures.json").read_text()).values()
    assert list(methods) == [
        *("GAN", "GAN, short run", "Trad-GAN, short run", "no adversarial loss, short run"),
        *("combinatorial", "FHMM", "always zero", "best constant"),
    ]
    zero = methods["always zero"]["fridge"]
    assert (zero["f1"], zero["energy_error"], zero["power_accuracy"]) == (0, 1, 0.5)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("disaggregate home.parquet --out home.parquet", "would overwrite an input"),
        ("disaggregate home.parquet --out a.xlsx", "takes a .parquet or .csv"),
        ("disaggregate home.parquet --out no/a.csv", "there is no folder no"),
        ("disaggregate home.parquet --plot a.gif", "takes a .png"),
        ("disaggregate home.parquet --plot a.png --meter B", "no readings of 'B'"),
        ("disaggregate home.parquet --power-lag-minutes 61", "power_lag_minutes"),
        ("federate --out o", "give FILE"),
        ("federate --clients 2 --tls-ca a.pem --out o", "for TLS the server takes"),
        ("federate --clients 2 --listen 127.0.0.1 --out o", "must be HOST:PORT"),
    ],
)
def test_a_mistake_is_named(line, cause):
    with pytest.raises(MeterwatchError, match=cause):
        run(line)
