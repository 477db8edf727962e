import json
from datetime import UTC, date, datetime, time

import polars as pl
import pytest
import xlsxwriter

from producers.files import ReadOptions, normalise, read, text

CLEAN = "meter_id,start,kwh\nA,2024-03-14 00:00,0.25\nA,2024-03-14 00:30,1234.5\n"
EXPECTED = [("03-14 00:00", 0.25), ("03-14 00:30", 1234.5)]

SAVED_AGAIN = {
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "grouped thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "grouped with points": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "grouped with spaces": CLEAN.replace("1234", "1\u00a0234"),
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "padding": CLEAN.replace(",", " , "),
    "quotes": "".join('"' + row.replace(",", '", "') + '"\n' for row in CLEAN.splitlines()),
    "capitals": CLEAN.replace("meter_id,start,kwh", "Meter ID,START,Usage (K Wh)"),
    "title": "sep=,\nUsage report,2024\n\n" + CLEAN,
    "units row": CLEAN.replace("kwh\n", "value\n,,kWh\n"),
    "unit in cells": CLEAN.replace("5\n", "5 kWh\n"),
    "empty rows and a total": CLEAN.replace("0.25\n", "0.25\n\n,,\n") + "Total,,1234.75\n",
    "two files joined": CLEAN + CLEAN,
    "newest first": "\n".join(CLEAN.splitlines()[i] for i in (0, 2, 1)),
    "a stray quote": CLEAN.replace("kwh", "kwh,note").replace("0.25", '0.25,12" pipe'),
    "watt hours": CLEAN.replace("kwh", "Wh").replace("0.25", "250").replace("1234.5", "1234500"),
}
SPELLINGS = [
    ("14/03/2024 00:00", "14/03/2024 00:30"),
    ("3/14/2024 12:00 AM", "3/14/2024 12:30 AM"),
    ("14.03.24 0:00", "14.03.24 0:30"),
    ("14 Mar 2024 00:00", "14-MAR-2024 00:30:00"),
    ('"Mar 14, 2024 00:00"', '"Thu, 14 Mar 2024 00:30:00 GMT"'),
    ("2024-03-14", "2024-03-14T01:30:00.000+0100"),
    ("202403140000", "20240314003000"),
    ("1710374400", "1710376200"),
    ("1710374400000", "1710376200000"),
    ("45365", "45365.02083333"),
]


@pytest.mark.parametrize("way", SAVED_AGAIN)
def test_a_file_saved_another_way_reads_the_same(files, way):
    assert files.rows(SAVED_AGAIN[way]) == EXPECTED


@pytest.mark.parametrize(("first", "second"), SPELLINGS)
def test_dates_spelled_another_way_read_the_same(files, first, second):
    spelled = CLEAN.replace("2024-03-14 00:00", first).replace("2024-03-14 00:30", second)
    assert files.rows(spelled) == EXPECTED


