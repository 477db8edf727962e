import pytest

from producers.files import read

HEADER = "100,NEM12,202501150000,MDP,RETAILER\n"


def channel(suffix, value, unit="kWh", minutes=30, quality="A", nmi="NMI0000001"):
    values = ",".join([str(value)] * (1440 // minutes))
    return (
        f"200,{nmi},E1B1,1,{suffix},N1,S1,{unit},{minutes},\n300,20250114,{values},{quality},,,,\n"
    )


def test_nem12_sums_import_channels_and_keeps_exports_apart(files):
    content = HEADER + channel("E1", 1) + channel("E2", 250, "WH", 15) + channel("B1", 3)
    content += channel("Q1", 9, "kVArh") + "900\n"
    rows = files.rows(content, show=("start", "minutes", "kwh", "export_kwh"))
    assert (len(rows), rows[0]) == (48, ("01-13 14:00", 30, 1.5, 3))


def test_nem12_revisions_replace_a_channel_across_files(files):
    first = files.write(HEADER + channel("E1", 1) + channel("E2", 10) + "900", "a.csv")
    second = files.write(HEADER + channel("E1", 2) + channel("E2", 20, quality="E52"), "b.csv")
    assert set(files.rows(first, second, first, second, show="kwh")) == {12}


def test_nem12_grades_mark_estimates_and_nulls(files):
    content = HEADER + channel("E1", 0, quality="V") + "400,1,1,A,,\n400,2,2,S14,1,\n400,3,48,N,,\n"
    rows = files.rows(content, read=read, show=("kwh", "estimated"))
    assert rows[:2] == [(0, False), (0, True)]
    assert {kwh for kwh, _ in rows[2:]} == {None}


@pytest.mark.parametrize(
    ("zone", "nmi", "first"),
    [
        ("Australia/Sydney", "4001000001", "01-13 14:00"),
        ("Australia/Perth", "9999999999", "01-13 16:00"),
        ("UTC", "8001000001", "01-13 16:00"),
    ],
)
def test_nem12_is_in_market_time(files, zone, nmi, first):
    assert files.rows(HEADER + channel("E1", 1, nmi=nmi), timezone=zone, show="start")[0] == first


def test_a_wrapped_nem12_record_is_made_whole(files):
    content = HEADER + channel("E1", 300).replace("300,300,", "300,\n300,", 2) + "900"
    assert files.rows(content, show="kwh") == [300] * 48


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (HEADER + channel("E1", 1, quality="V") + "400,1,24,A,,\n", "400 records grade 24"),
        (HEADER + channel("E1", 1, quality="V") + "400,1,96,A,,\n", "line 4: a 400 record"),
        (HEADER + channel("E1", 1, unit=""), "give --unit"),
        (HEADER + channel("E1", 1)[:-40], "but this day holds 31"),
        (HEADER.replace("NEM12", "NEM13"), "is NEM13"),
    ],
)
def test_nem12_that_contradicts_itself_is_refused(files, content, cause):
    assert cause in files.refusal(content)


def entry(kind, href, body="", related=""):
    links = f'<link rel="self" href="{href}"/><link rel="related" href="{related}"/>'
    return f"<entry>{links}<content><espi:{kind}>{body}</espi:{kind}></content></entry>"


def series(point, number, values, seconds=3600, uom=72, power=0, flow=1, quality=19):
    href, kind = f"/UsagePoint/{point}/MeterReading/{number}", f"/ReadingType/{point}{number}"
    facts = f"<uom>{uom}</uom><powerOfTenMultiplier>{power}</powerOfTenMultiplier>"
    readings = "".join(
        f"<IntervalReading><ReadingQuality><quality>{quality}</quality></ReadingQuality>"
        f"<timePeriod><duration>{seconds}</duration><start>{1704067200 + n * seconds}</start>"
        f"</timePeriod><value>{value}</value></IntervalReading>"
        for n, value in enumerate(values)
    )
    return (
        entry("IntervalBlock", f"{href}/IntervalBlock/1", readings)
        + entry("MeterReading", href, related=kind)
        + entry("ReadingType", kind, f"{facts}<flowDirection>{flow}</flowDirection>")
    )


def feed(*entries):
    spaces = 'xmlns="http://www.w3.org/2005/Atom" xmlns:espi="http://naesb.org/espi"'
    return f"<feed {spaces}>{''.join(entries)}</feed>"


def test_green_button_follows_links_to_each_block_s_unit_and_direction(files):
    content = feed(
        entry("UsagePoint", "/UsagePoint/5550001", "<kind>0</kind>"),
        entry("UsagePoint", "/UsagePoint/5550002", "<kind>1</kind>"),
        series(5550001, 1, [250_000, 500_000], power=-3),
        series(5550001, 2, [0, 2], power=3, flow=19),
        series(5550001, 3, [750], seconds=86_400),
        series(5550001, 4, [250, -1500], flow=4),
        series(5550002, 1, [37], uom=169),
    )
    assert files.rows(content, show=("meter_id", "start", "minutes", "kwh", "export_kwh")) == [
        ("5550001", "01-01 00:00", 60, 0.25, 0),
        ("5550001", "01-01 01:00", 60, 0.5, 2),
    ]


def test_green_button_estimates_and_net_readings(files):
    content = feed(series(1, 1, [300, -800], flow=4, quality=8))
    assert files.rows(content, show=("meter_id", "kwh", "export_kwh", "estimated")) == [
        ("home", 0.3, None, True),
        ("home", 0, 0.8, True),
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('<!DOCTYPE f [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><f>&b;</f>', "declares XML entities"),
        ("<a>" * 100, "nested more than 32 deep"),
        (feed(series(1, 1, [1]))[:-20], "is not valid Green Button XML"),
        (feed(series(1, 1, ["many"])), "is not valid Green Button XML"),
        ("<html><body>Please log in</body></html>", "holds no Green Button readings"),
    ],
)
def test_xml_that_cannot_be_used_is_refused(files, content, cause):
    assert cause in files.refusal(content)


def test_nem12_values_that_keep_rising_are_still_intervals(files):
    values = ",".join(str(1000 + n) for n in range(48))
    content = HEADER + channel("E1", 7).replace(",".join("7" * 48), values)
    assert files.rows(content, show="kwh") == list(range(1000, 1048))
