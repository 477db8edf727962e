"""What a page holds, read back from its packed data."""

import gzip
import json
import re
from base64 import b64decode

import numpy as np
import polars as pl
import pytest

from dashboards.leads import rank
from dashboards.report import contents, scan_with_report
from dashboards.report.contents import Source, report_page
from meterwatch.errors import InputError
from meterwatch.settings import Settings
from meterwatch.settings.detection import DetectionSettings
from streams.intervals import interval_layout
from streams.routing import home_partitions
from streams.scan import scan
from streams.store.connection import connect
from streams.store.mirror import Mirror
from tests.dashboards.fleets import DAYS, THIEF, robbed, street
from tests.detectors.commanding import meterwatch
from tests.streams.engine.driving import Run, at, event, home, series
from tests.streams.power.driving import Driver, cycling, hourly

SETTINGS = DetectionSettings()


def unpacked(page):
    data = json.loads(gzip.decompress(b64decode(re.search(rb'octet-stream">([^<]*)', page)[1])))
    return data | {"evidence": dict(data["evidence"])}


def reported(tmp_path, *frames):
    found = scan_with_report(frames, SETTINGS, tmp_path / "report.html", "test")
    return found, unpacked((tmp_path / "report.html").read_bytes())


def stored(fleet):
    source = Source("live", SETTINGS, lambda: [fleet])
    return unpacked(report_page(source, rank([fleet], SETTINGS)))


def test_the_page_draws_what_was_metered_and_what_the_alert_expected(tmp_path):
    found, data = reported(tmp_path, street())
    assert found.alerts == scan([street()], SETTINGS).alerts
    meter = data["evidence"][THIEF]
    assert meter["kwh"] == pytest.approx(robbed(50).sum(1), abs=0.011)
    [theft] = (episode for episode in meter["episodes"] if episode["kind"] == "suspected_theft")
    days = slice(theft["first"] - meter["first"], theft["last"] - meter["first"] + 1)
    missing = sum(meter["expected"][days]) - sum(meter["kwh"][days])
    assert missing == pytest.approx(data["totals"]["hidden"], abs=0.5)
    honest = data["evidence"]["h00"]
    assert honest["expected"][:7] == [None] * 7
    assert honest["expected"][40] == pytest.approx(np.mean(honest["kwh"][12:40]), abs=0.011)


def test_files_give_every_days_half_hours_and_stored_state_the_last_four_weeks(tmp_path):
    kwh = home(DAYS)
    kwh[-2, 10:13] = np.nan
    whole = reported(tmp_path, series(kwh))[1]["evidence"]["A1"]
    recent = stored(Run(series(kwh)).fleet)["evidence"]["A1"]
    assert whole["kwh"] == recent["kwh"]
    for meter, days in ((whole, DAYS), (recent, 29)):
        cells = meter["heat"]["cells"]
        assert len(cells) == 48 * days
        assert [at - len(cells) for at, cell in enumerate(cells) if cell == " "] == [-86, -85, -84]
        watts = [meter["heat"]["watts"][ord(cell) - ord("0")] for cell in cells[-48:]]
        assert watts == pytest.approx(2000 * kwh[-1], rel=0.12)


def test_an_episode_older_than_the_stored_year_is_still_drawn(tmp_path):
    kwh = home(480)
    kwh[50:60] = 0
    meter = reported(tmp_path, series(kwh))[1]["evidence"]["A1"]
    [dead] = (episode for episode in meter["episodes"] if episode["kind"] == "no_consumption")
    first = dead["first"] - meter["first"]
    assert (dead["state"], meter["kwh"][first : first + 10]) == ("recovered", [0] * 10)


def test_what_a_forget_erased_is_not_in_the_page(tmp_path):
    later = series(home(5), first=at(30, 12))
    meter = reported(tmp_path, series(home(30)), event("forget", at(30, 6)), later)[1]["evidence"][
        "A1"
    ]
    assert len(meter["kwh"]) == 5
    assert meter["heat"]["cells"][:25].count(" ") == 24


def test_past_its_limits_a_page_keeps_the_leading_meters(tmp_path, monkeypatch):
    monkeypatch.setattr(contents, "MOST_ROWS", 5)
    monkeypatch.setattr(contents, "_MOST_HALF_HOURS", 2.5 * 54 * DAYS)
    _, data = reported(tmp_path, street())
    assert (data["totals"]["meters"], data["columns"]["rank"]) == (13, [1, 2, 3, 4, 5])
    assert list(data["evidence"]) == data["columns"]["id"][:2]