OPEN_POINTS = {
    "--date-order": (CLEAN.replace("2024-03-14", "03/04/2024"), {"date_order": "mdy"}),
    "--unit": (CLEAN.replace("kwh", "value"), {"unit": "kWh"}),
    "--decimal": ("start;Wh\n2024-03-14 00:00;1.250\n2024-03-14 00:30;950", {"decimal": "comma"}),
    "--encoding": (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
    "--minutes": ("time,kwh\n2024-03-14 00:00,1", {"minutes": 15}),
    "--columns": (CLEAN.partition("\n")[2], {"columns": "meter,start,kwh"}),
    "--time-column": (CLEAN.replace("start", "wann"), {"time_column": "wann"}),
    "--value-column": (
        "start,day_kwh,night_kwh\n2024-03-14 00:00,1,\n2024-03-14 00:30,,2",
        {"value_column": "day_kwh,night_kwh"},
    ),
    "--meter-column": (
        "Anlage,start,kwh\n"
        + "".join(f"M{m},2024-03-14 0{h}:00,{m + h}\n" for m in (1, 2) for h in range(4)),
        {"meter_column": "anlage"},
    ),
    "--channels": (
        "meter_id,start,channel,kwh\nA,2024-03-14 00:00,1,1\nA,2024-03-14 00:00,2,5",
        {"channels": "1=import,2=export"},
    ),
    "--cumulative": (
        "start,kwh\n" + "".join(f"2024-03-14 {h:02}:00,{5000 + h}\n" for h in range(12)),
        {"cumulative": True},
    ),
}
SETTLED_TOTALS = [1234.75, 1234.75, 2.2, 1234.75, 1, 1234.75, 1234.75, 3, 24, 1, 11]


@pytest.mark.parametrize(("flag", "total"), list(zip(OPEN_POINTS, SETTLED_TOTALS, strict=True)))
def test_an_open_point_is_refused_with_the_option_that_settles_it(files, flag, total):
    content, options = OPEN_POINTS[flag]
    assert flag in files.refusal(content)
    assert files.frame(content, **options)["kwh"].sum() == pytest.approx(total)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.replace("0.25", "0,25"), "line 2: has more than the header's 3 fields"),
        (CLEAN.replace(",", ";").replace("1234.5", "12,5"), "line 3: '12,5' has a decimal comma"),
        (CLEAN.replace("A,", '"A,', 1), "line 2: a quotation mark is never closed"),
        (CLEAN.replace("A,", "1.23457E+11,"), "a spreadsheet has rounded the meter id"),
        (CLEAN.replace("A,", ","), "line 2: this and most other rows would be left out"),
        ("start,kwh\n13/01/2024 00:00,1\n01/14/2024 00:00,1", "make the dates agree"),
        ("start,kwh\n" + "".join(f"2024-0{m}-01,300\n" for m in range(1, 7)), "intervals must be"),
        ("start,kwh,estimated\n2024-01-01,1,perhaps", "'estimated' is 'perhaps'"),
        (b"PAR1 and no more", "is not valid Parquet"),
        ('{"start": "2024-01-01", "kwh": 1}\n{"start"', "line 2: JSON Lines has one object"),
    ],
)
def test_a_damaged_file_is_refused_with_the_cause(files, content, cause):
    assert cause in files.refusal(content)


def test_a_late_row_settles_the_date_order_for_the_early_ones(files, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 30)
    content = "date,kwh\n" + "".join(f"03/{day:02}/2024,1\n" for day in range(1, 14))
    assert files.rows(content, show="start") == [f"03-{day:02} 00:00" for day in range(1, 14)]


@pytest.mark.parametrize("block", [20, 1 << 20])
def test_the_account_gives_totals_and_the_lines_that_were_not_used(
    files, capsys, monkeypatch, block
):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", block)
    path = files.write(
        'Title\nmeter_id,start,Wh,address\nA,2024-03-14 00:00,500,"two\nlines"\n\nA,soon,1\n'
        "A,2024-03-14 00:30,#DIV/0!\nA,2024-03-14 01:00,250\n"
    )
    files.frame(path, timezone="Europe/Paris")
    assert capsys.readouterr().err.replace(str(path), "F").splitlines() == [
        "Read 2 readings of 1 meter, 2024-03-13 23:00 to 2024-03-14 00:00 UTC, every 30 minutes, "
        "0.750 kWh, 1 missing",
        "  F: CSV, values in Wh, start stamps in Europe/Paris",
        "  F: 1 left out for lack of a date and time (line 6)",
        "  F: 1 not a number, so taken as missing (line 7)",
    ]


def test_units_and_directions_may_be_given_row_by_row(files):
    content = (
        "MPRN,Meter Serial Number,Read Value,Read Type,Read Date and End Time\n"
        "1,9,0.5,Active Import Interval (kW),02-01-2024 01:00\n"
        "1,9,2.0,Active Export Interval (kW),02-01-2024 01:00\n"
        "1,9,1.0,Active Import Interval (kW),02-01-2024 00:30\n"
    )
    assert files.rows(content, show=("meter_id", "start", "kwh", "export_kwh")) == [
        ("1", "01-02 00:00", 0.5, None),
        ("1", "01-02 00:30", 0.25, 1),
    ]
    mixed = "start,usage,units\n2024-01-02 00:00,500,Wh\n2024-01-02 01:00,2,kWh\n"
    assert files.rows(mixed + "2024-01-02 01:00,7,therms", show="kwh") == [0.5, 2]


def test_a_substitute_value_is_an_estimate(files):
    content = (
        "Datum von;Datum bis;Energiemenge in kWh;Ersatzwert\n"
        "02.01.2024 00:00;02.01.2024 00:15;0,04;\n02.01.2024 00:15;02.01.2024 00:30;;0,07\n"
    )
    assert files.rows(content, show=("kwh", "estimated")) == [(0.04, False), (0.07, True)]


