"""Each kind of fault that people report of meter files."""

from datetime import datetime, timedelta

import pytest

from producers.files import read

DAY = ",".join(["1"] * 48)
CHANNEL = "200,NMI0000001,E1,1,E1,N1,S1,kWh,30,"


def register(*totals):
    rows = (f"2025-01-14 {hour:02}:00,{total}" for hour, total in enumerate(totals))
    return "time,register_kwh\n" + "\n".join(rows)


def test_offsets_across_the_spring_change_leave_no_gap(files):
    stamps = ["00:00+00:00", "00:30+00:00"]
    stamps += [f"{half // 2:02}:{half % 2 * 30:02}+01:00" for half in range(4, 48)]
    text = "start,kwh\n" + "".join(f"2025-03-30T{stamp},1\n" for stamp in stamps)
    frame = files.frame(text, timezone="Europe/London")
    assert frame.height == 46
    assert set(frame["start"].diff().drop_nulls()) == {timedelta(minutes=30)}
    assert set(frame["minutes"]) == {30}


@pytest.mark.parametrize("direction", [1, -1], ids=["oldest first", "newest first"])
def test_the_repeated_autumn_hour_is_two_hours(files, direction):
    rows = ["01:00,1", "02:00,2", "02:00,3", "03:00,4"][::direction]
    text = "time,kwh\n" + "".join(f"2025-10-26 {row}\n" for row in rows)
    assert files.rows(text, timezone="Europe/Vienna") == [
        ("10-25 23:00", 1),
        ("10-26 00:00", 2),
        ("10-26 01:00", 3),
        ("10-26 02:00", 4),
    ]


def test_24_00_ends_the_day(files):
    text = "date;time;kWh\n2025/01/14;24:00;0,5\n"
    assert files.rows(text, minutes=60) == [("01-14 23:00", 0.5)]


def test_an_end_at_midnight_belongs_to_the_day_before(files):
    text = "End time,kWh\n2025-01-31 23:30,1\n2025-02-01 00:00,2\n"
    assert files.rows(text) == [("01-31 23:00", 1), ("01-31 23:30", 2)]


def test_a_register_that_rolls_over_is_unknown_not_negative(files):
    assert files.rows(register(999.6, 999.9, 0.3), read=read, show="kwh") == [0.3, None]


def test_a_register_that_drops_out_makes_no_surge(files):
    rows = files.rows(register(5000.0, 0, 5000.6), show=("kwh", "estimated"))
    assert rows == [(0.3, True), (0.3, True)]


def test_a_new_meter_continues_after_one_unknown_interval(files):
    text = register(7000.0, 7000.5, 0.2, 0.9)
    assert files.rows(text, read=read, show="kwh") == [0.5, None, 0.7]


@pytest.mark.parametrize(
    "text",
    [
        "start,minutes,W\n2025-01-14 00:00,30,1000\n2025-01-14 00:30,15,1000",
        "from,to,Power (W)\n2025-01-14 00:00,2025-01-14 00:30,1000\n"
        "2025-01-14 00:30,2025-01-14 00:45,1000",
    ],
)
def test_mean_power_follows_each_interval_length(files, text):
    assert files.rows(text, show=("minutes", "kwh")) == [(30, 0.5), (15, 0.25)]


@pytest.mark.parametrize(
    "text",
    [
        "start,import_kwh,export_kwh\n2025-01-14 12:00,0.3,1.1",
        "start,direction,kwh\n2025-01-14 12:00,import,0.3\n2025-01-14 12:00,export,1.1",
    ],
)
def test_import_and_export_at_one_stamp_are_one_reading(files, text):
    assert files.rows(text, minutes=30, read=read, show=("kwh", "export_kwh")) == [(0.3, 1.1)]


