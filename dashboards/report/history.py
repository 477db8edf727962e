"""One meter's days as the page draws them: totals, what was expected, episodes and half hours."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.calendar import Calendar
from detectors.codes import UNKNOWN, WH_OF_LEVEL
from detectors.days import DAILY, FORM, RESOLUTION, SLOTS, YEAR, daily_kwh
from detectors.episodes import THEFT, UPDATED, figures
from detectors.training.homes import Home, observe
from meterwatch.messages import KINDS, Alert
from meterwatch.times import day_number
from streams.engine import Fleet
from streams.engine.grids import ring_levels
from streams.engine.state import RING_DAYS
from streams.engine.wording import word

LONGEST = 3 * YEAR
USUAL_DAYS, _FEWEST_USUAL_DAYS = 28, 7
# A half hour is one character: "0" and up for the shades, and this for one not measured.
SHADES, _BLANK = 32, ord(" ")
_WIDEST_RANGE = 115  # levels; about 240-fold
_REASON_UNKNOWN = "It ended, or later data disproved it; its closing alert says which."


@dataclass(frozen=True)
class Episode:
    kind: str
    first: int
    last: int
    state: str  # "open", why it closed, or "closed" if that is not known
    summary: str
    expected_kwh: float | None  # a theft's, over its measured days


@dataclass(frozen=True)
class History:
    """Both arrays end with the day `last`. A meter with daily totals has no `levels`."""

    last: int
    kwh: NDArray[np.float32]  # days
    levels: NDArray[np.uint8]  # days x SLOTS
    episodes: list[Episode]

    @property
    def first(self) -> int:
        return self.last - len(self.kwh) + 1


def stored_history(fleet: Fleet, row: int, calendar: Calendar, alerts: Sequence[Alert]) -> History:
    """A year of totals and four weeks of readings.

    `alerts` give every closed episode. Without them, the state has the latest of each kind.
    """
    meter = fleet.meters.records[row]
    last, newest = int(meter["scored_day"]), int(meter["newest_day"])
    days = np.arange(newest - YEAR + 1, last + 1)
    summaries = meter["summaries"][days % YEAR]
    measured = np.flatnonzero(summaries[:, FORM] & RESOLUTION)
    if not len(measured):
        return History(last, np.zeros(0, np.float32), np.zeros((0, SLOTS), np.uint8), [])
    days, summaries = days[measured[0] :], summaries[measured[0] :]
    recent = days[days > newest - RING_DAYS]
    ring = np.full((RING_DAYS, SLOTS), UNKNOWN, np.uint8)
    if summaries[measured[-1] - measured[0], FORM] & RESOLUTION == DAILY:
        recent = recent[:0]
    if len(recent):
        ring_levels(fleet.state(calendar), meter, int(recent[0]), last, ring)
    episodes = _closed(alerts, calendar) + _stored(meter, calendar, closed=not alerts)
    episodes.sort(key=lambda episode: episode.first)
    return History(last, daily_kwh(summaries), ring[recent % RING_DAYS], episodes)


def extended(history: History, home: Home) -> History:
    """With half hours for every day, and back to its first episode."""
    earliest = min([history.first, *(episode.first - USUAL_DAYS for episode in history.episodes)])
    first = max(earliest, history.last - LONGEST + 1, min(home.first_day, history.first))
    summaries, levels = observe(home.wh, home.export_wh, home.resolution)
    at = np.arange(first, history.last + 1) - home.first_day
    held, at = (at >= 0) & (at < len(levels)), np.clip(at, 0, len(levels) - 1)
    kwh = np.where(held, daily_kwh(summaries)[at], np.float32("nan"))
    kwh[len(kwh) - len(history.kwh) :] = history.kwh
    if not len(history.levels):
        return replace(history, kwh=kwh)
    return replace(history, kwh=kwh, levels=np.where(held[:, None], levels[at], np.uint8(UNKNOWN)))


def _closed(alerts: Sequence[Alert], calendar: Calendar) -> list[Episode]:
    return [
        Episode(
            alert.kind,
            day_number(alert.since.astimezone(calendar.zone).date()),
            day_number(alert.until.astimezone(calendar.zone).date()) - 1,
            alert.reason or "closed",
            alert.summary,
            alert.expected_kwh if alert.kind == KINDS[THEFT] else None,
        )
        for alert in alerts
        if alert.until and alert.reason != "retracted"
    ]


def _stored(meter: Any, calendar: Calendar, closed: bool) -> list[Episode]:
    """The open episodes and, if `closed`, those that the state still holds after their end."""
    episodes, oldest = [], int(meter["newest_day"]) - YEAR + 1
    for kind, stored in enumerate(meter["episodes"]):
        span = KINDS[kind], int(stored["first_day"]), int(stored["last_day"])
        if stored["announced_at"] or (kind == THEFT and stored["since"]):
            expected_wh, metered_wh, days = figures(stored, kind, meter["summaries"], oldest)
            step = stored.item(), 0, expected_wh, metered_wh, days, 0, 0, kind, UPDATED, 0
            summary = word(step, "", calendar, defaultdict(str)).summary
            expected = expected_wh / 1000 if kind == THEFT else None
            episodes.append(Episode(*span, "open", summary, expected))
        elif closed and stored["reported_day"] and stored["last_day"] >= oldest:
            episodes.append(Episode(*span, "closed", _REASON_UNKNOWN, None))
    return episodes


def _days(history: History, first: int, last: int) -> slice:
    return slice(max(first - history.first, 0), max(last - history.first + 1, 0))


def expected_kwh(history: History) -> NDArray[np.float64]:
    """In a theft, its alert's figure; elsewhere the mean of the last ordinary days before."""
    ordinary = history.kwh == history.kwh
    for episode in history.episodes:
        ordinary[_days(history, episode.first, episode.last)] = False
    sums = np.concatenate([[0], np.cumsum(history.kwh[ordinary], dtype=np.float64)])
    before = np.cumsum(ordinary) - ordinary
    count = np.minimum(before, USUAL_DAYS)
    expected = (sums[before] - sums[before - count]) / np.maximum(count, 1)
    expected[count < _FEWEST_USUAL_DAYS] = np.nan
    for episode in history.episodes:
        days = _days(history, episode.first, episode.last)
        measured = np.isfinite(history.kwh[days]).sum()
        if episode.expected_kwh is not None and measured and episode.first >= history.first:
            expected[days] = episode.expected_kwh / measured
    return np.asarray(expected)


def heat_map(levels: NDArray[np.uint8]) -> dict[str, object] | None:
    """The half hours as text, day by day, and the watts of each shade."""
    known = levels != UNKNOWN
    if not known.any():
        return None
    low, high = np.quantile(levels[known], [0.01, 0.997])
    low = min(max(low, high - _WIDEST_RANGE), max(high - 10, 0))
    high = max(high, low + 10)
    shades = np.rint(np.interp(levels, [low, high], [0, SHADES - 1])).astype(np.uint8) + ord("0")
    watts = 2 * WH_OF_LEVEL[np.rint(np.linspace(low, high, SHADES)).astype(np.int64)]
    cells = np.where(known, shades, np.uint8(_BLANK)).tobytes().decode()
    return {"cells": cells, "watts": watts.round().tolist()}
