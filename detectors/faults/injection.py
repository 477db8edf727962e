"""The five kinds of fault, each with a random size and length. Every grid is days x slots."""

import numpy as np
from numpy.random import Generator

from detectors.days import SLOTS
from detectors.faults.tensor import BRANCH_LINE_FAULT, MAIN_LINE_FAULT, USAGE_DROP, USAGE_SURGE
from detectors.training.homes import Grid


def fault_days(kind: int, rng: Generator) -> int:
    if kind in (USAGE_DROP, USAGE_SURGE):
        return int(rng.choice([2, 3, 4], p=[0.1, 0.7, 0.2]))
    return int(rng.choice([1, 2, 3], p=[0.9, 0.05, 0.05]))


def break_supply(wh: Grid, kind: int, rng: Generator) -> Grid:
    """What the meter records on each day of the fault."""
    if kind in (USAGE_DROP, USAGE_SURGE):
        factor = rng.uniform(0.1, 0.54) if kind == USAGE_DROP else np.exp(rng.uniform(0.6, 1.5))
        wobble = rng.normal(0, rng.uniform(0, 0.2) * (rng.random() < 0.3), wh.shape)
        return np.asarray(wh * factor * np.exp(wobble), np.float32)
    if kind in (MAIN_LINE_FAULT, BRANCH_LINE_FAULT):
        main = kind == MAIN_LINE_FAULT
        length = rng.integers(5, 40) if main else rng.integers(10, 39)
        first = rng.integers(SLOTS - length + 1)
        left = 0 if main else rng.uniform(0.06, 0.44)
        gone = np.zeros(wh.shape, np.bool_)
        gone[:, first : first + length] = True
        if main and len(wh) > 1:  # one outage that lasts, not one a day
            gone.ravel()[first : wh.size - SLOTS + first + length] = True
        return np.where(gone, wh * np.float32(left), wh)
    bursts = rng.random(wh.shape).argsort(1) < rng.integers(3, 13)
    peak = max(float(wh.max()), 1000) * rng.uniform(0.8, 1.3)
    return np.asarray(wh + bursts * peak * rng.uniform(0.7, 1.5, wh.shape), np.float32)