def test_a_negative_net_value_is_an_export(files):
    show = ("kwh", "export_kwh", "estimated")
    text = "start,net_kwh\n2025-01-14 12:00,-0.8"
    assert files.rows(text, minutes=30, show=show) == [(0, 0.8, False)]
    unstated = text.replace("net_", "")
    assert files.rows(unstated, minutes=30, show=show) == [(0, 0.8, True)]
    assert files.rows(unstated, minutes=30, show=show, net=True) == [(0, 0.8, False)]
    assert files.rows(unstated, minutes=30, show=show, net=False) == []


@pytest.mark.parametrize("direction", [1, -1])
def test_an_actual_replaces_an_estimate_in_either_order(files, direction):
    rows = ["A,2025-01-14T00:00Z,9.0,true", "A,2025-01-14T00:00Z,0.4,false"][::direction]
    text = "meter_id,start,kwh,estimated\n" + "\n".join(rows)
    assert files.rows(text, show=("kwh", "estimated")) == [(0.4, False)]


def test_a_repeated_row_or_file_is_counted_once(files):
    path = files.write("meter_id,start,kwh\n" + "A,2025-01-14T00:00Z,0.4\n" * 2)
    assert files.rows(path, path, show="kwh") == [0.4]
    assert files.rows(path, path, show="kwh", read=read) == [0.4] * 4


def test_leading_zeros_tell_meters_apart(files):
    text = "meter_id,start,kwh\n00123,2025-01-14T00:00Z,1\n123,2025-01-14T00:00Z,2"
    assert files.rows(text, show=("meter_id", "kwh")) == [("00123", 1), ("123", 2)]


def test_blanks_are_missing_and_zero_is_zero(files):
    values = [" 0.2 ", "Null", "", "0"]
    text = "time,kwh\n" + "".join(f"2025-01-14 0{i}:00,{v}\n" for i, v in enumerate(values))
    assert files.rows(text, read=read, show="kwh") == [0.2, None, None, 0]


def test_an_error_code_is_rejected_and_counted(files, capsys):
    values = [0.2, 4294967.295, 0.3]
    text = "time,kwh\n" + "".join(f"2025-01-14 0{i}:00,{v}\n" for i, v in enumerate(values))
    assert files.rows(text, show="kwh") == [0.2, 0.3]
    assert "1 rejected as an error code (line 3)" in capsys.readouterr().err
    assert files.rows(text, show="kwh", read=read) == values


def test_nem12_with_the_wrong_count_is_refused_by_line(files):
    text = f"100,NEM12,202501150000,A,B\n{CHANNEL}\n300,20250114,{DAY},{DAY},A,,,,\n900"
    assert files.refusal(text) == (
        "home.csv, line 3: the channel declares 30 minutes, which is 48 values a day, "
        "but this day holds 96"
    )


def test_nem12_without_a_header_and_with_data_after_its_end_is_all_read(files):
    text = f"\n{CHANNEL}\n300,20250114,{DAY},A,,,,\n900\n\n{CHANNEL}\n300,20250115,{DAY},A,\n900"
    frame = files.frame(text)
    assert (frame.height, frame["kwh"].sum()) == (96, 96)
    assert frame["start"][0] == datetime.fromisoformat("2025-01-13T14:00Z")


def test_personal_rows_above_the_header_go_nowhere(files, capsys):
    text = (
        'Name,Private Person\nAddress,"1 W Secret St, Town"\nAccount Number,998877\n\n'
        "TYPE,DATE,START TIME,END TIME,COST,USAGE (kWh),NOTES\n"
        "Electric usage,2025-01-14,00:00,00:59,$0.19,0.35,\n"
        "Electric usage,2025-01-14,01:00,01:59,$0.15,0.29,* This data was estimated\n"
    )
    assert files.rows(text, show=("meter_id", "start", "minutes", "kwh", "estimated")) == [
        ("home", "01-14 00:00", 60, 0.35, False),
        ("home", "01-14 01:00", 60, 0.29, True),
    ]
    said = capsys.readouterr().err
    assert not any(word in said for word in ("Private", "Secret", "998877"))
