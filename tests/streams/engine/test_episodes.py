from datetime import date, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
import pytest

from detectors.days import YEAR, daily_kwh
from meterwatch.times import day_number
from streams.engine import survey
from tests.streams.engine.driving import FIRST, NOW, Run, at, event, home, rows, series


def outage(days=45):
    """No load from 10:00 to 16:00 on day 35."""
    kwh = home(days)
    kwh[35, 20:32] = 0
    return kwh


def robbed(days=150, onset=100, end=None):
    kwh = home(days)
    kwh[onset:end] *= 0.4
    return kwh.round(3)


def test_a_regular_home_raises_nothing():
    assert Run(series(home(400))).alerts == []


def test_an_outage_is_one_episode_with_its_hours():
    kwh = outage()
    opened, closed = Run(series(kwh)).alerts
    assert (opened.kind, opened.status, opened.detector) == ("main_line_fault", "opened", "gru")
    assert (opened.since, opened.detected_at) == (at(35, 10), at(36))
    assert opened.summary == "Suspected main line fault: no load for 6 hours from 10:00 on 5 Feb."
    assert opened.metered_kwh == round(kwh[35].sum(), 2)
    assert opened.expected_kwh == pytest.approx(kwh[7:35].sum() / 28, abs=0.01)
    assert (closed.reason, closed.until, closed.detected_at) == ("recovered", at(36), at(39))
    assert closed.episode == opened.episode
    assert closed.id != opened.id


