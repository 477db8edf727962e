"""What each home draws, by appliance, at any resolution from seconds to an hour.

A load is a set of runs, each with a start, a length and a power. Interval and 3-second readings
average the same runs, so a home's two streams agree.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from producers.simulator.dice import Dice, Floats, Integers
from producers.simulator.habits import Day, cold, plan_days, winter
from producers.simulator.texture import DRUM_WATTS, PUMP_WATTS

MINUTE = 1 / 60


class Runs(NamedTuple):
    """Each field broadcasts to homes x days x runs."""

    load: str
    start: ArrayLike  # hours after midnight
    hours: ArrayLike
    watts: ArrayLike


def total_watts(world: Dice, homes: Dice, days: Integers, steps: int) -> Floats:
    """Mean power: homes x days x steps, from `homes`: homes x 1 x 1 and `days`: days x 1."""
    day = plan_days(homes, days)
    runs = [*_appliances(homes, days, day), *_heating(world, homes, days, day)]
    return _average(runs, steps) + _fridge(homes, days, steps) + _small(homes, days, day, steps)


def appliance_watts(homes: Dice, days: Integers, steps: int) -> dict[str, Floats]:
    """The parts of `total_watts` that disaggregation names."""
    runs = list(_appliances(homes, days, plan_days(homes, days)))
    return {"fridge": _fridge(homes, days, steps)} | {
        name: _average([run for run in runs if run.load == name], steps)
        for name in ("dishwasher", "microwave", "washer_dryer", "lighting")
    }


def _average(runs: list[Runs], steps: int) -> Floats:
    """The mean power of all runs in each step. What passes midnight lands in the small hours."""
    shaped = [np.broadcast_arrays(*run[1:]) for run in runs]
    start, hours, watts = (np.concatenate(field, axis=2) for field in zip(*shaped, strict=True))
    homes, days, _ = watts.shape
    used = np.flatnonzero((watts > 0) & (hours > 0))
    row = used // watts.shape[2] * (2 * steps + 2)
    start, hours, watts = (
        field.ravel()[used].astype(np.float64) for field in (start, hours, watts)
    )
    changes = np.zeros(homes * days * (2 * steps + 2))
    for edge, change in ((start, watts), (start + hours, -watts)):
        step, part = np.divmod(edge.clip(0, 48) * (steps / 24), 1)
        at = row + step.astype(np.int64)
        np.add.at(changes, at, change * (1 - part))
        np.add.at(changes, at + 1, change * part)
    power = changes.reshape(homes, days, -1).cumsum(axis=2)
    return np.asarray(power[..., :steps] + power[..., steps:-2], np.float32).clip(0)


def _fridge(homes: Dice, days: Integers, steps: int) -> Floats:
    """A compressor that cycles day and night, a little longer in summer, with a starting surge."""
    period = homes.uniform("fridge period", 0.45, 1.1)
    duty = homes.uniform("fridge duty", 0.18, 0.36) * (1 - 0.12 * winter(days - 30))
    hours = np.arange(steps + 1) * (24 / steps)
    wander = 0.2 * np.sin(hours * (2 * np.pi / 8) + homes.uniform("fridge wander", 0, 6))
    cycles = (days * 24 / period % 1 + hours / period + wander).astype(np.float32)
    whole = np.floor(cycles)
    part = cycles - whole
    on = whole * (duty + 0.002) + np.minimum(part, duty) + 2 * np.minimum(part, 0.001)
    share: Floats = np.diff(on, axis=2) / np.diff(cycles, axis=2)
    return share * homes.uniform("fridge watts", 100, 190)


def _small(homes: Dice, days: Integers, day: Day, steps: int) -> Floats:
    """Standby, and the screens, chargers and pumps that follow people about."""
    standby = homes.lognormal("standby", 85, 0.8) * np.exp(0.17 * homes.drift("standby", days, 40))
    standby = standby * np.where(day.at_home, day.activity**0.3, 0.8)
    watts = day.at_home * day.activity * homes.lognormal("small", 190, 0.5) * _size(homes)
    awake = _average(
        [
            Runs("small", day.wake, day.leave - day.wake, 0.8 * watts),
            Runs("small", day.back, day.bed - day.back, watts),
        ],
        steps,
    )
    # One draw a half hour, each leaning on the two before it.
    shocks = homes.at(days * 48 + np.arange(-2, 48)).normal("flicker")
    flicker = 0.7 * shocks[..., 2:] + 0.55 * shocks[..., 1:-1] + 0.4 * shocks[..., :-2]
    flicker = flicker[..., np.arange(steps) * 48 // steps]
    total: Floats = standby * np.exp(0.06 * flicker) + awake * np.exp(0.4 * flicker)
    return total


def _size(homes: Dice) -> Floats:
    return homes.lognormal("size", 0.9, 0.55)


def _appliances(homes: Dice, days: Integers, day: Day) -> Iterator[Runs]:
    today = homes.at(days)
    busy = day.at_home * day.activity * _size(homes)

    def while_in(dice: Dice, name: str) -> Floats:
        morning: Floats = day.leave - day.wake
        hours = dice.uniform(f"{name} time") * (morning + (day.bed - day.back - 0.4).clip(0))
        return np.asarray(np.where(hours < morning, day.wake, day.back - morning) + hours)

    lamps = homes.lognormal("lamps", 80, 0.4) * busy
    dusk = np.maximum(18.6 - 2.4 * winter(days) + today.normal("dusk", 0, 0.4), day.back)
    dawn = np.minimum(6.8 + 1.8 * winter(days), day.leave)
    yield Runs("lighting", dusk, day.bed - dusk, lamps * today.uniform("lamps", 0.6, 1.3))
    yield Runs("lighting", day.wake, dawn - day.wake, 0.6 * lamps)

    dinner = homes.normal("dinner", 18.7, 0.8) + today.normal("dinner", 0, 0.7)
    dinner = np.maximum(dinner, day.back)
    cooks = today.chance("oven", busy * homes.uniform("oven", -0.2, 0.65))
    yield Runs("oven", dinner, today.lognormal("oven", 0.55, 0.45), cooks * 1400)

    uses = today.at(np.arange(3))
    heats = uses.chance("microwave", busy * homes.uniform("microwave", 0.1, 0.5))
    minutes, watts = uses.uniform("heat", 0.7, 5), homes.uniform("microwave watts", 1200, 1700)
    yield Runs("microwave", while_in(uses, "microwave"), minutes * MINUTE, heats * watts)

    uses = today.at(np.arange(8))
    on = uses.chance("kettle", busy * homes.uniform("kettle", 0.2, 0.7))
    minutes = uses.lognormal("boil", 2.6, 0.65)
    yield Runs("kettle", while_in(uses, "kettle"), minutes * MINUTE, on * 2300)

    # A pump throughout, and a heater for the wash and again for the rinse.
    on = today.chance("dishwasher", busy * homes.uniform("dishwasher", -0.4, 0.5))
    start: Floats = dinner + today.uniform("dishwasher time", 1, 3)
    starts, minutes = np.array([0, 12, 55]), np.array([80, 16, 20])
    yield Runs("dishwasher", start + starts * MINUTE, minutes * MINUTE, on * [PUMP_WATTS, 900, 900])

    on = today.chance("washer", busy * homes.uniform("washer", 0.1, 0.4))
    dries = on & homes.chance("dryer", 0.35)
    start = while_in(today, "washer")
    starts, minutes = np.array([0, 5, 50]), np.array([50, 10, 8])
    yield Runs(
        "washer_dryer", start + starts * MINUTE, minutes * MINUTE, on * [DRUM_WATTS, 1900, 500]
    )
    starts, minutes = np.array([65, 82, 90, 98, 106]), np.array([14, 5, 4, 4, 3])
    yield Runs("washer_dryer", start + starts * MINUTE, minutes * MINUTE, dries * 2700)


def _heating(world: Dice, homes: Dice, days: Integers, day: Day) -> Iterator[Runs]:
    """An electric shower in some homes, and a room heater on cold days in a few."""
    today = homes.at(days)
    showers = day.at_home & homes.chance("shower", 0.2) & today.chance("shower", 0.75)
    start, minutes = day.wake + today.uniform("shower time"), today.lognormal("wash", 6, 0.35)
    yield Runs("shower", start, minutes * MINUTE, showers * 7500)
    hours = cold(world, days) * today.lognormal("heated hours", 3, 0.4) * day.at_home
    watts = homes.chance("heater", 0.15) * homes.uniform("heater watts", 600, 2000)
    yield Runs("heater", np.maximum(day.back, today.normal("heater time", 17, 1.5)), hours, watts)
