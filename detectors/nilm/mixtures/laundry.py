"""Dryers and washing machines, drawn from common ratings and programmes."""

import numpy as np
from numpy.random import Generator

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


def dryer(rng: Generator, american: bool) -> Trace:
    length, watts = slots(rng, 15, 110), spread(rng, *((170, 520) if american else (110, 300)))
    heater = rng.uniform(3700, 6200) if american else rng.uniform(1500, 2900)
    heating = thermostat(rng, length, slots(rng, 1.5, 45), slots(rng, 0.4, 8), slots(rng, 0.4, 5))
    heating[-min(slots(rng, 1, 25), length // 2) :] = 0
    if american and rng.random() < 0.15:
        # Gas gives the heat, and only the igniter shows, as each spell begins.
        lit = np.diff(heating, prepend=0).clip(0)
        heating = np.convolve(lit, np.ones(slots(rng, 0.2, 0.8)))[:length]
        heater = rng.uniform(300, 650)
    trace = motor(rng, length, watts, 3, spread(rng, 0.004, 0.07))
    trace *= settling(length, rng.uniform(0, 0.25), spread(rng, 100, 800))
    trace += heating * steady(rng, length, heater, spread(rng, 0.001, 0.008))
    # A European drum may stop for a moment to reverse.
    reverses = not american and rng.random() < 0.4
    return trace * pulses(length, slots(rng, 1.5, 6), slots(rng, 0.05, 0.2)) if reverses else trace


def top_loader(rng: Generator) -> Trace:
    watts, noise, parts = rng.uniform(300, 750), spread(rng, 0.02, 0.3), []
    for longest in (16, 6):
        spin = slots(rng, 3, 8)
        parts += [
            np.full(slots(rng, 2, 5), 10.0),
            motor(rng, slots(rng, longest / 2.5, longest), watts, 1.5, noise),
            np.zeros(slots(rng, 0.05, 1)),
            motor(rng, spin, watts * 0.85, 1.5, 0.02) * settling(spin, 0.4, 25),
        ]
    return joined(parts)


def front_loader(rng: Generator, heats: bool) -> Trace:
    drum, on, off = spread(rng, 60, 320), slots(rng, 0.12, 0.8), slots(rng, 0.05, 0.35)
    idle, fastest = rng.uniform(3, 18), rng.uniform(250, 700)

    def tumble(length: int) -> Trace:
        return thermostat(rng, length, on, on, off) * np.abs(steady(rng, length, drum, 0.25)) + idle

    def spin(length: int) -> Trace:
        ramp = np.linspace(rng.uniform(0.25, 0.8), 1, length) * fastest * rng.uniform(0.7, 1.1)
        return ramp * (1 + 0.12 * wander(rng, length, 8))

    def drain_and_fill() -> list[Trace]:
        drain = steady(rng, slots(rng, 0.3, 1.5), rng.uniform(25, 70), 0.1)
        return [drain, spin(slots(rng, 0.7, 3)), np.full(slots(rng, 0.3, 2), idle + 6)]

    heater = rng.uniform(1650, 2400) if heats else 0
    parts = [tumble(slots(rng, 2, 10)), tumble(slots(rng, 3, 28)) + heater]
    for _ in range(rng.integers(1, 4)):
        reheat = tumble(slots(rng, 0.5, 3)) + heater * (rng.random() < 0.4)
        parts += [tumble(slots(rng, 3, 25)), reheat]
    for _ in range(rng.integers(2, 4)):
        parts += [*drain_and_fill(), tumble(slots(rng, 3, 10))]
    return joined([*parts, spin(slots(rng, 4, 11))])
