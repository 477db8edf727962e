import csv
import io

import polars as pl
import pytest
from typer.testing import CliRunner

from meterwatch.cli import app
from meterwatch.errors import InputError
from meterwatch.settings import Settings
from streams.intervals import interval_layout
from streams.routing import home_partitions
from streams.store.connection import connect
from streams.store.mirror import Mirror
from tests.dashboards.fleets import THIEF, robbed, street
from tests.detectors.commanding import meterwatch
from tests.streams.engine.driving import Run, series

FORMULA = '=HYPERLINK("a","b")'
READINGS = street(series(robbed(51) / 2, meter_id=FORMULA).with_columns(pl.col("kwh").round(3)))


@pytest.fixture(scope="module")
def readings(tmp_path_factory):
    path = tmp_path_factory.mktemp("leads") / "readings.parquet"
    READINGS.write_parquet(path)
    return path


def rows(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_the_list_is_cut_priced_and_safe_in_a_spreadsheet(readings):
    first, second = rows(meterwatch("leads", readings, "--top", 2, "--price", 0.25))
    assert list(first)[:6] == [
        "meter_id",
        "probability",
        "kwh_at_stake",
        "episode",
        "since",
        "reasons",
    ]
    assert (first["meter_id"], second["meter_id"]) == (THIEF, "'" + FORMULA)
    money = float(first["kwh_at_stake"]) / 4
    assert float(first["money_at_stake"]) == pytest.approx(money, abs=0.01)
    assert float(first["expected_money"]) == pytest.approx(
        money * float(first["probability"]), abs=0.01
    )


def test_a_list_filled_in_by_a_spreadsheet_is_the_next_inspections_file(readings, tmp_path):
    visits = rows(meterwatch("leads", readings, "--top", 3))
    filled = [("No Access", "13/05/2024"), (" Theft", "09/05/2024"), ("", "")]
    with (tmp_path / "done.csv").open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerow([*visits[0], "Outcome", "Date"])
        writer.writerows(
            [*visit.values(), *more] for visit, more in zip(visits, filled, strict=True)
        )
    result = meterwatch("leads", readings, "--inspections", tmp_path / "done.csv")
    leads = rows(result)
    assert (len(leads), leads[0]["meter_id"], leads[0]["last_outcome"]) == (13, THIEF, "no_access")
    assert f"Held back: 1.\n  {FORMULA}: theft was found on 9 May 2024\n" in result.stderr


def test_an_audit_shows_each_groups_visits_and_changes_no_lead(readings, tmp_path):
    groups = [f"h{n:02d},Std,house" for n in range(7)] + [f"{THIEF},Std,flat", "h07,ToU,flat"]
    (tmp_path / "groups.csv").write_text("\n".join(["meter_id,tariff,Dwelling", *groups]))
    flags = "--audit", tmp_path / "groups.csv", "--audit-by", "dwelling"
    audited = meterwatch("leads", readings, "--top", 2, *flags)
    assert audited.stdout == meterwatch("leads", readings, "--top", 2).stdout
    lines = {cells[0]: cells for cells in map(str.split, audited.stderr.splitlines()) if cells}
    assert [(*lines[name][1:3], lines[name][-1]) for name in ("flat", "house")] == [
        ("2", "1", "3.5"),
        ("7", "0", "0.0"),
    ]


@pytest.mark.parametrize(
    ("flag", "text", "message"),
    [
        (
            "--inspections",
            "meter_id,outcome\nh01,clean\nh02,stolen",
            "line 3: the outcome 'stolen'",
        ),
        ("--inspections", "meter_id,outcome\n,clean", "line 2: the outcome has no meter_id"),
        ("--inspections", "meter_id,outcome\n17,clean", "none of the inspected meters has"),
        ("--inspections", "meter_id,outcome,date\nh01,clean,soon", "'soon' is not a date"),
        ("--inspections", "meter_id,note\nh01,clean", "'outcome' is not among"),
        ("--audit", "meter_id,a,b\nh01,x,y", "--audit-by; beside meter_id it has a, b"),
        ("--audit", "meter_id,group\nh01,x\nh01,y", "'h01' is in more than one group"),
        ("--audit", "meter_id,group\n17,x", "none of the meters in the file of groups"),
    ],
)
def test_an_unusable_table_is_refused_with_the_cause(readings, tmp_path, flag, text, message):
    (tmp_path / "table.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        meterwatch("leads", readings, flag, tmp_path / "table.csv", "--out", tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()


def test_an_inspections_file_with_only_its_header_changes_nothing(readings, tmp_path):
    (tmp_path / "none.csv").write_text("meter_id,outcome,date\n")
    result = meterwatch("leads", readings, "--inspections", tmp_path / "none.csv")
    assert result.stdout == meterwatch("leads", readings).stdout


def test_flags_that_contradict_are_refused(readings):
    for flags in (["--all", "--top", "3"], ["--price", "nan"]):
        assert CliRunner().invoke(app, ["leads", str(readings), *flags]).exit_code == 2


def test_the_live_fleet_gives_the_files_list_and_redis_is_only_read(readings, redis, tmp_path):
    settings = Settings(redis=redis.url, timezone="Europe/London")
    layout = interval_layout(settings) | {"partition count": "2"}
    ids = READINGS["meter_id"].unique().to_numpy()
    homes = home_partitions([name.encode() for name in ids], 2)
    with connect(settings) as client:
        for partition in (0, 1):
            own = READINGS.filter(pl.col("meter_id").is_in(ids[homes == partition].tolist()))
            mirror = Mirror(client, settings.prefix, "interval", partition, layout)
            mirror.claim(Run().fleet)
            mirror.replace(Run(own, timezone=settings.timezone).fleet, 1)
    changes = redis.client.info("persistence")["rdb_changes_since_last_save"]

    live = meterwatch("leads", "--all", "--redis", redis.url, "--report", tmp_path / "live.html")
    assert (
        live.stdout
        == meterwatch("leads", readings, "--all", "--timezone", settings.timezone).stdout
    )
    assert len(rows(live)) == 14
    assert meterwatch("explain", THIEF, "--redis", redis.url).stdout.startswith("<!doctype html>")
    assert redis.client.info("persistence")["rdb_changes_since_last_save"] == changes
