"""Files, frames or the live fleet, as the source of a lead list or a page."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from dashboards.leads import rank
from dashboards.report.appliances import live_appliances
from dashboards.report.contents import Source, report_page
from dashboards.report.spool import Spool
from dashboards.terminal import count_lines
from meterwatch.progress import console, track
from meterwatch.settings import Settings
from meterwatch.settings.detection import DetectionSettings
from producers.files import ReadOptions, read
from streams.scan import Scan, scan


def scan_with_report(
    frames: Iterable[pl.DataFrame], settings: DetectionSettings, path: Path, title: str
) -> Scan:
    """`scan`, which also writes the report. `title` says where the readings came from."""
    with _scanned(frames, settings, title, spooled=True) as (found, source):
        path.write_bytes(report_page(source, rank([found.fleet], settings)))
    return found


@contextmanager
def open_source(
    files: Sequence[Path], options: ReadOptions, settings: Settings, for_page: bool
) -> Iterator[Source]:
    """The files, scanned; or with none, the workers' state in Redis, which is only read."""
    if not files:
        from streams.store.live import live_fleets, live_settings

        live = live_settings(settings)
        yield Source(
            "The live fleet",
            live,
            lambda: track(live_fleets(live), "Reading", None),
            appliances=partial(live_appliances, live),
        )
        return
    with scanned_source(read(files, options), settings, title_of(files), for_page) as source:
        yield source


@contextmanager
def scanned_source(
    frames: Iterable[pl.DataFrame], settings: DetectionSettings, title: str, for_page: bool
) -> Iterator[Source]:
    with _scanned(track(frames, "Scanning", None), settings, title, for_page) as (found, source):
        console.print(*count_lines(found.counts), sep="\n")
        yield source


def title_of(files: Sequence[Path]) -> str:
    names = [path.name.encode(errors="replace").decode() or str(path) for path in files]
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


@contextmanager
def _scanned(
    frames: Iterable[pl.DataFrame], settings: DetectionSettings, title: str, spooled: bool
) -> Iterator[tuple[Scan, Source]]:
    with TemporaryDirectory(prefix="meterwatch-") as scratch:
        spool = Spool(Path(scratch)) if spooled else None
        found = scan(spool.keep(frames) if spool else frames, settings)
        yield found, Source(title, settings, lambda: [found.fleet], found.alerts, spool)
