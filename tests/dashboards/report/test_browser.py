import shutil

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect, sync_playwright

from dashboards.leads import rank
from dashboards.report import scan_with_report
from dashboards.report.appliances import Appliances, Use
from dashboards.report.contents import Source, meter_page
from meterwatch.settings.detection import DetectionSettings
from tests.conftest import skipping_if_unavailable
from tests.dashboards.fleets import THIEF, robbed, street
from tests.detectors.commanding import meterwatch
from tests.services.server import Unavailable
from tests.streams.engine.driving import Run, series

MARKUP = "</script><img src=x onerror=\"document.title='run'\">$data &amp; 電"
WEEK = [10, 10, 10, 10, 10, 17, 17]


@pytest.fixture(scope="module")
def browser():
    found = next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    with skipping_if_unavailable():
        if not found:
            raise Unavailable("Chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found)


@pytest.fixture
def visit(browser):
    """Opens a file with no network. The test fails if it logs an error or asks for anything."""
    context, trouble = (
        browser.new_context(offline=True, viewport={"width": 1400, "height": 900}),
        [],
    )
    context.set_default_timeout(60_000)
    expect.set_options(timeout=60_000)

    def open_file(path):
        page = context.new_page()
        page.on("pageerror", trouble.append)
        page.on("console", lambda message: trouble.append(message.text))
        page.on(
            "request", lambda r: r.url.startswith(("data:", path.as_uri())) or trouble.append(r.url)
        )
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-ready]")
        return page

    yield open_file
    context.close()
    assert trouble == []


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    weekly = series(np.array(WEEK * 6, float), minutes=1440, meter_id="weekly")
    brief = series(np.full(5, 0.2), meter_id="__proto__")
    street(series(robbed(51, 0.1), meter_id=MARKUP), weekly, brief).write_parquet(
        folder / "<b>.parquet"
    )
    (folder / "visits.csv").write_text("meter_id,outcome\nh01,clean\nh02,theft\nh03,no_access\n")
    flags = "--inspections", folder / "visits.csv", "--top", 4, "--report", folder / "report.html"
    meterwatch("leads", folder / "<b>.parquet", *flags)
    return folder


def ids(page):
    return page.locator("td.id").all_text_contents()


def choose(page, meter_id):
    page.fill("#search", meter_id)
    page.locator("tr.lead").click()
    expect(page.locator("h2")).to_have_text(meter_id)


def test_markup_in_a_meter_id_or_a_file_name_stays_text(visit, folder):
    page = visit(folder / "report.html")
    choose(page, MARKUP)
    assert ids(page) == [MARKUP]
    assert page.title() == "<b>.parquet · meterwatch"
    assert page.locator("img[src=x], b").count() == 0


def test_the_table_sorts_searches_and_filters(visit, folder):
    page = visit(folder / "report.html")
    assert set(ids(page)[:2]) == {THIEF, MARKUP}
    page.get_by_role("button", name="Meter").click()
    assert ids(page) == sorted(ids(page))
    for descending in (True, False):
        page.get_by_role("button", name="kWh at stake").click()
        *stakes, last = page.locator("td.stake").all_text_contents()
        numbers = [int(stake.replace(",", "")) for stake in stakes]
        assert (numbers, last) == (sorted(numbers, reverse=descending), "\N{EN DASH}")
    page.fill("#search", " H1")
    assert sorted(ids(page)) == ["h10", "h11"]
    page.fill("#search", "")
    page.get_by_role("button", name="Held").click()
    assert sorted(ids(page)) == ["h01", "h02"]
    page.get_by_role("button", name="Visits").click()
    assert len(ids(page)) == 4


def test_no_heading_or_status_is_cut_short_in_a_wide_font(visit, folder):
    page = visit(folder / "report.html")
    page.evaluate("() => document.body.style.fontFamily = 'Verdana, DejaVu Sans'")
    for title in ("Probability", "kWh at stake", "Status"):
        page.get_by_role("button", name=title).click()
        cut = page.locator("th, td.status").evaluate_all(
            "cells => cells.filter(c => c.scrollWidth > c.clientWidth).map(c => c.textContent)"
        )
        assert cut == []


