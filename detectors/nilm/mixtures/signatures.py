"""The five appliances, drawn from common ratings and programmes on 120 V and 230 V supplies.

A handful of metered homes cannot show a network how much makes and countries differ.
"""

import numpy as np
from numpy.random import Generator

from detectors.nilm.grid import WINDOW
from detectors.nilm.mixtures.laundry import dryer, front_loader
from detectors.nilm.mixtures.shapes import (
    Trace,
    joined,
    motor,
    pulses,
    remade,
    settling,
    slots,
    spread,
    steady,
    thermostat,
)


def fridge(rng: Generator) -> Trace:
    """At least a window of compressor cycles, with door lamps and now and then a defrost."""
    large = rng.random() < 0.55
    watts = spread(rng, 105, 240) if large else spread(rng, 55, 130)
    on, off = slots(rng, 6, 40 if large else 55), slots(rng, 11, 70 if large else 100)
    defrost = rng.uniform(330, 600) if large else rng.uniform(140, 300)
    excess, settle = rng.uniform(0.03, 0.3), spread(rng, 8, 150)
    inrush, noise = spread(rng, 1, 10) * (rng.random() < 0.8), spread(rng, 0.002, 0.015)
    irregular, parts, length = rng.uniform(0.03, 0.3), [], 0
    while length < 1.3 * WINDOW:
        run = int(on * rng.lognormal(0, irregular))
        if rng.random() < (0.04 if large else 0.015):
            parts.append(steady(rng, slots(rng, 7, 22), defrost))
            parts.append(np.zeros(slots(rng, 0.1, 8)))
            run *= 2
        elif rng.random() < 0.06:
            run = int(run * rng.uniform(1.5, 3.5))
        cycle = motor(rng, run, watts * rng.normal(1, 0.015), inrush, noise)
        cycle *= settling(run, excess, settle) * np.linspace(1.02, 0.97, run)
        parts += [cycle, np.zeros(int(off * rng.lognormal(0, irregular)))]
        length += run + len(parts[-1])
    trace, lamp = joined(parts), rng.uniform(10, 80)
    for opened in rng.integers(len(trace), size=rng.poisson(3)):
        trace[opened : opened + slots(rng, 0.1, 0.8)] += lamp
    return trace


def dishwasher(rng: Generator) -> Trace:
    """Washes and rinses between drains and fills. Two or three of them heat the water."""
    american = rng.random() < 0.55
    pump = spread(rng, 90, 480) if american else spread(rng, 30, 160)
    heater = rng.uniform(450, 1350) if american else rng.triangular(1650, 2050, 2550)
    valve, noise, inrush = rng.uniform(3, 40), spread(rng, 0.005, 0.06), spread(rng, 0.1, 3)
    # Some spray the two baskets in turn.
    swing, arms = rng.uniform(0, 0.35) * (rng.random() < 0.35), slots(rng, 0.4, 3)

    def wash(low: float, high: float, heat: float = 0) -> Trace:
        length = slots(rng, low, high)
        spray = motor(rng, length, pump, inrush, noise) * (1 - swing * pulses(length, arms, arms))
        return spray + heat * settling(length, 0.03, 30)

    def change_water() -> list[Trace]:
        drain = steady(rng, slots(rng, 0.4, 2), pump * rng.uniform(0.25, 1), 0.08)
        return [drain, np.full(slots(rng, 0.4, 2.5), valve)]

    parts = change_water()
    for _ in range(rng.integers(0 if rng.random() < 0.3 else 1, 3)):
        parts += [wash(3, 10), *change_water()]
    parts += [wash(0.2, 6), wash(6, 36 if american else 24, heater)]
    parts += [wash(0.5, 25) if american else wash(5, 60)]
    if rng.random() < 0.2:
        parts += [wash(1, 6, heater), wash(2, 15)]
    for _ in range(rng.integers(1, 3)):
        parts += [*change_water(), wash(2, 9, heater * (rng.random() < 0.15))]
    parts += [*change_water(), wash(0.2, 6), wash(5, 22, heater * (rng.random() < 0.9))]
    parts += [wash(0.3, 6), *change_water()]
    if american and rng.random() < 0.65:
        length = slots(rng, 8, 30)
        spells = thermostat(rng, length, slots(rng, 4, 14), slots(rng, 0.7, 4), slots(rng, 0.7, 4))
        element = heater * rng.choice([1, 1, 0.6]) * (spells if rng.random() < 0.5 else 1)
        parts += [np.full(slots(rng, 0.2, 5), valve), steady(rng, length, 1) * element + valve / 2]
    return remade(rng, joined(parts)) if rng.random() < 0.3 else joined(parts)


def microwave(rng: Generator) -> Trace:
    """A few uses. The magnetron starts late, sags as it warms, and pulses at part power."""
    watts, fan = rng.triangular(1000, 1500, 2100), rng.uniform(30, 120)
    sag, noise, parts = rng.uniform(0.01, 0.11), spread(rng, 0.002, 0.012), []
    for _ in range(min(rng.geometric(0.4), 7)):
        length = slots(rng, 0.25, 3) if rng.random() < 0.85 else slots(rng, 3, 9)
        use = steady(rng, length, watts * rng.normal(1, 0.01), noise)
        use *= settling(length, sag, rng.uniform(30, 90)) / (1 + sag)
        if rng.random() < 0.12:
            use[pulses(length, slots(rng, 0.12, 0.4), slots(rng, 0.1, 0.35)) == 0] = fan
        use[0] *= rng.uniform(0.1, 0.9)
        pause = slots(rng, 0.1, 2) if rng.random() < 0.55 else slots(rng, 2, 70)
        parts += [use, np.zeros(pause)]
    return joined(parts)


def washer_dryer(rng: Generator) -> Trace:
    """A dry, a wash that heats its own water, or one after the other."""
    if rng.random() < 0.45:
        return dryer(rng, american=True)
    choice = rng.random()
    if choice < 0.2:
        return dryer(rng, american=False)
    wash = front_loader(rng, heats=True)
    if choice < 0.3:
        return joined([wash, np.zeros(slots(rng, 2, 40)), dryer(rng, american=False)])
    return wash


def lighting(rng: Generator) -> Trace:
    """Rooms of lamps, each switched on for minutes or hours."""
    trace, largest = np.zeros(WINDOW), spread(rng, 50, 300)
    for _ in range(rng.integers(1, 5)):
        watts = largest * spread(rng, 0.2, 1)
        for start in rng.integers(-WINDOW // 2, WINDOW, rng.integers(1, 4)):
            trace[max(start, 0) : max(start + slots(rng, 3, 400), 0)] += watts
    return trace


SIGNATURES = (fridge, dishwasher, microwave, washer_dryer, lighting)
