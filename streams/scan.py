"""Frames of readings through the engine, in this process."""

import time
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from meterwatch.messages import Alert
from meterwatch.readings import Outcome, Readings
from meterwatch.settings.detection import DetectionSettings
from streams.engine import Engine, Fleet


@dataclass(frozen=True)
class Scan:
    alerts: list[Alert]  # by `detected_at`, then by meter
    counts: Counter[Outcome]
    fleet: Fleet
    engine: Engine


def scan(frames: Iterable[pl.DataFrame], settings: DetectionSettings) -> Scan:
    return scan_columns(map(Readings.from_frame, frames), settings)


def scan_columns(batches: Iterable[Readings], settings: DetectionSettings) -> Scan:
    engine, fleet, now = Engine(settings), Fleet(), time.time()
    alerts: list[Alert] = []
    counts = np.zeros(len(Outcome), np.int64)
    for readings in batches:
        result = engine.process(fleet, readings, int(now * 1e6), now)
        alerts += result.alerts
        counts += np.bincount(result.outcomes, minlength=len(Outcome))
    alerts.sort(key=lambda alert: (alert.detected_at, alert.meter_id))
    return Scan(alerts, +Counter(dict(zip(Outcome, counts.tolist(), strict=True))), fleet, engine)
