"""The pieces from which appliance signatures are drawn. Lengths are in slots."""

from collections.abc import Iterable

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.signal import lfilter

from detectors.nilm.grid import MINUTE

Trace = NDArray[np.float64]


def spread(rng: Generator, low: float, high: float) -> float:
    """A draw that is uniform in its logarithm."""
    return float(low * (high / low) ** rng.random())


def slots(rng: Generator, low_minutes: float, high_minutes: float) -> int:
    return max(1, round(spread(rng, low_minutes, high_minutes) * MINUTE))


def steady(rng: Generator, length: int, watts: float, noise: float = 0.003) -> Trace:
    return watts * (1 + noise * rng.standard_normal(length))


def settling(length: int, excess: float, settle: float) -> Trace:
    """A factor that starts at 1 + `excess` and falls to 1."""
    return 1 + excess * np.exp(-np.arange(length) / settle)


def motor(rng: Generator, length: int, watts: float, inrush: float, noise: float) -> Trace:
    """The meter catches a different part of the inrush at each start."""
    trace = steady(rng, length, watts, noise)
    trace[0] += watts * inrush * rng.random() ** 2
    return trace


def pulses(length: int, on: int, off: int) -> Trace:
    """A timer's 1 and 0."""
    return (np.arange(length) % (on + off) < on).astype(float)


def thermostat(rng: Generator, length: int, first: int, on: int, off: int) -> Trace:
    """1 while an element heats and 0 while it rests: one long spell, then shorter ones.

    As the load warms or dries, the spells of heat shrink and the rests may grow.
    """
    count = 2 * (length // (on + off) + 2)
    spells = np.tile([on, off], count) * rng.lognormal(0, rng.uniform(0.02, 0.25), 2 * count)
    done = np.linspace(0, 2, count).clip(max=1) ** spread(rng, 1, 3)
    spells[::2] *= spread(rng, 0.3, 1) ** done
    spells[1::2] *= max(spread(rng, 0.5, 4), 1) ** done
    spells[0] = first
    return np.resize(np.repeat(np.tile([1.0, 0.0], count), np.ceil(spells).astype(int)), length)


def warming(rng: Generator, trace: Trace) -> Trace:
    """A large element draws more while it is cold. A smaller one would pass for a microwave."""
    steps = np.diff(trace, prepend=0)
    excess = np.where(steps > 2200, steps, 0) * spread(rng, 0.02, 0.15)
    kept = np.exp(-1 / spread(rng, 1, 15))
    return np.asarray(trace + lfilter([1], [1, -kept], excess) * (trace > 2200))


def wander(rng: Generator, length: int, hold: int) -> Trace:
    """Noise of unit size that changes over about `hold` slots."""
    knots = rng.standard_normal(length // hold + 2)
    return np.interp(np.arange(length) / hold, np.arange(len(knots)), knots)


def stretched(trace: Trace, factor: float) -> Trace:
    """Slots are repeated or dropped, so that switches stay sharp."""
    return trace.take((np.arange(max(1, int(len(trace) * factor))) / factor).astype(np.int64))


def flattened(trace: Trace) -> Trace:
    """Only the switches are left: the watts between two of them become their mean."""
    phase = _phases(trace)
    return np.asarray(np.bincount(phase, trace) / np.bincount(phase)).take(phase)


def remade(rng: Generator, run: Trace) -> Trace:
    """As another make might run it: the motor, the heater and each phase change by themselves."""
    phase, motor_watts = _phases(run), np.minimum(run, 350)
    paces = rng.lognormal(0, rng.uniform(0, 0.5), phase[-1] + 1).take(phase)
    ends = np.cumsum(paces * np.where(run > 600, spread(rng, 0.6, 1.6), spread(rng, 0.6, 1.6)))
    run = run + motor_watts * (spread(rng, 0.6, 1.6) - 1)
    return run.take(ends.searchsorted(np.arange(ends[-1])))


def _phases(trace: Trace) -> NDArray[np.int64]:
    """For each slot, how many switches came before it."""
    switches = np.abs(np.diff(trace)) > 8 + 0.15 * np.minimum(trace[1:], trace[:-1])
    return np.append(0, np.cumsum(switches))


def joined(parts: Iterable[Trace]) -> Trace:
    return np.concatenate(list(parts))
