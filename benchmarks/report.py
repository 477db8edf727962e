"""The report's size, and how long Chromium takes to show it.

    python -m benchmarks.report [METERS]
    python -m benchmarks.report --picture REPORT.html docs/report.png

The fleet is a hard case: random ids of 32 characters, and a year of half hours for those that
get charts. The others have daily totals.
"""

import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl
from playwright.sync_api import Page, sync_playwright

from dashboards.report import scan_with_report
from meterwatch.readings import frame_schema
from meterwatch.settings.detection import DetectionSettings
from producers.simulator import Simulation

DETAILED, DAYS, DAILY_DAYS = 250, 366, 14


def frames(meters: int) -> Iterator[pl.DataFrame]:
    yield from Simulation(DETAILED, DAYS, event_share=1.0).frames(step=61)
    rng, last = np.random.default_rng(0), datetime(2024, 12, 31, tzinfo=UTC)
    days = pl.datetime_range(last - timedelta(DAILY_DAYS - 1), last, "1d", eager=True)
    ids = pl.DataFrame({"meter_id": [rng.bytes(16).hex() for _ in range(meters - DETAILED)]})
    rows = ids.join(days.to_frame("start"), how="cross", maintain_order="left")
    kwh = rng.lognormal(1, 0.5, (len(ids), 1)) * rng.lognormal(0, 0.2, (len(ids), DAILY_DAYS))
    rows = rows.with_columns(
        minutes=1440, kwh=kwh.round(2).ravel(), export_kwh=None, estimated=False, event=None
    )
    yield from rows.select(frame_schema().names()).cast(frame_schema()).iter_slices(1 << 20)


@contextmanager
def tab(scale: float = 1) -> Iterator[Page]:
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        yield browser.new_page(viewport={"width": 1440, "height": 860}, device_scale_factor=scale)


def show(page: Page, path: Path) -> None:
    page.goto(path.resolve().as_uri())
    page.wait_for_selector("body[data-ready]")


def measure(meters: int) -> None:
    with TemporaryDirectory() as scratch:
        path, began = Path(scratch) / "report.html", time.process_time()
        scan_with_report(frames(meters), DetectionSettings(), path, "benchmark")
        spent, size = time.process_time() - began, path.stat().st_size / 1e6
        print(f"{meters:,} meters: {size:.1f} MB, simulated and written in {spent:.0f} CPU-seconds")
        with tab() as page:
            session = page.context.new_cdp_session(page)
            session.send("Performance.enable", {"timeDomain": "threadTicks"})
            opened = time.perf_counter()
            show(page, path)
            elapsed = time.perf_counter() - opened
            used = {
                m["name"]: m["value"] for m in session.send("Performance.getMetrics")["metrics"]
            }
            print(
                f"Opened in {elapsed:.2f} s, and {used['ProcessTime']:.2f} CPU-seconds of the tab"
            )


def picture(report: Path, out: Path) -> None:
    with tab(scale=1.5) as page:
        show(page, report)
        page.screenshot(path=out)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--picture"]:
        picture(*map(Path, sys.argv[2:]))
    else:
        measure(int(sys.argv[1]) if sys.argv[1:] else 100_000)
