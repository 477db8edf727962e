"""Small histories, and a way to put them through the engine."""

from collections import Counter
from datetime import UTC, datetime, timedelta
from functools import cache

import numpy as np
import polars as pl

from meterwatch.readings import Outcome, Readings, frame_schema
from meterwatch.settings.detection import DetectionSettings
from streams.engine import Engine, Fleet

FIRST = datetime(2024, 1, 1, tzinfo=UTC)
NOW = datetime(2026, 1, 1, tzinfo=UTC).timestamp()


def at(day, hours=0):
    return FIRST + timedelta(days=day, hours=hours)


def home(days, seed=0):
    """days x 48 kWh of a regular household: a fridge, a morning and an evening."""
    rng = np.random.default_rng(seed)
    hours = np.arange(48) / 2
    awake = 0.15 * np.exp(-((hours - 7.5) ** 2)) + 0.3 * np.exp(-(((hours - 19) / 3) ** 2))
    awake += 0.06 * ((hours > 7) & (hours < 23))
    appliances = (rng.random((days, 48)) < awake / 2) * rng.uniform(0.1, 0.7, (days, 48))
    base = 0.06 + 0.025 * rng.random((days, 48))
    return (base + awake * rng.lognormal(0, 0.3, (days, 48)) + appliances).round(3)


def rows(starts, kwh, meter_id="A1", **columns):
    given = {"meter_id": meter_id, "start": starts, "minutes": 30, "kwh": kwh}
    given |= {"export_kwh": None, "estimated": False, "event": None} | columns
    return pl.DataFrame(given, strict=False).cast(frame_schema())


def series(kwh, first=FIRST, minutes=30, **columns):
    """Consecutive readings. NaN leaves one out."""
    kwh = np.ravel(kwh)
    step = timedelta(minutes=minutes)
    starts = pl.datetime_range(first, first + step * (len(kwh) - 1), step, eager=True)
    return rows(starts, kwh, minutes=minutes, **columns).filter(pl.col("kwh").is_not_nan())


def event(name, start, meter_id="A1"):
    return rows([start], [None], meter_id, event=name)


@cache
def engine(**settings):
    return Engine(DetectionSettings(**settings))


class Run:
    def __init__(self, *frames, **settings):
        self.engine, self.fleet = engine(**settings), Fleet()
        self.alerts, self.counts = [], Counter()
        for frame in frames:
            self.send(frame)

    def send(self, frame):
        """Returns each row's outcome."""
        result = self.engine.process(self.fleet, Readings.from_frame(frame), int(NOW * 1e6), NOW)
        self.alerts += result.alerts
        self.counts.update(map(Outcome, result.outcomes))
        return [Outcome(outcome) for outcome in result.outcomes]

    def of(self, kind):
        return [alert for alert in self.alerts if alert.kind == kind]

    def story(self, kind):
        return [alert.reason or alert.status for alert in self.of(kind)]

    def by_meter(self):
        return sorted(self.alerts, key=lambda alert: alert.meter_id)