def test_a_scan_with_no_usable_reading_still_writes_its_page(tmp_path):
    found, data = reported(tmp_path, series([-1.0]))
    assert (found.counts.total(), data["totals"]["meters"], data["columns"]["id"]) == (1, 0, [])


def test_explain_holds_one_meter_and_its_appliances(tmp_path):
    street().write_parquet(tmp_path / "readings.parquet")
    starts = pl.datetime_range(at(3), at(3, 3), "3s", closed="left", eager=True)
    watts = 60.0 + 120 * (np.arange(len(starts)) // 400 % 2)
    pl.DataFrame({"meter_id": THIEF, "start": starts, "watts": watts}).write_parquet(
        tmp_path / "power.parquet"
    )
    files = tmp_path / "readings.parquet", tmp_path / "power.parquet"
    data = unpacked(meterwatch("explain", THIEF, *files).stdout_bytes)
    assert (data["columns"]["id"], data["columns"]["rank"], data["graded"]) == ([THIEF], [1], 13)
    uses = data["evidence"][THIEF]["appliances"]["uses"]
    assert [use["name"] for use in uses][:2] == ["fridge", "dishwasher"]
    assert sum(use["kwh"] for use in uses) <= 0.37
    with pytest.raises(InputError, match="the fleet has no meter 'nobody'; its ids look like"):
        meterwatch("explain", "nobody", *files)


def test_stored_state_words_open_episodes_and_keeps_the_latest_closed_one_of_a_kind(tmp_path):
    kwh = robbed(50)
    kwh[30:40] = kwh[55:65] = 0
    found, data = reported(tmp_path, series(kwh))
    told, kept = (page["evidence"]["A1"]["episodes"] for page in (data, stored(found.fleet)))

    def spans(episodes):
        dead = (episode for episode in episodes if episode["kind"] == "no_consumption")
        return [(episode["first"], episode["last"], episode["state"]) for episode in dead]

    _, (first, last, reason) = spans(told)
    assert (reason, spans(kept)) == ("recovered", [(first, last, "closed")])
    [theft] = (e for e in kept if (e["kind"], e["state"]) == ("suspected_theft", "open"))
    assert theft in told
    assert theft["summary"].startswith("Suspected theft: use is ")


def test_an_episode_that_was_never_announced_is_not_drawn_once_it_closes():
    kwh = home(DAYS)
    kwh[30:40] = 0
    fleet = Run(series(kwh), alerts_from=at(100).date()).fleet
    assert stored(fleet)["evidence"]["A1"]["episodes"] == []


def test_live_pages_list_appliances_whatever_the_workers_lag(redis, prefix, tmp_path):
    settings = Settings(redis=redis.url, prefix=prefix)
    home_of = dict(zip(ids := [THIEF, "h00"], home_partitions([b"thief", b"h00"], 64), strict=True))
    assert len({0, *home_of.values()}) == 3
    power = Driver(power_lag_minutes=20)
    power.send(hourly(cycling(24) + [80.0] * 1200 * 12, meter=THIEF))
    with connect(settings) as client:
        layout = interval_layout(settings) | {"partition count": "1"}
        Mirror(client, prefix, "interval", 0, layout).replace(Run(street()).fleet, 1)
        flags = "--redis", redis.url, "--prefix", prefix
        before = unpacked(meterwatch("explain", THIEF, *flags).stdout_bytes)
        layout = power.stream.layout | {"partition count": "64"}
        for partition, homes in (0, power.stream.new_state()), (home_of[THIEF], power.homes):
            Mirror(client, prefix, "power", partition, layout).replace(homes, 1)
    assert before["evidence"][THIEF]["appliances"] is None

    meterwatch("leads", *flags, "--report", tmp_path / "live.html")
    evidence = unpacked((tmp_path / "live.html").read_bytes())["evidence"]
    appliances, none = (evidence[meter_id]["appliances"] for meter_id in ids)
    assert [use["note"] for use in appliances["uses"][:2]] == [
        "last ran 04 Mar 2024, 23:49; usually 120 W for 20 minutes in 58",
        "not seen",
    ]
    assert appliances["fault"].startswith("Suspected fault: the fridge has not cycled for ")
    assert none is None