def test_a_thiefs_evidence_has_every_view(visit, folder):
    page = visit(folder / "report.html")
    choose(page, THIEF)
    assert page.locator("h3").all_text_contents() == [
        "Metered against expected, kWh a day",
        *("Load by day and half hour", "Trend", "Weekly season", "Gramian angular field"),
        *("Episodes", "Against its peers", "Similar inspected meters"),
    ]
    assert page.locator(".episode.theft").count() == 1
    chart = page.get_by_role("img", name="Metered against expected")
    chart.hover(position={"x": chart.bounding_box()["width"] - 2, "y": 60})
    tip = page.locator("#tip").text_content().splitlines()
    assert tip[:2] == ["Thu 9 May 2024", f"Metered {robbed(50)[-1].sum():.3g} kWh"]


def test_a_daily_meters_weekly_season_is_exact(visit, folder):
    page = visit(folder / "report.html")
    choose(page, "weekly")
    columns = page.get_by_role("img", name="Weekly season").locator("title").all_text_contents()
    # Wednesdays and Thursdays lie far enough from both ends to have whole weeks around them.
    assert columns[3] == "Thu: -2.00 kWh"
    assert [float(column.split()[1]) > 4 for column in columns] == [False] * 5 + [True] * 2
    assert page.get_by_role("img", name="Use by week and weekday").count() == 1


def test_the_arrow_keys_walk_through_every_meter(visit, folder):
    page = visit(folder / "report.html")
    page.locator("#scroller").focus()
    for meter_id in ids(page)[1:]:
        page.keyboard.press("ArrowDown")
        assert page.locator("h2").text_content() == meter_id


def test_a_long_table_draws_only_the_rows_in_view(visit, tmp_path):
    one = series(np.full(14, 9.0), minutes=1440).drop("meter_id")
    many = pl.DataFrame({"meter_id": [f"m{n:04d}" for n in range(2000)]}).join(one, how="cross")
    scan_with_report([many], DetectionSettings(), tmp_path / "many.html", "many")
    page = visit(tmp_path / "many.html")
    assert len(ids(page)) < 40
    page.locator("#scroller").evaluate("element => element.scrollTop = element.scrollHeight")
    page.get_by_text("m1999").click()
    expect(page.locator(".reasons")).to_contain_text("meterwatch explain")


def test_explain_shows_one_meter_and_fits_a_phone(visit, folder):
    meterwatch("explain", MARKUP, folder / "<b>.parquet", "--out", folder / "one.html")
    page = visit(folder / "one.html")
    assert (page.locator("h2").text_content(), page.locator("#leads").is_visible()) == (
        MARKUP,
        False,
    )
    page.set_viewport_size({"width": 390, "height": 800})
    page.wait_for_function("() => document.querySelector('.plot').clientWidth < 390")
    assert page.evaluate("() => document.documentElement.scrollWidth") == 390


def test_an_empty_report_says_so(visit, tmp_path):
    scan_with_report([], DetectionSettings(), tmp_path / "empty.html", "nothing")
    expect(visit(tmp_path / "empty.html").locator("#count")).to_contain_text("0 of 0 meters")


def test_appliances_show_their_energy_or_their_last_run_and_an_open_fault(visit, tmp_path):
    uses = [Use("fridge", 1.5), Use("washer_dryer", note="not seen")]
    listed = {THIEF: Appliances("inferred", uses, "The fridge has not cycled.")}
    fleet, settings = Run(street()).fleet, DetectionSettings()
    source = Source("live", settings, lambda: [fleet], appliances=lambda _: listed)
    (tmp_path / "page.html").write_bytes(meter_page(source, rank([fleet], settings), THIEF))
    items = visit(tmp_path / "page.html").locator("figure", has_text="Appliances").locator("li")
    assert items.all_text_contents() == [
        "appliance faultThe fridge has not cycled.",
        "fridge1.5 kWh",
        "washer dryernot seen",
    ]
