"""The five kinds of fault, each with a random size and length. Every grid is days x slots."""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from detectors.days import DAILY, SLOTS
from detectors.faults.tensor import (
    BRANCH_LINE_FAULT,
    FAULT_KINDS,
    MAIN_LINE_FAULT,
    USAGE_DROP,
    USAGE_SURGE,
)
from detectors.training.homes import Grid, Home


def fault_days(kind: int, rng: Generator) -> int:
    if kind in (USAGE_DROP, USAGE_SURGE):
        return int(rng.choice([2, 3, 4], p=[0.1, 0.7, 0.2]))
    return int(rng.choice([1, 2, 3], p=[0.9, 0.05, 0.05]))


def with_habit(home: Home, rng: Generator) -> Home:
    """The home with something fault-like that it does again and again: a shop's closing day, a
    kiln, a main switch turned off at night."""
    wh, period = home.wh.copy(), rng.choice([1, 2, 3, 4, 5, 7, 7, 7, 7, 7, 9, 10, 11])
    days = (np.arange(len(wh)) + rng.integers(period)) % period < rng.integers(1, 2 + (period == 7))
    if days.any() and home.resolution != DAILY:
        wh[days] = break_supply(wh[days], int(rng.integers(FAULT_KINDS)), rng, habit=True)
    return replace(home, wh=wh)


def break_supply(wh: Grid, kind: int, rng: Generator, habit: bool = False) -> Grid:
    """What the meter records on the days of a fault, or on those of a habit that looks like it."""
    if kind in (USAGE_DROP, USAGE_SURGE):
        factor = rng.uniform(0.1, 0.54) if kind == USAGE_DROP else np.exp(rng.uniform(0.6, 1.5))
        wobble = rng.normal(0, rng.uniform(0, 0.2) * (rng.random() < 0.3), wh.shape)
        return np.asarray(wh * factor * np.exp(wobble), np.float32)
    if kind in (MAIN_LINE_FAULT, BRANCH_LINE_FAULT):
        main = kind == MAIN_LINE_FAULT
        length = rng.integers(5, SLOTS + 1 if habit else 40) if main else rng.integers(10, 39)
        first = rng.integers(SLOTS - length + 1)
        left = 0 if main else rng.uniform(0.06, 0.44)
        gone = np.zeros(wh.shape, np.bool_)
        gone[:, first : first + length] = True
        if main and not habit:  # one outage that lasts, not one a day
            gone.ravel()[first : wh.size - SLOTS + first + length] = True
        return np.where(gone, wh * np.float32(left), wh)
    patterns = 1 if habit and rng.random() < 0.7 else len(wh)
    bursts = rng.random((patterns, SLOTS)).argsort(1) < rng.integers(3, 13)
    peak = max(float(np.median(np.nan_to_num(wh).max(1))), 1000) * rng.uniform(0.8, 1.3)
    return np.asarray(wh + bursts * peak * rng.uniform(0.7, 1.5, wh.shape), np.float32)
