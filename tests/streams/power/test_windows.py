from datetime import UTC, datetime

import pytest

from meterwatch.power_messages import ApplianceUse, PowerReading
from tests.streams.power.driving import Driver, at, cycling, hourly, reading


def test_a_window_comes_with_the_first_reading_a_lag_after_its_start():
    driver = Driver().send([reading(0, [100.0] * 600)])
    assert driver.windows == []
    driver.send([reading(1797, 100.0), reading(1800, 100.0)])
    ((cause, window),) = driver.last.appliances
    assert (cause, window.start, window.end) == (1, at(), at(minutes=15))
    assert (window.known_seconds, window.mains_kwh) == (900, 0.025)


@pytest.mark.parametrize(
    ("lag", "starts"), [(30, [0, 15, 30]), (20, [0, 10, 20, 30, 40]), (60, [0])]
)
def test_windows_align_to_event_time_and_follow_the_lag(lag, starts):
    driver = Driver(power_lag_minutes=lag).send([reading(420, [100.0] * 1100)])
    assert [window.start for window in driver.windows] == [at(minutes=m) for m in starts]
    assert driver.windows[0].known_seconds == lag * 30 - 420


def test_a_run_across_two_windows_counts_once():
    driver = Driver().send(hourly(cycling(2)))
    assert [window.appliances["fridge"] for window in driver.windows[1:5]] == [
        ApplianceUse(0, 0, 0),
        ApplianceUse(0.03, 1, 900),
        ApplianceUse(0.01, 0, 300),
        ApplianceUse(0, 0, 0),
    ]
    assert driver.last.appliance_kwh["fridge"] == pytest.approx(0.04)


@pytest.mark.parametrize("seconds", range(1, 11))
def test_any_spacing_fills_the_grid(seconds):
    (window,) = Driver().send([reading(0, [200.0] * (1830 // seconds), seconds=seconds)]).windows
    assert (window.known_seconds, window.mains_kwh) == (900, 0.05)


@pytest.mark.parametrize(("apart", "known"), [(117, 900), (120, 783)])
def test_only_a_gap_under_two_minutes_is_interpolated(apart, known):
    messages = [reading(0, [100.0] * 101), reading(300 + apart, [300.0] * 500)]
    (window,) = Driver().send(messages).windows
    ramp = 200 * (apart - 3) if known == 900 else 0
    assert window.known_seconds == known
    assert window.mains_kwh * 3.6e6 == pytest.approx(303 * 100 + ramp + (600 - apart) * 300)


def test_jitter_disorder_and_duplicates_change_nothing():
    watts = cycling(2)
    messages = [reading(3 * slot + 0.4 * (-1) ** slot, w) for slot, w in enumerate(watts)]
    shuffled = [m for first in range(0, 2400, 50) for m in messages[first : first + 50][::-1] * 2]
    driver = Driver().send(shuffled)
    assert driver.windows == Driver().send(hourly(watts)).windows
    assert driver.counts == {"accepted": 2400, "duplicate": 2400}


def test_each_reading_is_counted_once_and_refusals_name_the_cause():
    driver = Driver().send(
        [
            reading(0, [100.0] * 601),
            reading(1803, [0.0, None, -5.0, 4294967.295]),
            reading(1803, 0.0),
            reading(1803, 90.0),
            reading(897, 100.0),
            PowerReading("A", datetime(2099, 1, 1, tzinfo=UTC), 100.0),
            PowerReading("A", datetime(1970, 1, 1, tzinfo=UTC), 100.0),
            PowerReading("é" * 65, at(), 100.0),
            PowerReading("A", at()),
            PowerReading("A", at(), 1.0, event="forget"),
        ]
    )
    assert driver.counts == {
        "accepted": 602,
        "missing": 1,
        "duplicate": 1,
        "revised": 1,
        "late": 1,
        "rejected": 7,
    }
    assert [(refusal.reason, list(refusal.positions)) for refusal in driver.refusals] == [
        ("negative", [2, 3]),
        *((reason, []) for reason in ("late", "future", "out_of_range", "bad_meter_id")),
        *[("bad_field", [])] * 2,
    ]
    assert len(driver.homes) == 1


@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize("days", [-90, 90])
def test_a_lone_stray_stamp_does_not_move_the_clock(place, days):
    messages = hourly(cycling(3))
    expected = Driver().send(messages).windows
    messages.insert(place, reading(days * 86_400, 100.0))
    assert [w for w in Driver().send(messages).windows if w.start >= at()] == expected


def test_readings_go_on_after_a_long_silence_with_nothing_left_from_before():
    later = hourly(cycling(2), first_hour=24 * 200)
    driver = Driver().send([reading(0, [10.0] * 1200), *later])
    assert [window.known_seconds for window in driver.windows[:4]] == [900] * 4
    assert driver.windows[4:] == Driver().send(later).windows


def test_forget_erases_the_home_in_order_with_its_readings():
    forget = PowerReading("A", at(), event="forget")
    driver = Driver().send([reading(7200, [1.0, 2.0]), forget, forget])
    assert not driver.homes.table.records.view("u1").any()
    driver.send([reading(7200, [1.0, 2.0]), forget, reading(0, [100.0] * 601)])
    assert driver.counts == {"accepted": 605, "event": 3}
    assert [(cause, window.start) for cause, window in driver.last.appliances] == [(2, at())]


def test_homes_past_the_limit_are_rejected():
    driver = Driver()
    driver.homes.max_meters = 1
    driver.send([reading(0, None, "C"), reading(0, 1.0, "B"), reading(0, 1.0, "A")])
    assert driver.homes.ids(driver.homes.table.used()) == ["B"]
    assert [refusal.reason for refusal in driver.refusals] == ["too_many_meters"]


@pytest.mark.parametrize(("lag", "size"), [(30, 24_344), (60, 29_144)])
def test_a_home_fits_in_40_kb(lag, size):
    assert Driver(power_lag_minutes=lag).homes.table.records.itemsize == size


def test_a_reading_adds_one_small_patch_to_a_checkpoint():
    driver = Driver().send([reading(0, [100.0] * 50)])
    driver.homes.table.take_patches()
    driver.send([reading(150, 100.0)])
    assert driver.homes.table.take_patches().length.tolist() == [152]
