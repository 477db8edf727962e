"""The five appliances, drawn from common ratings and programmes on 120 V and 230 V supplies.

A handful of metered homes cannot show a network how much makes and countries differ.
"""

import numpy as np
from numpy.random import Generator

from detectors.nilm.grid import MINUTE, WINDOW
from detectors.nilm.shapes import (
    Trace,
    joined,
    motor,
    settling,
    slots,
    spread,
    steady,
    thermostat,
    wander,
)


def fridge(rng: Generator) -> Trace:
    """At least a window of compressor cycles, with door lamps and now and then a defrost."""
    large = rng.random() < 0.65
    watts = spread(rng, 105, 240) if large else spread(rng, 55, 130)
    on, off = slots(rng, 7, 38), slots(rng, 12, 65)
    excess, settle = rng.uniform(0.03, 0.3), spread(rng, 8, 150)
    inrush, noise = spread(rng, 1, 10) * (rng.random() < 0.85), spread(rng, 0.002, 0.015)
    irregular, parts, length = rng.uniform(0.03, 0.3), [], 0
    while length < 1.3 * WINDOW:
        run = int(on * rng.lognormal(0, irregular))
        if large and rng.random() < 0.04:
            parts.append(steady(rng, slots(rng, 7, 22), rng.uniform(330, 550)))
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
    american = rng.random() < 0.6
    pump = spread(rng, 110, 450) if american else spread(rng, 45, 150)
    heater = rng.uniform(550, 1150) if american else rng.uniform(1700, 2300)
    valve, noise = rng.uniform(8, 40), spread(rng, 0.005, 0.05)

    def wash(low: float, high: float, heat: float = 0) -> Trace:
        length = slots(rng, low, high)
        return motor(rng, length, pump, 0.5, noise) + heat * settling(length, 0.03, 30)

    def change_water() -> list[Trace]:
        drain = steady(rng, slots(rng, 0.4, 2), pump * rng.uniform(0.25, 1), 0.08)
        return [drain, np.full(slots(rng, 0.6, 2.2), valve)]

    parts = change_water()
    for _ in range(rng.integers(0 if rng.random() < 0.3 else 1, 3)):
        parts += [wash(3, 10), *change_water()]
    parts += [wash(0.2, 5), wash(7, 32, heater), wash(0.5, 12 if american else 40)]
    for _ in range(rng.integers(1, 3)):
        parts += [*change_water(), wash(2, 9, heater * (rng.random() < 0.15))]
    parts += [*change_water(), wash(0.2, 4), wash(5, 20, heater), wash(0.3, 5), *change_water()]
    if american and rng.random() < 0.65:
        length = slots(rng, 8, 30)
        pulses = thermostat(rng, length, slots(rng, 4, 14), slots(rng, 0.7, 4), slots(rng, 0.7, 4))
        element = heater * rng.choice([1, 1, 0.6]) * (pulses if rng.random() < 0.5 else 1)
        parts += [np.full(slots(rng, 0.2, 5), valve), steady(rng, length, 1) * element + valve / 2]
    return joined(parts)


def microwave(rng: Generator) -> Trace:
    """A few uses. The magnetron starts late, sags as it warms, and pulses at part power."""
    watts, fan = rng.triangular(1050, 1550, 2050), rng.uniform(30, 120)
    sag, noise, parts = rng.uniform(0.02, 0.1), spread(rng, 0.002, 0.01), []
    for _ in range(rng.integers(1, 6)):
        length = slots(rng, 0.3, 3) if rng.random() < 0.85 else slots(rng, 3, 9)
        use = steady(rng, length, watts * rng.normal(1, 0.01), noise)
        use *= settling(length, sag, rng.uniform(30, 90)) / (1 + sag)
        if rng.random() < 0.12:
            period = rng.integers(6, 12)
            use[np.arange(length) % period >= period * rng.uniform(0.3, 0.8)] = fan
        use[0] *= rng.uniform(0.1, 0.9)
        pause = slots(rng, 0.1, 2) if rng.random() < 0.55 else slots(rng, 2, 70)
        parts += [use, np.zeros(pause)]
    return joined(parts)


def washer_dryer(rng: Generator) -> Trace:
    """A wash, a dry, or one after the other."""
    american, choice = rng.random() < 0.6, rng.random()
    if choice < 0.5:
        wash = _top_loader(rng) if american and rng.random() < 0.7 else _front_loader(rng, american)
        if choice < (0.25 if american else 0.4):
            return wash
        return joined([wash, np.zeros(slots(rng, 2, 40)), _dryer(rng, american)])
    return _dryer(rng, american) if american or choice > 0.8 else _front_loader(rng, american)


def _dryer(rng: Generator, american: bool) -> Trace:
    length, drum = slots(rng, 20, 80), rng.uniform(170, 330)
    heater = rng.uniform(4200, 5800) if american else rng.uniform(1700, 2700)
    heating = thermostat(rng, length, slots(rng, 2, 30), slots(rng, 0.7, 5), slots(rng, 0.7, 3.5))
    heating[-slots(rng, 1, 8) :] = 0
    return motor(rng, length, drum, 3, 0.015) + heating * steady(rng, length, heater)


def _top_loader(rng: Generator) -> Trace:
    watts, noise, parts = rng.uniform(350, 700), spread(rng, 0.03, 0.25), []
    for longest in (16, 6):
        spin = slots(rng, 3, 8)
        parts += [
            np.full(slots(rng, 2, 5), 10.0),
            motor(rng, slots(rng, longest / 2.5, longest), watts, 1.5, noise),
            np.zeros(slots(rng, 0.05, 1)),
            motor(rng, spin, watts * 0.85, 1.5, 0.02) * settling(spin, 0.4, 25),
        ]
    return joined(parts)


def _front_loader(rng: Generator, american: bool) -> Trace:
    drum, on, off = spread(rng, 90, 300), slots(rng, 0.15, 0.6), slots(rng, 0.05, 0.3)

    def tumble(length: int) -> Trace:
        return thermostat(rng, length, on, on, off) * np.abs(steady(rng, length, drum, 0.25)) + 12

    def spin(length: int) -> Trace:
        ramp = np.linspace(0.4, 1, length) * rng.uniform(280, 650)
        return ramp * (1 + 0.12 * wander(rng, length, 8))

    heater = 0 if american else rng.uniform(1750, 2250)
    parts = [tumble(slots(rng, 2, 8)), tumble(slots(rng, 5, 25)) + heater]
    for _ in range(rng.integers(1, 4)):
        parts += [tumble(slots(rng, 4, 20)), tumble(MINUTE) + heater * (rng.random() < 0.4)]
    for _ in range(rng.integers(2, 4)):
        parts += [spin(slots(rng, 1, 3)), tumble(slots(rng, 4, 9))]
    return joined([*parts, spin(slots(rng, 4, 11))])


def lighting(rng: Generator) -> Trace:
    """Rooms of lamps, each switched on for minutes or hours."""
    trace, largest = np.zeros(WINDOW), spread(rng, 50, 300)
    for _ in range(rng.integers(1, 5)):
        watts = largest * spread(rng, 0.2, 1)
        for start in rng.integers(-WINDOW // 2, WINDOW, rng.integers(1, 4)):
            trace[max(start, 0) : max(start + slots(rng, 3, 400), 0)] += watts
    return trace


SIGNATURES = (fridge, dishwasher, microwave, washer_dryer, lighting)
