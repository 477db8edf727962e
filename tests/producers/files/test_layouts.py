"""A row a day, a row a customer, numbered periods, and the publishers' own conventions."""

import pytest

from producers.files import read

HALF_HOURS = [f"{half // 2}:{half % 2 * 30:02}" for half in range(48)]


def day_row(labels, values, lead="Meter,Date", first="A,2024-03-14"):
    return f"{lead},{','.join(labels)}\n{first},{','.join(map(str, values))}\n"


@pytest.mark.parametrize(
    "labels",
    [
        HALF_HOURS,
        [*HALF_HOURS[1:], "0:00"],
        [*HALF_HOURS[1:], "24:00"],
        [f"{a}-{b}" for a, b in zip(HALF_HOURS, [*HALF_HOURS[1:], "0:00"], strict=True)],
        [f"HH{n}" for n in range(1, 49)],
        [f"hh_{n}" for n in range(48)],
    ],
    ids=["starts", "ends", "ends to 24:00", "ranges", "from 1", "from 0"],
)
@pytest.mark.parametrize("direction", [1, -1], ids=["forward", "reversed"])
def test_a_row_a_day_gives_each_column_its_interval(files, labels, direction):
    content = day_row([*labels[::direction], "Total kWh"], [*range(48)[::direction], 1128])
    rows = files.rows(content + ",,,\n", unit="kWh")
    assert rows == [(f"03-14 {time:0>5}", half) for half, time in enumerate(HALF_HOURS)]


def test_ausgrid_adds_controlled_load_and_keeps_generation_apart(files):
    lead = "Customer,Generator Capacity,Postcode,Consumption Category,date"
    content = '"Solar home data, read the notes"\n'
    content += day_row([*HALF_HOURS[1:], "0:00"], [1] * 48, lead, "1,3.78,2076,GC,2/07/2011")
    for category, value in (("CL", "0.5"), ("GG", "2")):
        content += f"1,3.78,2076,{category},2/07/2011,{','.join([value] * 48)},\n"
    rows = files.rows(content, timezone="Australia/Sydney", show=("start", "kwh", "export_kwh"))
    assert (len(rows), rows[0]) == (48, ("07-01 14:00", 1.5, 2))


def test_zeros_for_the_skipped_hour_are_dropped_and_other_values_refused(files):
    values = [1, 1, 1, 1, 0, "", *[1] * 42]
    content = day_row(HALF_HOURS, values, first="A,2024-03-31")
    assert files.rows(content, timezone="Europe/Rome", unit="kWh", show="kwh") == [1] * 46
    full = day_row(HALF_HOURS, [1] * 48, first="A,2024-03-31")
    refusal = files.refusal(full, timezone="Europe/Rome", unit="kWh")
    assert "line 2: the clocks of Europe/Rome skipped 2024-03-31 02:00" in refusal


def test_sgcc_s_dates_in_text_order_come_out_in_time_order(files):
    content = "CONS_NO,FLAG,2014/1/1,2014/1/10,2014/1/2\nB,1,1,10,\nA,0,4,5,6\nTotal,1,5,15,6\n"
    assert files.rows(content, read=read, show=("meter_id", "start", "minutes", "kwh")) == [
        ("A", "01-01 00:00", 1440, 4),
        ("A", "01-02 00:00", 1440, 6),
        ("A", "01-10 00:00", 1440, 5),
        ("B", "01-01 00:00", 1440, 1),
        ("B", "01-02 00:00", 1440, None),
        ("B", "01-10 00:00", 1440, 10),
    ]


@pytest.mark.parametrize(
    ("day", "hours", "first"),
    [
        ("01/02/2024", range(1, 25), "01-31 23:00"),
        ("31/03/2024", range(1, 24), "03-30 23:00"),
        ("31/03/2024", [1, 2, *range(4, 25)], "03-30 23:00"),
        ("31/03/2024", [1, *range(3, 25)], "03-30 23:00"),
        ("27/10/2024", range(1, 26), "10-26 22:00"),
        ("27/10/2024", [1, 2, 3, *range(3, 25)], "10-26 22:00"),
        ("27/10/2024", [1, 2, *range(2, 25)], "10-26 22:00"),
    ],
)
def test_spain_s_numbered_hours_fill_the_local_day(files, day, hours, first):
    content = "CUPS;Fecha;Hora;Consumo_kWh;Metodo_obtencion\n"
    content += "".join(f"ES1;{day};{hour};{n},5;{'RE'[n == 1]}\n" for n, hour in enumerate(hours))
    frame = files.frame(content, timezone="Europe/Madrid")
    assert frame["kwh"].to_list() == [n + 0.5 for n in range(len(hours))]
    assert frame["estimated"].arg_true().to_list() == [1]
    assert f"{frame['start'][0]:%m-%d %H:%M}" == first
    assert set(frame["start"].diff().dt.total_minutes().drop_nulls()) == {60}


@pytest.mark.parametrize(
    ("day", "codes", "first"),
    [
        (195, range(1, 49), "2009-07-13 23:00"),
        (298, range(1, 51), "2009-10-24 23:00"),
        (452, [1, *range(4, 49)], "2010-03-28 00:00"),
    ],
)
def test_irish_cer_codes_follow_dublin_s_clock(files, day, codes, first):
    frame = files.frame("".join(f"1392 {day}{code:02} 0.14\n" for code in codes))
    assert (frame.height, frame["meter_id"][0]) == (len(codes), "1392")
    assert f"{frame['start'][0]:%Y-%m-%d %H:%M}" == first
    assert set(frame["start"].diff().dt.total_minutes().drop_nulls()) == {30}


def test_low_carbon_london_stamps_ends_in_gmt_whatever_the_zone(files):
    content = "LCLid,stdorToU,DateTime,KWH/hh (per half hour) \n"
    content += "MAC1,Std,2013-07-01 00:00:00.0000000, 0.219 \n"
    assert files.rows(content, timezone="Europe/London") == [("06-30 23:30", 0.219)]


def test_enedis_gives_mean_watts_up_to_each_stamp(files):
    ends = ["00:30", "01:00", "01:30", "01:45", "02:00"]
    content = "Identifiant PRM;Type de donnees;Date de debut;Unite\n"
    content += "111;Courbe de charge;29/06/2022;W\nHorodate;Valeur\n"
    content += "".join(f"2024-01-14T{end}:00+01:00;1000\n" for end in ends)
    assert files.rows(content) == [
        ("01-13 23:00", 0.5),
        ("01-13 23:30", 0.5),
        ("01-14 00:00", 0.5),
        ("01-14 00:30", 0.25),
        ("01-14 00:45", 0.25),
    ]


def test_texas_s_wrong_autumn_label_is_mended_and_surplus_is_export(files):
    spans = ["01:00,01:30", "01:30,02:00", "02:00,01:30", "01:30,02:00", "02:00,02:30"]
    content = "ESIID,USAGE_DATE,REVISION_DATE,USAGE_START_TIME,USAGE_END_TIME,USAGE_KWH,"
    content += "ESTIMATED_ACTUAL,CONSUMPTION_SURPLUSGENERATION\n"
    for kind in ("Consumption", "Surplus Generation"):
        for n, span in enumerate(spans):
            content += f"'001,11/06/2022,11/07/2022 09:40:14,{span},{n},A,{kind}\n"
    show = ("meter_id", "start", "kwh", "export_kwh")
    assert files.rows(content, timezone="America/Chicago", show=show) == [
        ("001", f"11-06 {6 + n // 2:02}:{n % 2 * 30:02}", n, n) for n in range(5)
    ]
