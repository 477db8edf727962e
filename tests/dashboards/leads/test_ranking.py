from datetime import date

import numpy as np
import polars as pl
import pytest

from dashboards.leads import choose_visits, rank
from dashboards.leads.inspections import by_meter
from dashboards.leads.visits import lead_table
from meterwatch.settings.detection import DetectionSettings
from tests.dashboards.fleets import DAYS, ONSET, THIEF, honest, robbed, street
from tests.streams.engine.driving import Run, at, event, home, series


def listed(*fleets, visits=(), budget=None, **choice):
    schema = {"meter_id": pl.String, "outcome": pl.String, "date": pl.Date}
    inspections = by_meter(pl.DataFrame(list(visits), schema, orient="row"))
    ranking = rank(fleets, DetectionSettings(), inspections)
    table = lead_table(ranking, choose_visits(ranking, budget, **choice))
    return {row["meter_id"]: row for row in table.to_dicts()}


def day(number):
    return at(number).date()


@pytest.fixture(scope="module")
def run():
    return Run(street())


def test_the_thief_leads_with_its_alerts_episode_and_start(run):
    leads, opened = listed(run.fleet), run.of("suspected_theft")[0]
    first = next(iter(leads.values()))
    assert (first["meter_id"], first["rank"], first["basis"]) == (THIEF, 1, "episode")
    assert (first["episode"], first["since"]) == (opened.episode, opened.since.date())
    hidden = (home(DAYS, 50) - robbed(50)).sum()
    assert first["kwh_so_far"] == pytest.approx(hidden, rel=0.4)
    assert first["kwh_at_stake"] == pytest.approx(hidden * (1 + 90 / (DAYS - ONSET)), rel=0.4)
    worth = [lead["probability"] * lead["kwh_at_stake"] for lead in leads.values()]
    assert worth == sorted(worth, reverse=True)
    assert [lead["episode"] for lead in leads.values()][1:] == [None] * 12


def test_a_larger_loss_comes_first_and_a_recovered_one_drops_out():
    large = series((4 * robbed(51)).round(3), meter_id="large")
    recovered = series((4 * robbed(52, first=60, end=100)).round(3), meter_id="recovered")
    run = Run(street(large, recovered))
    leads = listed(run.fleet)
    assert [a.reason for a in run.of("suspected_theft") if a.meter_id == "recovered"][
        -1
    ] == "recovered"
    assert list(leads)[:2] == ["large", THIEF]
    assert leads["recovered"]["episode"] is None
    assert leads["recovered"]["probability"] < 0.05


def test_a_meter_bypassed_before_its_first_reading_leads_on_its_peers():
    run = Run(honest(), series(np.minimum(home(DAYS, 60), 0.15), meter_id="capped"))
    first = next(iter(listed(run.fleet).values()))
    assert run.of("suspected_theft") == []
    assert (first["meter_id"], first["basis"], first["since"]) == ("capped", "peers", day(0))
    assert "Against 12 peers: its" in first["reasons"]


def test_the_list_does_not_depend_on_how_the_fleet_is_partitioned(run):
    even = pl.col("meter_id").str.contains("[02468]$")
    halves = [Run(street().filter(part)).fleet for part in (~even, even)]
    visits = [("h02", "theft", day(60)), ("h01", "clean", day(70)), ("h05", "clean", None)]
    whole, parted = listed(run.fleet, visits=visits), listed(*halves, visits=visits)
    assert list(parted.items()) == list(whole.items())


def test_fourteen_daily_totals_are_graded_and_thirteen_are_listed_last():
    days = (series(np.full(n, 9.0), minutes=1440, meter_id=f"d{n}") for n in (13, 14))
    enough, short = listed(Run(*days).fleet).values()
    assert (enough["meter_id"], enough["probability"], enough["basis"]) == (
        "d14",
        0.005,
        "base_rate",
    )
    assert (short["probability"], short["basis"]) == (None, "too_few_days")
    assert short["reasons"] == "Not graded: 13 whole days of the 14 needed."


def test_a_recent_tamper_event_multiplies_the_odds_by_ten(run):
    before = listed(run.fleet)
    after = listed(
        Run(street(event("tamper", at(120), "h03"), event("tamper", at(5), "h04"))).fleet
    )
    odds = [
        chance / (1 - chance) for chance in (each["h03"]["probability"] for each in (before, after))
    ]
    assert odds[1] / odds[0] == pytest.approx(10, rel=1e-4)
    assert after["h03"]["reasons"].startswith("Tamper event on 30 Apr 2024.")
    assert after["h04"]["probability"] == before["h04"]["probability"]


