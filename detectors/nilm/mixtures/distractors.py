"""The other loads of a home, which the generator must learn to leave alone."""

import numpy as np
from numpy.random import Generator

from detectors.nilm.grid import WINDOW
from detectors.nilm.mixtures.laundry import front_loader, top_loader
from detectors.nilm.mixtures.shapes import (
    Trace,
    joined,
    motor,
    pulses,
    settling,
    slots,
    spread,
    steady,
    thermostat,
    wander,
)


def _uses(rng: Generator, watts: float, shortest: float, longest: float, most: int) -> Trace:
    """A resistive element, which is flat but for a few seconds as it warms."""
    parts, excess = [], rng.uniform(0, 0.04)
    for _ in range(rng.integers(1, most + 1)):
        length = slots(rng, shortest, longest)
        use = steady(rng, length, watts, 0.0015) * settling(length, excess, 2)
        parts += [use, np.zeros(slots(rng, 1, 80))]
    return joined(parts)


def _cycling(
    rng: Generator, watts: float, length: int, first: int, shortest: float, longest: float
) -> Trace:
    on = slots(rng, shortest, longest)
    off = int(on * spread(rng, 0.7, 5)) + 1
    return thermostat(rng, length, first, on, off) * steady(rng, length, watts, 0.002)


def kettle(rng: Generator) -> Trace:
    return _uses(rng, rng.triangular(1750, 2800, 3150), 0.5, 4.5, 4)


def toaster(rng: Generator) -> Trace:
    return _uses(rng, spread(rng, 700, 1900), 1.2, 6, 2)


def hair_dryer(rng: Generator) -> Trace:
    watts, noise = rng.uniform(1100, 2100), spread(rng, 0.002, 0.01)
    return joined(
        steady(rng, slots(rng, 0.5, 9), watts * share, noise)
        for share in (1, *rng.choice([0, 0.3, 0.55, 1], rng.integers(0, 4)))
    )


def coffee_maker_or_iron(rng: Generator) -> Trace:
    return _cycling(rng, spread(rng, 700, 2200), slots(rng, 8, 70), slots(rng, 1, 9), 0.15, 0.8)


def oven(rng: Generator) -> Trace:
    """Its lamp and fan stay on between the spells of heat."""
    watts, fan = spread(rng, 1500, 4400), rng.uniform(20, 110) * (rng.random() < 0.6)
    return fan + _cycling(rng, watts, slots(rng, 15, 120), slots(rng, 4, 18), 0.4, 4)


def hob(rng: Generator) -> Trace:
    return _cycling(rng, spread(rng, 400, 2500), slots(rng, 6, 50), slots(rng, 0.5, 8), 0.1, 0.8)


def hot_plate(rng: Generator) -> Trace:
    return _cycling(rng, spread(rng, 80, 700), slots(rng, 15, 150), slots(rng, 0.2, 6), 0.1, 0.6)


def cooker_or_fan_heater(rng: Generator) -> Trace:
    """As long and as large as a dishwasher's heater, with no pump around it."""
    return _uses(rng, spread(rng, 500, 2300), 6, 45, 3)


def heater_among_lamps(rng: Generator) -> Trace:
    """The room's lamps and fans have switches of their own, where a dishwasher's pump has none."""
    watts, noise, parts = spread(rng, 600, 2400), spread(rng, 0.001, 0.01), []
    excess, settle = rng.uniform(0, 0.25) * (rng.random() < 0.5), spread(rng, 3, 40)
    for _ in range(rng.integers(1, 4)):
        length = slots(rng, 5, 40)
        parts += [steady(rng, length, watts, noise) * settling(length, excess, settle)]
        parts += [np.zeros(slots(rng, 3, 60))]
    trace = joined(parts)
    for lit in rng.integers(len(trace), size=rng.integers(3)):
        trace[max(lit - slots(rng, 1, 40), 0) : lit + slots(rng, 2, 40)] += spread(rng, 40, 300)
    return trace


def unheated_wash(rng: Generator) -> Trace:
    """REDD's houses 3 and 4 show one beside a labelled dryer, and leave it out of the label."""
    return top_loader(rng) if rng.random() < 0.7 else front_loader(rng, heats=False)


def water_heater_or_shower(rng: Generator) -> Trace:
    watts = rng.uniform(2700, 4700) if rng.random() < 0.6 else rng.uniform(7000, 10_500)
    return _uses(rng, watts, 3, 12 if watts > 5000 else 50, 3)


