import csv
from datetime import datetime

import pytest

from producers.files import ReadOptions, read, read_power


def test_every_public_export_gives_its_known_totals(shared, files):
    with (shared / "files/expected.csv").open() as table:
        expected = list(csv.DictReader(table))
    assert len(expected) > 80
    for row in expected:
        path, zone = shared / "files" / row["file"], row["timezone"] or "UTC"
        if row["outcome"] == "reject":
            assert ", line " in files.refusal(path), row["file"]
            continue
        frame = files.frame(path, timezone=zone)
        if not row["first_start_utc"]:
            assert frame.is_empty(), row["file"]
            continue
        days_as_one = row["interval_minutes"].replace("1380|1440|1500", "1440")
        assert {
            "meters": frame["meter_id"].n_unique(),
            "minutes": set(frame["minutes"]),
            "kwh": (frame["kwh"].sum(), frame["export_kwh"].sum()),
            "span": (frame["start"].min(), frame["start"].max()),
        } == {
            "meters": int(row["meters"]),
            "minutes": set(map(int, days_as_one.split("|"))),
            "kwh": pytest.approx((float(row["import_kwh"]), float(row["export_kwh"])), abs=1e-3),
            "span": tuple(datetime.fromisoformat(row[f"{e}_start_utc"]) for e in ("first", "last")),
        }, row["file"]
        if not row["file"].startswith("nem12"):
            assert frame.height == int(row["import_readings"]), row["file"]


def test_every_row_of_london_is_passed_on(shared):
    frames = read([shared / "data/london/half_hourly.parquet"], ReadOptions())
    assert sum(frame.height for frame in frames) == 3_771_166


def test_redd_s_backward_steps_are_put_in_order(shared, files):
    frame = files.frame(shared / "data/redd/native_house_5_channel_18.dat", read=read_power)
    assert (frame.height, frame["start"].is_sorted()) == (80_417, True)
