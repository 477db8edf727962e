"""A fleet at a glance, for gauges."""

from dataclasses import dataclass

import numpy as np

from detectors.calendar import DAY
from detectors.episodes import INTERVAL_KINDS, THEFT
from meterwatch.messages import KINDS, Kind
from streams.engine.fleet import Fleet
from streams.engine.state import STILL_OFF

SILENT_SECONDS = 2 * DAY


@dataclass(frozen=True, slots=True)
class Survey:
    meters: int
    open_episodes: dict[Kind, int]
    kwh_at_stake: float  # hidden so far, in the open theft episodes
    top_suspects: list[tuple[str, float]]  # meter and hidden kWh, the largest first
    silent_meters: int  # connected, and two days or more behind most of the fleet


def survey(fleet: Fleet, top: int = 10) -> Survey:
    meters = fleet.meters.records
    announced = meters["episodes"]["announced_at"] > 0
    thieves = np.flatnonzero(announced[:, THEFT])
    hidden = meters["episodes"]["wh"][thieves, THEFT] / 1000
    largest = np.argsort(-hidden, kind="stable")[:top]
    clocks = meters["clock"][(meters["clock"] > 0) & (meters["off_until"] != STILL_OFF)]
    present = np.quantile(clocks, 0.9) if len(clocks) else 0
    return Survey(
        meters=len(fleet),
        open_episodes=dict(zip(KINDS[:INTERVAL_KINDS], announced.sum(0).tolist(), strict=True)),
        kwh_at_stake=float(hidden.sum()),
        top_suspects=list(zip(fleet.ids(thieves[largest]), hidden[largest].tolist(), strict=True)),
        silent_meters=int((clocks <= present - SILENT_SECONDS).sum()),
    )