def test_events_keep_their_place_among_the_readings(files):
    content = (
        "meter_id,start,kwh,event\nA,2024-03-14T00:30Z,2,exchange\nA,2024-03-14T00:00Z,1,\n"
        "A,2024-03-14T00:10Z,,Move\nA,2024-03-14T01:00Z,3,\n"
    )
    assert files.rows(content, read=read, show=("minutes", "kwh", "event")) == [
        (30, 1, None),
        (30, None, "move"),
        (30, None, "exchange"),
        (30, 2, None),
        (30, 3, None),
    ]


def test_json_lines_may_be_the_topic_s_own_messages(files):
    messages = [
        {"meter_id": "A", "start": "2024-03-30T00:00:00Z", "kwh": [1, None, 3], "minutes": 1440},
        {"meter_id": "B", "start": "2024-03-30T00:00:00Z", "kwh": [4, 5], "export_kwh": [0, 1]},
        {"meter_id": "B", "start": "2024-03-30T01:00:00Z", "event": "move"},
    ]
    content = "\n\n".join(map(json.dumps, messages))
    show = ("start", "kwh", "export_kwh", "event")
    assert files.rows(content, timezone="Europe/London", read=read, show=show) == [
        ("03-30 00:00", 1, None, None),
        ("03-31 00:00", None, None, None),
        ("03-31 23:00", 3, None, None),
        ("03-30 00:00", 4, 0, None),
        ("03-30 00:30", 5, 1, None),
        ("03-30 01:00", None, None, "move"),
    ]


def test_a_workbook_is_read_past_its_cover_sheet_and_title(files):
    with xlsxwriter.Workbook(files.folder / "book.xlsx") as book:
        book.add_worksheet("Cover").write(0, 0, "About this export")
        sheet = book.add_worksheet("Data")
        sheet.write(1, 1, "Readings")
        sheet.write_row(3, 1, ["Meter", "Date", "Time", "kWh"])
        for row, (minute, kwh) in enumerate([(0, 0.25), (30, 1234.5)], 4):
            sheet.write_row(row, 1, [123456789012345, None, None, kwh])
            sheet.write(row, 2, date(2024, 3, 14), book.add_format({"num_format": "dd/mm/yy"}))
            sheet.write(row, 3, time(0, minute), book.add_format({"num_format": "hh:mm"}))
    assert files.rows(files.folder / "book.xlsx") == EXPECTED
    assert files.rows(files.folder / "book.xlsx", show="meter_id")[0] == "123456789012345"
    assert "['Cover', 'Data']" in files.refusal(files.folder / "book.xlsx", sheet="Other")


def test_parquet_and_frames_follow_the_same_rules(files):
    frame = pl.DataFrame(
        {
            "Meter": [7, 7],
            "End": [datetime(2024, 3, 14, 1, tzinfo=UTC), datetime(2024, 3, 14, 0, 30, tzinfo=UTC)],
            "kWh": pl.Series([1234.5, 0.25], dtype=pl.Float32),
            "tags": [["a"], []],
        }
    )
    frame.write_parquet(files.folder / "a [1].parquet")
    assert files.rows(files.folder / "a [1].parquet") == EXPECTED
    from_file = files.frame(files.folder / "a [1].parquet", read=read)
    assert normalise(frame, ReadOptions()).equals(from_file)
    assert normalise(frame.clear(), ReadOptions()).schema == from_file.schema


def test_a_frame_s_rows_that_have_no_time_are_warned_of():
    frame = pl.DataFrame({"meter_id": "A", "start": ["2024-03-14", None], "kwh": [1, 2]})
    with pytest.warns(UserWarning, match="1 row left out .* from the frame, row 2"):
        assert normalise(frame, ReadOptions())["kwh"].to_list() == [1]


@pytest.mark.parametrize("last", ["59", "59:59"])
def test_an_end_may_be_the_interval_s_last_minute_or_second(files, last):
    content = f"End,kWh\n2024-03-14 22:{last},1\n2024-03-14 23:{last},2\n"
    assert files.rows(content) == [("03-14 22:00", 1), ("03-14 23:00", 2)]


def test_a_customer_s_segment_is_no_channel(files):
    content = "meter_id,start,kwh,home_type\nA,2024-03-14,1,solar\nB,2024-03-14,2,general\n"
    assert files.rows(content, show=("kwh", "export_kwh")) == [(1, None), (2, None)]


def test_readings_that_would_mostly_be_rejected_give_no_total(files):
    content = "start,kwh\n" + "".join(f"2024-03-14 0{hour}:07,1\n" for hour in range(6))
    assert "line 2: this and most other readings would be rejected as off" in files.refusal(content)
    assert files.frame(content, read=read).height == 6
