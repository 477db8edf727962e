from dataclasses import astuple
from functools import partial

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from meterwatch.readings import Readings
from producers.files import ReadOptions, intervals, read, read_columns, read_kept, spool, text


@pytest.fixture(params=[0, 10**6], ids=["long histories", "short histories"])
def tiny_runs(monkeypatch, request):
    monkeypatch.setattr(intervals, "MOST_FRAME_ROWS", request.param)
    monkeypatch.setattr(intervals, "FEWEST_FRAME_ROWS", 700)
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 8000)
    monkeypatch.setattr(spool, "RUN_ROWS", 300)
    monkeypatch.setattr(spool, "MAX_GROUP_ROWS", 500)


@settings(max_examples=60)
@given(st.lists(st.lists(st.integers(-5, 20) | st.integers(-(2**61), 2**61)), max_size=12))
def test_a_spool_is_a_stable_sort_that_splits_no_key(chunks):
    with pytest.MonkeyPatch.context() as patch:
        for name, rows in (("RUN_ROWS", 7), ("MAX_GROUP_ROWS", 9), ("_PAGE_ROWS", 2)):
            patch.setattr(spool, name, rows)
        sorter, rows = spool.Spool(lambda records: records["key"]), []
        for chunk in chunks:
            new = [(key, len(rows) + n) for n, key in enumerate(chunk)]
            sorter.add(np.array(new, [("key", "i8"), ("arrival", "i8")]))
            rows += new
        groups = [spool.sort_by(group, group["key"]).tolist() for group in sorter.groups()]
    assert [row for group in groups for row in group] == sorted(rows)
    assert sum(len({key for key, _ in group}) for group in groups) == len({key for key, _ in rows})


@pytest.fixture
def scattered(files):
    """3,000 rows with many ties, in two files. `kwh` tells the order in which they were written."""
    random = np.random.default_rng(1)
    frame = pl.DataFrame(
        {
            "meter_id": [f"M{n}" for n in random.integers(0, 20, 3000)],
            "start": 1_704_067_200_000_000 + random.integers(0, 300, 3000) * 3_600_000_000,
            "kwh": np.arange(3000) / 1000,
        }
    ).cast({"start": pl.Datetime("us", "UTC")})
    frame[:1500].write_csv(files.folder / "z.csv")
    frame[1500:].write_parquet(files.folder / "a.parquet")
    return frame, [files.folder / "z.csv", files.folder / "a.parquet"]


@pytest.mark.usefixtures("tiny_runs")
@pytest.mark.parametrize("by_time", [False, True])
def test_each_meter_is_in_time_order_across_files_with_ties_in_file_order(
    files, scattered, by_time
):
    frame, paths = scattered
    result = files.frame(*paths, read=partial(read, abreast=8), by_time=by_time, minutes=60)
    by_meter = result.select(frame.columns).sort("meter_id", maintain_order=True)
    assert by_meter.equals(frame.sort("meter_id", "start", "kwh"))
    assert result["start"].is_sorted() == by_time


@pytest.mark.usefixtures("tiny_runs")
@pytest.mark.parametrize("by_time", [False, True])
def test_the_engines_columns_are_those_of_the_frames(files, scattered, by_time):
    odd = files.folder / "odd.csv"
    odd.write_text(
        "meter_id,start,kwh,export_kwh,estimated,event\n"
        "M1,2024-03-01T00:00Z,,,,\nM1,2024-03-01T01:00Z,0.5,0.25,true,\n"
        "N,2024-03-01T00:00Z,,,,forget\n"
    )
    arguments = [*scattered[1], odd], ReadOptions(minutes=60, quiet=True, by_time=by_time)
    batches = list(read_columns(*arguments))
    assert sum(batch.event.sum() > 0 for batch in batches) == 1
    assert sum(batch.estimated.sum() for batch in batches) == 1
    for batch, frame in zip(batches, read(*arguments), strict=True):
        for got, wanted in zip(astuple(batch), astuple(Readings.from_frame(frame)), strict=True):
            np.testing.assert_array_equal(got, wanted, strict=True)


@pytest.mark.usefixtures("tiny_runs")
def test_the_last_of_each_interval_is_kept_and_meters_come_by_id(files, scattered):
    frame, paths = scattered
    last = frame.unique(["meter_id", "start"], keep="last").sort("meter_id", "start")
    assert files.frame(*paths, read=read_kept, minutes=60).select(frame.columns).equals(last)
