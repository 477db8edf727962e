"""Made-up weather, and the honest loads that follow it or a timer. Every grid is days x slots."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.signal import lfilter

from detectors.days import SLOTS
from detectors.training.homes import Grid

HOURS = np.arange(SLOTS, dtype=np.float32) / 2


def drift(rng: Generator, days: int, memory: float) -> NDArray[np.float32]:
    """days x 1: noise of unit variance that keeps `memory` of its value from day to day."""
    noise = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.standard_normal(days + 30))
    return np.asarray(noise[30:, None], np.float32)


def stretch(start: NDArray[np.floating] | float, hours: NDArray[np.floating] | float) -> Grid:
    """The share of each half hour that lies within `hours` of `start`, which wraps at midnight."""
    return np.asarray(np.clip((hours - (HOURS - start) % 24) * 2, 0, 1), np.float32)


def noise(rng: Generator, days: int) -> Grid:
    return rng.random((days, SLOTS), np.float32)


def _season(rng: Generator, days: int) -> NDArray[np.float32]:
    return np.cos((np.arange(days, dtype=np.float32)[:, None] + rng.uniform(0, 365)) / 58.1)


def weather_loads(rng: Generator, days: int) -> Grid:
    """Electric heating, air conditioning or both, through seasons, cold snaps and heat waves.

    In a house that follows the weather, a fridge works harder in the heat: the base load moves too.
    """
    mean = rng.uniform(8, 22) + rng.uniform(4, 12) * _season(rng, days)
    mean = mean + rng.uniform(2, 4) * drift(rng, days, rng.uniform(0.55, 0.85))
    celsius = mean + rng.uniform(2, 7) * np.cos((HOURS - 15) / 3.82)
    fridge = max(rng.uniform(-30, 50), 0) * np.exp((mean - mean.mean()) / rng.uniform(15, 40))
    load = np.asarray(fridge * (1 + rng.uniform(0, 1.6) * (noise(rng, days) - 0.5)), np.float32)
    for cooling in [(False,), (True,), (False, True)][rng.integers(3)]:
        comfort = np.quantile(mean, rng.uniform(0.55, 0.95) if cooling else rng.uniform(0.15, 0.6))
        need = np.maximum(celsius - comfort - 1 if cooling else comfort - celsius, 0)
        rating = rng.uniform(300, 2500)
        duty = np.minimum(need / rng.uniform(4, 16), 1)
        style = rng.choice(3, p=[0.2, 0.8, 0] if cooling else [0.35, 0.5, 0.15])
        if style == 0:  # a thermostat, day and night
            cycling = rng.uniform(0, 1)
            used = (1 - cycling) * duty + cycling * (noise(rng, days) < duty)
        elif style == 1:  # switched on by hand
            wanted = rng.random((days, 1)) < rng.uniform(1.5, 5) * duty.mean(1, keepdims=True)
            start = rng.uniform(11, 19) + rng.normal(0, 1.5, (days, 1))
            on = stretch(start, rng.uniform(2, 9) * rng.uniform(0.4, 1.6, (days, 1)))
            on = on + stretch(6.5, rng.uniform(0, 3) * (not cooling))
            used = wanted * on * (0.35 + 0.65 * duty) * (0.7 + 0.3 * noise(rng, days))
        else:  # storage heaters
            used = 2 * stretch(rng.uniform(-2, 1), 8 * duty.mean(1, keepdims=True))
        if rng.random() < 0.4:  # left off until the season has set in
            settled = np.convolve(duty.mean(1), np.ones(14) / 14)[:days, None]
            used = used * (settled > rng.uniform(0.2, 1) * duty.mean())
        load += rating * used
    return load


def timed_load(rng: Generator, days: int) -> Grid:
    """A water heater, a pool pump or a car."""
    kind = rng.integers(3)
    if kind == 0:
        hours = rng.uniform(1, 4) * (1 + 0.3 * _season(rng, days) + 0.25 * drift(rng, days, 0.2))
        return rng.uniform(1000, 2400) * stretch(rng.uniform(-2, 2), hours)
    if kind == 1:
        summer = _season(rng, days) > rng.uniform(-0.5, 0.5)
        hours = rng.uniform(4, 9) * np.where(summer, 1, rng.uniform(0, 0.6))
        return rng.uniform(300, 700) * stretch(rng.uniform(0, 24), hours)
    hours = rng.uniform(1, 6, (days, 1)) * (rng.random((days, 1)) < rng.uniform(0.15, 0.7))
    return float(rng.choice([1100, 1800, 3500])) * stretch(rng.normal(21, 1.5, (days, 1)), hours)


def solar_generation(rng: Generator, days: int) -> Grid:
    season = rng.uniform(0.3, 1) * _season(rng, days)
    sun = np.maximum(1 - ((HOURS - rng.uniform(11, 14)) / (5.5 + 2 * season)) ** 2, 0)
    clear = np.clip(rng.uniform(0.5, 1.1) + 0.35 * drift(rng, days, 0.4), 0.08, 1)
    passing_clouds = 1 - (1 - clear) * noise(rng, days)
    peak = rng.uniform(400, 2500) * (1 + 0.35 * season)
    return np.asarray(peak * sun * clear * passing_clouds, np.float32)
