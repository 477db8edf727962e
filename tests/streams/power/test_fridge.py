from datetime import date
from itertools import count

import numpy as np
import pytest

import meterwatch
from detectors.nilm.model import Disaggregator
from meterwatch.power_messages import PowerReading
from producers.simulator import Simulation
from tests.streams.power.driving import Driver, at, cycling, hourly

HOUR = 1200
DEAD = [80.0] * HOUR
ON = np.array(cycling(1)[::2]) > 80


def alerts(watts, **settings):
    return Driver(**settings).send(hourly(watts)).alerts


def test_a_fridge_that_stops_opens_an_episode_and_one_that_cycles_again_closes_it():
    opened, closed = alerts(cycling(24) + DEAD * 20 + cycling(10))
    assert (opened.kind, opened.status, opened.detector) == ("appliance_fault", "opened", "nilm")
    assert opened.since == at(hours=23, minutes=52)
    assert opened.detected_at == at(hours=30, minutes=15, seconds=3)
    assert (opened.expected_kwh, opened.metered_kwh) == (0.25, 0)
    assert opened.summary == (
        "Suspected fault: the fridge has not cycled for 6 hours."
        " It usually draws 120 W every 58 minutes."
    )
    assert (closed.episode, closed.since) == (opened.episode, opened.since)
    assert (closed.reason, closed.until) == ("recovered", at(hours=44, minutes=30))


def test_a_fridge_that_never_rests_is_told_from_one_that_stopped():
    (alert,) = alerts(cycling(24) + [200.0] * HOUR * 9)
    assert "seems to have run without a rest" in alert.summary
    assert alert.metered_kwh > 2.9 * alert.expected_kwh


def test_smaller_cycles_do_not_stand_in_for_the_fridge():
    assert [alert.status for alert in alerts(cycling(24) + cycling(8, watts=60))] == ["opened"]


def test_flickering_guesses_do_not_stand_in_for_the_fridge():
    guesses = [80.0] * 600 + ([200.0] * 36 + [80.0] * 4) * 10 + [80.0] * 200
    (alert,) = alerts(cycling(24) + guesses * 8)
    assert alert.detected_at == at(hours=30, minutes=45, seconds=3)


def test_cycles_that_leave_no_step_in_the_mains_do_not_stand_in_for_the_fridge():
    def on_the_clock(tensors):
        outputs = np.full((len(tensors), 10, 600), 120, np.float32)
        outputs[:, :5] = -9
        for window in outputs:
            window[0] = np.where(np.roll(ON, -150 * next(hops) - 150), 9, -9)
        return outputs

    # A flat mains, unless the fridge truly cycles.
    for fridge, statuses in ((cycling(12), []), ([200.0] * HOUR * 12, ["opened"])):
        hops = count(1)
        driver = Driver(Disaggregator(on_the_clock, "clock")).send(hourly(cycling(24) + fridge))
        assert [alert.status for alert in driver.alerts] == statuses


def test_a_busy_home_gives_its_fridge_longer():
    busy = ([1000.0] * 50 + [2000.0] * 50) * 12
    assert alerts(cycling(24) + busy * 6 + cycling(24)) == []
    assert len(alerts(cycling(24) + DEAD * 6 + cycling(4))) == 1
    (alert,) = alerts(cycling(24) + busy * 12)
    assert alert.detected_at == at(hours=32, minutes=15, seconds=3)


@pytest.mark.parametrize(
    "watts",
    [
        pytest.param(cycling(48), id="healthy"),
        pytest.param(cycling(24) + cycling(24, watts=280) + cycling(8), id="beside another load"),
        pytest.param(DEAD * 48, id="no fridge"),
        pytest.param(cycling(8) + DEAD * 24, id="short history"),
        pytest.param(cycling(24) + [None] * HOUR * 24 + cycling(3), id="gap"),
        pytest.param(cycling(24) + ([80.0] * 500 + [None] * 700) * 30, id="gaps hide cycles"),
        pytest.param(cycling(24) + [0.0] * HOUR * 24, id="power cut"),
    ],
)
def test_no_alert(watts):
    assert alerts(watts) == []


def test_a_nightly_rest_alerts_only_the_first_time():
    found = alerts(cycling(24) + (DEAD * 8 + cycling(16)) * 3)
    assert [alert.status for alert in found] == ["opened", "closed"]


def test_an_episode_is_updated_weekly_and_expires_after_four():
    found = alerts(cycling(24) + DEAD * 24 * 30, power_lag_minutes=60)
    assert [(a.status, a.reason) for a in found] == [
        ("opened", None),
        *[("updated", None)] * 3,
        ("closed", "expired"),
    ]
    assert (len({a.id for a in found}), len({a.episode for a in found})) == (5, 1)


def test_the_kind_can_be_switched_off_or_held_back_to_a_local_date():
    failed = cycling(24) + DEAD * 36
    assert alerts(failed, disable="appliance_fault") == []
    (alert,) = alerts(failed, alerts_from=date(2024, 3, 6), timezone="America/New_York")
    assert alert.detected_at == at(hours=53, minutes=15, seconds=3)


def test_forgetting_or_expiring_a_home_closes_its_episode():
    failed = cycling(24) + DEAD * 8
    driver = Driver().send(hourly(failed), now_s=10**6).send(hourly(failed, meter="B"), 2 * 10**6)
    assert driver.stream.census(driver.homes).open_episodes == {"appliance_fault": 2}
    (expired,) = driver.stream.expire(driver.homes, 10**6 + 1)
    driver.send([PowerReading("B", at(), event="forget")])
    closed = [(alert.meter_id, alert.reason) for alert in (expired, driver.alerts[-1])]
    assert (closed, len(driver.homes)) == ([("A", "expired"), ("B", "reset")], 0)


def test_the_shipped_model_keeps_sight_of_healthy_fridges_that_have_no_texture():
    readings = Simulation(10, 4, seed=5).power_frame(range(10), range(4))
    found, alerts = meterwatch.disaggregate(readings.select("meter_id", "start", "watts"))
    assert alerts == []
    assert found["fridge"].sum() == pytest.approx(readings["fridge"].sum(), rel=0.25)