@pytest.mark.parametrize(
    ("name", "when", "reason", "has_episode"),
    [
        ("move", ONSET, "New occupant on 26 Mar 2024.", False),
        ("exchange", ONSET, "The fall came with the exchange on 26 Mar 2024", True),
        ("disconnected", ONSET, "Held back: disconnected on 26 Mar 2024.", False),
    ],
)
def test_meter_events_act_on_a_lead(name, when, reason, has_episode):
    readings = street(event(name, at(when), THIEF)).sort("start", pl.col("event").is_null())
    lead = listed(Run(readings).fleet)[THIEF]
    assert reason in lead["reasons"]
    assert (lead["episode"] is not None) == has_episode


def test_a_forgotten_meter_is_on_no_list():
    assert THIEF not in listed(Run(street(event("forget", at(DAYS), THIEF))).fleet)


@pytest.mark.parametrize(
    ("visits", "held_back"),
    [
        ([("pending", None)], "a visit is pending"),
        ([("clean", None)], "cleared"),
        ([("clean", day(125))], "cleared on 5 May 2024"),
        ([("theft", day(125))], "theft was found on 5 May 2024"),
        ([("meter_fault", day(125))], "a fault was found on 5 May 2024"),
        ([("clean", day(70))], None),  # its episode began later
        ([("no_access", day(125))], None),
        ([("no_access", day(126)), ("pending", day(120))], None),
        ([("no_access", day(120)), ("clean", day(126))], "cleared on 6 May 2024"),
    ],
)
def test_the_latest_visit_decides_whether_a_meter_is_held_back(run, visits, held_back):
    visits = [(THIEF, *visit) for visit in visits]
    everyone = listed(run.fleet, visits=visits)
    assert everyone[THIEF]["held_back"] == held_back
    assert list(everyone).index(THIEF) == (12 if held_back else 0)
    assert (THIEF in listed(run.fleet, visits=visits, budget=13)) == (held_back is None)


def test_a_cleared_meter_returns_after_ninety_days_or_a_tamper_event():
    fleet = Run(street(event("tamper", at(125), "h02"))).fleet
    cleared = {"h00": 39, "h01": 40, "h02": 120}
    leads = listed(fleet, visits=[(name, "clean", day(n)) for name, n in cleared.items()])
    assert [leads[name]["held_back"] for name in cleared] == [None, "cleared on 10 Feb 2024", None]


def test_no_access_is_flagged_and_teaches_nothing(run):
    before = listed(run.fleet)
    after = listed(
        run.fleet, visits=[(THIEF, "no_access", date(2024, 5, 1)), ("h01", "pending", None)]
    )
    assert after[THIEF]["reasons"].endswith("No access on 1 May 2024.")
    assert {name: lead["probability"] for name, lead in after.items()} == {
        name: lead["probability"] for name, lead in before.items()
    }


def weekend_thieves(mended_on=DAYS):
    """200 daily meters. The first 20 hide half of each weekend, three of them until a day."""
    rng = np.random.default_rng(0)
    kwh = rng.lognormal(2, 0.15, (200, 1)) * rng.lognormal(0, 0.15, (200, DAYS))
    hiding = (np.arange(DAYS) % 7 >= 5) & (np.arange(200) < 20)[:, None]
    hiding[:3, mended_on:] = False
    kwh = np.where(hiding, kwh / 2, kwh).round(2)
    return Run(
        pl.concat(series(k, minutes=1440, meter_id=f"m{n:03d}") for n, k in enumerate(kwh))
    ).fleet


@pytest.mark.parametrize("found_on", [DAYS, 60])
def test_three_finds_bring_up_the_rest_even_if_they_were_mended_long_ago(found_on):
    visits = [(f"m00{n}", "theft", day(found_on)) for n in range(3)]
    leads = listed(weekend_thieves(found_on), visits=visits, budget=15)
    assert sum(name < "m020" for name in leads) >= 13
    assert all("Resembles meters where theft was found." in x["reasons"] for x in leads.values())


def test_random_visits_come_out_of_the_budget_and_follow_the_seed(run):
    def drawn(seed):
        return listed(
            run.fleet, visits=[("h07", "pending", None)], budget=5, random_share=0.4, seed=seed
        )

    assert [lead["chosen"] for lead in drawn(0).values()] == ["ranked"] * 3 + ["random"] * 2
    assert drawn(0) == drawn(0)
    everyone = {name for seed in range(30) for name in drawn(seed)}
    assert everyone == set(listed(run.fleet)) - {"h07"}