@pytest.mark.parametrize(
    ("kind", "days", "change"),
    [
        ("usage_drop", 3, lambda kwh: kwh * 0.3),
        ("usage_surge", 3, lambda kwh: kwh * 3),
        ("branch_line_fault", 1, lambda kwh: kwh * np.where(np.arange(48) // 24, 1, 0.2)),
        ("intermittent_surge", 1, lambda kwh: kwh + 1.3 * (np.arange(48) % 7 == 2)),
    ],
)
def test_each_fault_is_named(kind, days, change):
    kwh = home(50)
    kwh[35 : 35 + days] = change(kwh[35 : 35 + days])
    run = Run(series(kwh))
    assert [(a.kind, a.status) for a in run.alerts] == [(kind, "opened"), (kind, "closed")]
    assert at(35) <= run.alerts[0].since < at(36)


@pytest.mark.parametrize("minutes", [5, 10, 15, 60])
def test_other_intervals_show_the_same_outage(minutes):
    kwh = outage().ravel()
    parts = (
        np.repeat(kwh, 30 // minutes) / (30 // minutes) if minutes < 30 else kwh[::2] + kwh[1::2]
    )
    opened, _ = Run(series(parts, minutes=minutes)).alerts
    assert (opened.kind, opened.since, opened.detected_at) == (
        "main_line_fault",
        at(35, 10),
        at(36),
    )


def test_hours_that_start_at_half_past_make_whole_days():
    kwh = outage().ravel()
    opened, _ = Run(series(kwh[::2] + kwh[1::2], at(0, 0.5), minutes=60)).alerts
    assert (opened.since, opened.detected_at) == (at(35, 10.5), at(36, 0.5))


def test_an_incomplete_day_is_scored_six_hours_after_it_ends():
    kwh = outage()
    kwh[35, 47] = np.nan
    readings = series(kwh)
    run = Run(readings.filter(pl.col("start") < at(36, 5.5)))
    assert run.alerts == []
    run.send(readings.filter(pl.col("start") == at(36, 5.5)))
    assert [alert.detected_at for alert in run.alerts] == [at(36, 6)]


def test_a_late_day_is_evidence_when_it_arrives():
    kwh = outage()
    run = Run(series(kwh[:35]), series(kwh[36:], at(36)), series(kwh[35], at(35)))
    assert [(a.status, a.detected_at) for a in run.alerts] == [
        ("opened", at(45)),
        ("closed", at(45)),
    ]


def test_a_correction_retracts_the_episode():
    run = Run(series(outage()[:37]), series(home(45)[35], at(35)))
    assert run.story("main_line_fault") == ["opened", "retracted"]


def test_sending_everything_again_raises_nothing_new():
    readings = series(outage())
    assert Run(readings, readings).alerts == Run(readings).alerts


def test_gaps_and_estimates_are_not_zeros():
    kwh = home(150)
    kwh[35, 20:32] = kwh[60:70] = kwh[100:, 34:46] = np.nan
    estimates = series(np.zeros((10, 48)), at(60), estimated=True)
    assert Run(pl.concat([series(kwh), estimates]).sort("start")).alerts == []


def test_a_short_history_raises_nothing():
    assert Run(series(outage()[25:])).alerts == []


@pytest.mark.parametrize("period", [1, 3, 7])
@pytest.mark.parametrize(
    ("factor", "added"),
    [
        (np.abs(np.arange(48) - 26) > 10, 0),
        (np.where(np.arange(48) // 24, 1, 0.2), 0),
        (0.3, 0),
        (3, 0),
        (1, 1.3 * (np.arange(48) % 7 == 2)),
    ],
)
def test_what_a_meter_does_again_and_again_is_its_usual(period, factor, added):
    kwh = home(120)
    kwh[2::period] = kwh[2::period] * factor + added
    assert Run(series(kwh)).alerts == []


@pytest.mark.parametrize("left", [0, 0.3])
@pytest.mark.parametrize("closed", [[5], [5, 6], [0, 1, 2, 3, 4]])
def test_a_shops_closing_days_are_its_usual(closed, left):
    kwh = home(200)
    kwh[np.isin(np.arange(200) % 7, closed)] *= left
    assert Run(series(kwh)).alerts == []


def test_a_holiday_is_neither_a_drop_nor_theft():
    kwh = home(150)
    kwh[100:118] = 0.06 + 0.025 * np.random.default_rng(1).random((18, 48))
    assert Run(series(kwh)).alerts == []


def test_a_theft_is_updated_weekly_and_never_becomes_the_baseline():
    alerts = Run(series(robbed(300))).of("suspected_theft")
    assert [alert.status for alert in alerts] == ["opened"] + ["updated"] * (len(alerts) - 1)
    assert abs(alerts[0].since - at(100)) <= timedelta(days=1)
    assert alerts[0].detected_at <= at(118)
    assert set(np.diff([alert.detected_at for alert in alerts])) == {timedelta(days=7)}
    assert alerts[-1].detected_at > at(293)
    assert alerts[-1].metered_kwh / alerts[-1].expected_kwh == pytest.approx(0.4, abs=0.07)
    assert alerts[0].summary.endswith("base load included.")


def test_a_theft_that_ends_recovers():
    story = Run(series(robbed(170, end=135))).story("suspected_theft")
    assert (story[0], story[-1], story.count("opened")) == ("opened", "recovered", 1)


def test_true_readings_retract_a_theft():
    run = Run(series(robbed()[:118]), series(home(150)[100:118], at(100)))
    assert run.story("suspected_theft")[-1] == "retracted"


@pytest.mark.parametrize("seed", range(3))
def test_daily_totals_alone_show_a_bypass_on_some_days(seed):
    kwh = home(150, seed).sum(1)
    kwh[100:] *= np.where(np.random.default_rng(seed).random(50) < 0.5, 0.15, 1)
    assert Run(series(kwh, minutes=1440)).story("suspected_theft")[0] == "opened"


def test_new_solar_panels_are_not_theft():
    net = home(200)
    net[100:] -= np.maximum(1 - ((np.arange(48) - 25) / 12) ** 2, 0)
    assert Run(series(net.clip(0), export_kwh=(-net).clip(0).ravel())).alerts == []


def test_a_stuck_meter_is_named_from_its_first_repeat():
    kwh = home(45)
    kwh.ravel()[35 * 48 + 20 : 38 * 48] = 0.213
    run = Run(series(kwh))
    opened, closed = run.of("meter_stuck")
    assert (opened.since, opened.detected_at, closed.until) == (at(35, 10), at(37), at(38))


def test_flat_days_at_a_share_of_the_true_mean_are_also_theft():
    kwh = home(140)
    kwh[100:] = 0.5 * kwh[100:].mean(1, keepdims=True)
    assert Run(series(kwh)).story("suspected_theft")[0] == "opened"


def test_a_meter_that_sticks_at_a_low_value_is_not_theft():
    kwh = home(140)
    kwh[100:] = 0.05
    assert {alert.kind for alert in Run(series(kwh)).alerts} == {"meter_stuck"}


def test_a_coarse_register_that_repeats_is_not_stuck():
    kwh = home(45).round(1)
    kwh[35:38] = 0.1
    assert Run(series(kwh)).of("meter_stuck") == []


def test_a_daily_meter_is_stuck_after_24_equal_totals():
    kwh = home(80).sum(1)
    kwh[40:] = 9.5
    opened = Run(series(kwh, minutes=1440)).of("meter_stuck")[0]
    assert (opened.since, opened.detected_at) == (at(40), at(64))


def test_a_week_of_zeros_is_no_consumption():
    kwh = home(60)
    kwh[35:44] = 0
    opened, closed = Run(series(kwh)).of("no_consumption")
    assert (opened.since, opened.detected_at, opened.metered_kwh) == (at(35), at(42), 0)
    assert (closed.until, closed.reason) == (at(44), "recovered")


def test_a_move_resets_episodes_and_the_baseline():
    kwh = robbed(220)
    before, after = series(kwh[:125]), series(kwh[125:], at(125))
    run = Run(before, event("move", at(125)), after, event("move", at(125)))
    assert (run.alerts[-1].reason, run.alerts[-1].detected_at) == ("reset", at(125))
    assert Run(series(kwh[:100]), event("move", at(100)), series(kwh[100:], at(100))).alerts == []


def test_an_exchange_keeps_the_baseline():
    kwh = robbed()
    run = Run(series(kwh[:100]), event("exchange", at(100)), series(kwh[100:], at(100)))
    assert run.alerts == Run(series(kwh)).alerts != []


def test_a_disconnection_suspends_alerts_until_the_reconnection():
    kwh = home(90)
    kwh[35:50] = kwh[80, 20:32] = 0
    run = Run(series(kwh[:35]), event("disconnected", at(35)), series(kwh[35:50], at(35)))
    run.send(pl.concat([event("reconnected", at(50)), series(kwh[50:], at(50))]))
    assert [alert.since for alert in run.alerts] == [at(80, 10)] * 2


def test_late_news_of_a_disconnection_retracts_its_alerts():
    run = Run(series(outage()[:36]), event("disconnected", at(35, 10)))
    assert run.story("main_line_fault") == ["opened", "retracted"]


def test_a_kind_can_be_switched_off_without_changing_the_others():
    readings = series(robbed())
    kept = [alert for alert in Run(readings).alerts if alert.kind != "suspected_theft"]
    assert Run(readings, disable=frozenset({"suspected_theft"})).alerts == kept


def test_a_warm_up_is_quiet_and_what_still_lasts_opens_after_it():
    kwh = robbed()
    kwh[35, 20:32] = 0
    first = Run(series(kwh), alerts_from=date(2024, 5, 20)).alerts[0]
    assert (first.kind, first.status, first.detected_at) == ("suspected_theft", "opened", at(140))
    assert first.since <= at(101)


def test_a_silent_meter_expires_with_its_episodes():
    run = Run(series(robbed()))
    assert survey(run.fleet).open_episodes["suspected_theft"] == 1
    assert run.engine.expire(run.fleet, NOW) == []
    (closed,) = run.engine.expire(run.fleet, NOW + 1)
    assert (closed.kind, closed.reason, len(run.fleet)) == ("suspected_theft", "expired", 0)


@pytest.mark.parametrize(
    ("zone", "day", "half_hours"),
    [
        ("Europe/London", date(2024, 3, 31), 46),
        ("Europe/London", date(2024, 10, 27), 50),
        ("America/Santiago", date(2024, 9, 8), 46),
        ("America/Santiago", date(2024, 4, 6), 50),
        ("Asia/Kathmandu", date(2024, 4, 6), 48),
    ],
)
def test_a_local_day_is_whole_when_the_clocks_change(zone, day, half_hours):
    number = day_number(day)
    run = Run(timezone=zone)
    start = FIRST.fromtimestamp(run.engine.calendar.midnight[number], FIRST.tzinfo)
    assert start.astimezone(ZoneInfo(zone)).date() == day
    readings = series(np.arange(1, half_hours + 1) / 1000, start)

    def total():
        return daily_kwh(run.fleet.meters.records["summaries"][0])[number % YEAR]

    run.send(readings.head(-1))
    assert np.isnan(total())
    run.send(readings.tail(1))
    assert total() == pytest.approx(readings["kwh"].sum())


def test_one_bad_reading_harms_nothing_else():
    readings = series(robbed())
    bad = rows([at(60, 3), at(30_000), at(500)], [4294967.295, 0.2, 0.2])
    assert Run(readings[:3000], bad, readings[3000:]).alerts == Run(readings).alerts