def room_heater(rng: Generator) -> Trace:
    return _cycling(rng, spread(rng, 500, 3000), slots(rng, 20, 300), slots(rng, 8, 90), 2, 20)


def cooling_or_blower(rng: Generator) -> Trace:
    watts, on, off, parts = spread(rng, 330, 3800), slots(rng, 4, 30), slots(rng, 5, 50), []
    excess = rng.uniform(-0.2, 0.1)
    for _ in range(rng.integers(1, 10)):
        length = int(on * rng.lognormal(0, 0.25))
        parts += [motor(rng, length, watts, 2, 0.008) * settling(length, excess, 40)]
        parts += [np.zeros(int(off * rng.lognormal(0, 0.25)))]
    return joined(parts)


def boiler(rng: Generator) -> Trace:
    """Gas central heating: the pump runs on while the burner's fan comes and goes."""
    length = slots(rng, 10, 240)
    burning = pulses(length, slots(rng, 1.5, 20), slots(rng, 1, 10))
    return steady(rng, length, rng.uniform(35, 110), 0.02) + burning * rng.uniform(15, 70)


def charger(rng: Generator) -> Trace:
    """A car, or storage heaters."""
    return _uses(rng, spread(rng, 1300, 7400), 40, 300, 1)


def any_machine(rng: Generator) -> Trace:
    """A few levels in no known order, so that what is merely strange is not an appliance."""
    top = spread(rng, 150, 3000)
    states = [
        (top * share, spread(rng, 0.1, 10), spread(rng, 0.002, 0.1 if top < 800 else 0.02))
        for share in (1, spread(rng, 0.03, 1), spread(rng, 0.03, 1), 0)
    ]
    return joined(
        motor(rng, slots(rng, minutes / 2, minutes * 2), watts, 0.5, noise)
        for watts, minutes, noise in rng.choice(states, rng.integers(2, 20))
    )


def vacuum_or_tool(rng: Generator) -> Trace:
    watts, parts = spread(rng, 250, 1700), []
    for _ in range(rng.integers(1, 5)):
        length = slots(rng, 0.1, 7)
        parts += [motor(rng, length, watts, 0.8, 0.02) * (1 + 0.05 * wander(rng, length, 4))]
        parts += [np.zeros(slots(rng, 0.2, 20))]
    return joined(parts)


def electronics(rng: Generator) -> Trace:
    length = slots(rng, 15, 300)
    restless = wander(rng, length, slots(rng, 0.05, 2)) * spread(rng, 0.01, 0.2)
    return spread(rng, 20, 280) * np.abs(1 + restless)


def television(rng: Generator) -> Trace:
    """A large screen follows the brightness of each scene."""
    length = slots(rng, 20, 200)
    scenes = np.repeat(rng.standard_normal(length), rng.integers(1, 9, length))[:length]
    return spread(rng, 70, 400) * np.abs(1 + scenes * spread(rng, 0.03, 0.25))


def many_small_loads(rng: Generator) -> Trace:
    """Their sum holds a level for minutes, then steps to another."""
    count = WINDOW // (hold := slots(rng, 8, 40))
    levels = spread(rng, 60, 500) * rng.lognormal(0, rng.uniform(0.15, 0.5), count)
    return np.repeat(levels, (hold * rng.lognormal(0, 0.4, count)).astype(int) + 1)


def small_load(rng: Generator) -> Trace:
    return _uses(rng, spread(rng, 15, 500), 0.2, 30, 4)


def standing_load(rng: Generator) -> Trace:
    """What never switches off."""
    drift = wander(rng, WINDOW, slots(rng, 1, 60)) * spread(rng, 0.3, 6)
    return np.abs(spread(rng, 20, 400) + drift + rng.normal(0, spread(rng, 0.1, 4), WINDOW))


DISTRACTORS = (
    *(kettle, kettle, toaster, hair_dryer, coffee_maker_or_iron, oven, oven, hob, hot_plate),
    *(water_heater_or_shower, room_heater, cooling_or_blower, vacuum_or_tool),
    *(electronics, electronics, television, small_load, small_load, boiler, charger, any_machine),
    *(many_small_loads, many_small_loads, cooker_or_fan_heater, cooker_or_fan_heater),
    *(heater_among_lamps, heater_among_lamps, heater_among_lamps, unheated_wash, unheated_wash),
)
