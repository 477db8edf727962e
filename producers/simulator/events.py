"""Thefts and faults: when each is planted, and what it does to the readings."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import numpy as np

from meterwatch.messages import Kind
from producers.simulator.dice import Dice, Floats, Integers
from producers.simulator.habits import at_home

# A home has at most one event in each cycle, and is left alone for the cycle's last days.
CYCLE_DAYS, REST_DAYS = 120, 21


class Pattern(NamedTuple):
    kind: Kind
    story: str
    weight: float
    days: int
    history_days: int  # how much of the meter's past comes first
    notice_days: int  # how long an alert may take


PATTERNS = {
    "shunt": Pattern("suspected_theft", "a shunt hides part of every reading", 2, 70, 60, 45),
    "bypass": Pattern("suspected_theft", "a bypass is used for hours each day", 1, 70, 60, 45),
    "tap": Pattern("suspected_theft", "heavy loads are wired round the meter", 1, 70, 60, 45),
    "drop": Pattern("usage_drop", "the whole load falls for three days", 1, 3, 35, 4),
    "outage": Pattern("main_line_fault", "the supply is lost for hours", 1, 1, 35, 2),
    "circuit": Pattern("branch_line_fault", "most circuits are lost for hours", 1, 1, 35, 2),
    "surge": Pattern("usage_surge", "the whole load multiplies for three days", 1, 3, 35, 4),
    "bursts": Pattern("intermittent_surge", "large bursts at odd times", 1, 1, 35, 2),
    "stuck": Pattern("meter_stuck", "the meter repeats one value", 0.5, 3, 35, 4),
    "dead": Pattern("no_consumption", "the meter reads zero for ten days", 0.5, 10, 35, 11),
}


@dataclass(frozen=True)
class Planted:
    """One known event. An alert of its kind is due after `onset`, by `deadline`."""

    meter_id: str
    kind: Kind
    story: str
    onset: datetime
    end: datetime
    deadline: datetime


class Placed(NamedTuple):
    home: int  # position among the homes that were asked for
    pattern: str
    onset: int  # days since 1970


def place_events(homes: Dice, share: float, first: int, last: int) -> list[Placed]:
    """The events that touch days `first` to `last - 1`. `homes`: homes x 1."""
    phase = homes.uniform("event phase", 0, CYCLE_DAYS).astype(np.int64)
    cycle = (first + phase) // CYCLE_DAYS + np.arange((last - first) // CYCLE_DAYS + 2)
    dice = homes.at(cycle)
    weights = np.cumsum([pattern.weight for pattern in PATTERNS.values()])
    choice = np.searchsorted(weights / weights[-1], dice.uniform("pattern"))
    days = np.array([pattern.days for pattern in PATTERNS.values()])[choice]
    into_cycle = dice.uniform("onset") * (CYCLE_DAYS - REST_DAYS - days)
    onset = cycle * CYCLE_DAYS - phase + into_cycle.astype(np.int64)
    chosen = dice.chance("event", share) & (onset < last) & (onset + days > first)
    chosen &= at_home(homes, onset)
    names = list(PATTERNS)
    return [
        Placed(int(home), names[choice[home, n]], int(onset[home, n]))
        for home, n in zip(*np.nonzero(chosen), strict=True)
    ]


def as_metered(pattern: str, kw: Floats, days: Integers, event: Dice) -> Floats:
    """What the meter records of `kw`: days x steps. `days`: days x 1; `event`: one die."""
    hour = np.arange(kw.shape[1]) * (24 / kw.shape[1])

    def stretch(shortest: float, longest: float) -> Floats:
        hours = event.uniform("hours", shortest, longest)
        start = event.uniform("start") * (24 - hours)
        return np.asarray((hour >= start) & (hour < start + hours), np.float32)

    metered: Floats
    match pattern:
        case "shunt":
            metered = kw * event.uniform("kept", 0.25, 0.6)
        case "bypass":
            start = event.uniform("start", 13, 17) + event.at(days).normal("late", 0, 0.5)
            metered = kw * np.where((hour - start) % 24 < event.uniform("hours", 7, 11), 0.05, 1)
        case "tap":
            light = np.minimum(kw, np.quantile(kw, 0.4, axis=1, keepdims=True))
            metered = light + (kw - light) * event.uniform("kept", 0.05, 0.25)
        case "drop":
            metered = kw * event.uniform("kept", 0.15, 0.4)
        case "outage":
            metered = kw * (1 - stretch(4, 14))
        case "circuit":
            metered = kw * (1 - stretch(8, 16) * event.uniform("lost", 0.65, 0.85))
        case "surge":
            metered = kw * event.uniform("times", 2.5, 4)
        case "bursts":
            slots = event.at((hour * 2).astype(np.int64))
            bursts = slots.chance("burst", 0.17) * slots.uniform("height", 1, 1.6)
            metered = kw + bursts * max(float(kw.max()), 2.5)
        case "stuck":
            metered = np.zeros_like(kw) + event.uniform("value", 0.2, 0.9)
        case _:
            metered = np.zeros_like(kw)
    return metered
