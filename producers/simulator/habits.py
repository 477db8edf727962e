"""When people are at home and awake, and what the weather is like."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from producers.simulator.dice import Dice, Floats, Integers

HOLIDAY_CYCLE_DAYS = 60


@dataclass(frozen=True)
class Day:
    """Each home's day: homes x days x 1, with times in hours after midnight."""

    at_home: NDArray[np.bool_]  # False on a holiday, or while the home stands empty
    wake: Floats
    leave: Floats
    back: Floats  # equals `leave` on a day spent in
    bed: Floats  # may pass 24
    activity: Floats  # about 1: how much the household does today


def winter(days: Integers) -> Floats:
    """1 at the December solstice and -1 in June. `days` count from 1970."""
    return np.asarray(np.cos((days + 10) * (2 * np.pi / 365.25)), np.float32)


def cold(world: Dice, days: Integers) -> Floats:
    """The need for heating, which all homes share: 0 in summer, about 1 in January."""
    need: Floats = 0.35 + 0.6 * winter(days - 30) + 0.16 * world.drift("cold", days, 5)
    return np.asarray(need.clip(0))


def at_home(homes: Dice, days: Integers) -> NDArray[np.bool_]:
    """False through trips of a weekend to several weeks, and for some homes over Christmas."""
    shifted = days + homes.uniform("trip phase", 0, HOLIDAY_CYCLE_DAYS).astype(np.int64)
    cycle, day = np.divmod(shifted, HOLIDAY_CYCLE_DAYS)
    trips = homes.at(cycle)
    length = np.minimum(trips.lognormal("trip days", 5, 0.8), HOLIDAY_CYCLE_DAYS)
    into_trip = day - trips.uniform("trip start") * (HOLIDAY_CYCLE_DAYS - length)
    travels = trips.chance("trip", homes.uniform("wanderlust", 0.05, 0.9))
    year, day_of_year = np.divmod(days + 8, 365.25)
    christmas = (day_of_year < 4) & homes.at(year.astype(np.int64)).chance("christmas", 0.25)
    away: NDArray[np.bool_] = christmas | (travels & (into_trip >= 0) & (into_trip < length))
    return ~away


def plan_days(homes: Dice, days: Integers) -> Day:
    today = homes.at(days)
    weekend = (days + 3) % 7 >= 5
    wake = homes.normal("wake", 6.8, 1) + today.normal("wake", 0, 0.45)
    wake = (wake + weekend * homes.uniform("lie-in", 0, 1.8)).clip(3, 11)
    works = homes.chance("works", 0.45) & ~weekend & today.chance("office", 0.85)
    errand = today.chance("errand", 0.6)
    leave = wake + np.where(works, today.uniform("leave", 1, 1.7), today.uniform("leave", 2, 6))
    hours_out = np.where(works, today.normal("out", 9.5, 1), errand * today.uniform("out", 1, 5))
    bed = homes.normal("bed", 23.1, 1) + today.normal("bed", 0, 0.6) + 0.3 * weekend
    mood = 0.16 * homes.drift("weeks", days, 25) + 0.2 * today.normal("busy")
    activity = np.exp(mood * homes.lognormal("regularity", 1, 0.3))
    return Day(
        at_home=at_home(homes, days),
        wake=wake,
        leave=leave,
        back=np.minimum(leave + hours_out, bed - 0.5).clip(leave),
        bed=bed,
        activity=activity * (1 + homes.uniform("seasonal", 0.05, 0.35) * winter(days - 15)),
    )
