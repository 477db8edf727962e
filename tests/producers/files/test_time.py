"""Clock changes, interval lengths and registers: what needs a meter's neighbouring rows."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from producers.files import ReadOptions, normalise, read

BEGIN = datetime(2024, 1, 8, tzinfo=UTC)
CHANGES = [
    ("Europe/London", "2024-10-27T01:00Z"),
    ("Europe/Vienna", "2024-03-31T01:00Z"),
    ("Europe/Vienna", "2024-10-27T01:00Z"),
    ("America/Chicago", "2024-03-10T08:00Z"),
    ("America/Chicago", "2024-11-03T07:00Z"),
    ("Australia/Adelaide", "2024-04-06T16:30Z"),
]


def around(change, minutes, ends=False):
    """The starts for four hours either side of a change, and the local stamps of a file."""
    zone, instant = change
    step = timedelta(minutes=minutes)
    starts = [
        datetime.fromisoformat(instant) + n * step for n in range(-240 // minutes, 240 // minutes)
    ]
    return starts, [
        f"{(s + step * ends).astimezone(ZoneInfo(zone)):%Y-%m-%d %H:%M}" for s in starts
    ]


def at_minutes(minutes, column="kwh", values=None):
    values = values or [1] * len(minutes)
    stamps = (f"{BEGIN + timedelta(minutes=m):%Y-%m-%d %H:%M}" for m in minutes)
    return f"time,{column}\n" + "".join(f"{s},{v}\n" for s, v in zip(stamps, values, strict=True))


@settings(max_examples=60)
@given(
    st.sampled_from(CHANGES),
    st.sampled_from([15, 30, 60]),
    st.booleans(),
    st.sampled_from([1, -1]),
    st.sampled_from([1, 2]),
)
def test_local_stamps_give_back_the_true_instants(change, minutes, ends, direction, copies):
    starts, stamps = around(change, minutes, ends)
    rows = [row for row in zip(stamps, range(len(stamps)), strict=True) for _ in range(copies)]
    frame = pl.DataFrame(rows[::direction], ["end" if ends else "start", "kwh"], orient="row")
    result = normalise(frame, ReadOptions(timezone=change[0])).unique(maintain_order=True)
    assert result.select("start", "minutes", "kwh").rows() == [
        (start, minutes, n) for n, start in enumerate(starts)
    ]


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("minutes", [15, 60])
def test_a_clock_change_that_the_zone_lacks_is_refused(files, change, minutes):
    stamps = around(change, minutes)[1]
    content = "time,kwh\n" + "".join(f"{stamp},{n % 7}\n" for n, stamp in enumerate(stamps))
    assert "when the clocks of UTC do not change; give --timezone" in files.refusal(content)
    assert files.frame(content, timezone="Etc/UTC", read=read).height == len(stamps)


def test_one_meter_s_revision_on_such_a_night_is_no_clock_change(files):
    rows = [f"{meter},2024-10-27 0{hour}:00,1\n" for meter in "ABC" for hour in range(5)]
    content = "meter,time,kwh\n" + "".join(rows) + "A,2024-10-27 02:00,9\n"
    assert files.frame(content)["kwh"].sum() == 23


@pytest.mark.parametrize(
    ("minutes", "lengths"),
    [
        ([0, 30, 90, 150, 210, 240], [30] * 6),
        ([0, 30, 42, 60, 90, 120, 150], [30] * 7),
        ([0, 30, 60, 90, 105, 120, 135], [30, 30, 30, 15, 15, 15, 15]),
        ([0, 15, 30, 45, 60, 120, 180, 240], [15] * 4 + [60] * 4),
        ([0, 1440, 4320], [1440] * 3),
    ],
    ids=["gaps", "a stray stamp", "finer", "coarser", "days"],
)
def test_lengths_come_from_the_spacing(files, minutes, lengths):
    assert files.rows(at_minutes(minutes), read=read, show="minutes") == lengths


def test_each_meter_has_its_own_length_and_a_lone_reading_follows_its_file(files):
    rows = [("A", 0), ("A", 15), ("A", 30), ("B", 0), ("B", 60), ("C", 0)]
    content = "meter,time,kwh\n" + "".join(
        f"{m},2024-01-08 {t // 60}:{t % 60:02},1\n" for m, t in rows
    )
    assert files.rows(content, show="minutes") == [15, 15, 15, 60, 60, 15]


def test_days_that_are_stamped_by_their_end_follow_the_local_calendar(files):
    content = "end,kwh\n2024-03-31 00:00,1\n2024-04-01 00:00,2\n2024-04-02 00:00,3\n"
    assert files.rows(content, timezone="Europe/London") == [
        ("03-30 00:00", 1),
        ("03-31 00:00", 2),
        ("03-31 23:00", 3),
    ]


@pytest.mark.parametrize(
    ("totals", "energy"),
    [
        ([10, 11, 4294967.295, 13], [1, 1, 1]),
        ([10, 11, 0, 0, 14], [1, 1, 1, 1]),
        ([10, 11, "", 13], [1, 1, 1]),
        ([0, 5000, 5001], [1]),
        ([900, 901, 0, 2], [1, None, 2]),
        ([10, 11, 90_000, 90_001], [1, None, 1]),
    ],
    ids=["a spike", "zeros", "a blank", "a first zero", "a new meter at zero", "a used meter"],
)
def test_a_register_s_faults_make_no_surge(files, totals, energy):
    content = at_minutes(range(0, 60 * len(totals), 60), "Meter reading (kWh)", totals)
    assert files.rows(content, read=read, show="kwh") == energy


def test_registers_continue_across_files_and_directions(files):
    header = "meter,time,1.8.0 [kWh],2.8.0 [kWh]\n"
    late = files.write(header + "A,2024-01-08 02:00,103,52\n", "a.csv")
    early = files.write(header + "A,2024-01-08 00:00,100,50\nA,2024-01-08 01:00,101,50\n", "b.csv")
    assert files.rows(late, early, show=("start", "kwh", "export_kwh")) == [
        ("01-08 00:00", 1, 0),
        ("01-08 01:00", 2, 2),
    ]


def test_interval_values_under_a_register_s_name_are_refused(files):
    content = at_minutes(range(0, 600, 60), "meter reading kWh", [1, 2] * 5)
    assert "often fall, unlike a register's running total" in files.refusal(content)
    assert files.frame(content, cumulative=False)["kwh"].sum() == 15


@pytest.mark.parametrize("totals", [[999.6, 999.9, 0.3], [5000.0, 0, 5000.6]])
def test_a_few_totals_under_a_plain_name_are_refused(files, totals):
    assert "--cumulative" in files.refusal(at_minutes([0, 60, 120], "Reading (kWh)", totals))
