"""Other lives that a real home could have led, all of them honest.

These are the hard negatives: climates, holidays, changes of household and appliances, solar roofs,
outages and gaps. The chances are per life, and are kept near what real fleets show, since a change
that is taught as common is never called theft.
"""

from dataclasses import replace

import numpy as np
from numpy.random import Generator

from detectors.days import DAILY, HALF_HOURLY, HOURLY, SLOTS
from detectors.training import climate
from detectors.training.homes import Grid, Home


def another_life(home: Home, rng: Generator) -> Home:
    """The home with honest changes, on the finest grid that it has."""
    wh, exported, days = home.wh, home.export_wh, len(home.wh)
    if exported is not None or home.resolution == DAILY:
        return home
    # Played backwards, every real rise becomes a real fall.
    wh = (wh[::-1] if rng.random() < 0.4 else wh) * np.float32(np.exp(rng.normal(0.1, 0.3)))
    if rng.random() < 0.35:  # other hours
        wh = np.roll(wh[:, :: rng.choice([1, 1, -1])], 2 * rng.integers(-3, 4), axis=1)
    if rng.random() < 0.5:  # larger or smaller appliances, on another base load
        wh = np.asarray(100 * (wh / 100) ** np.float32(rng.uniform(0.8, 1.2)), np.float32)
        wh += max(rng.uniform(-20, 25), 0)
    if rng.random() < 0.03:  # nothing on standby, so the meter often reads zero
        wh = np.maximum(wh - np.sort(wh, axis=1)[:, [rng.integers(4, 20)]], 0)
    if rng.random() < 0.06 * days / 365:
        _household_changes(wh, rng)
    idle = _idle_load(wh, rng)
    at_home = np.nan_to_num(wh.mean(1, keepdims=True)) > 1.3 * idle.mean(1, keepdims=True)
    if rng.random() < 0.45:
        wh += climate.weather_loads(rng, days) * (at_home | (rng.random() < 0.2))
    if rng.random() < 0.2:
        wh += climate.timed_load(rng, days) * _lifetime(rng, days, 0.1)
    if rng.random() < 0.2:  # a second fridge, a server, a pond pump
        cycling = 1 + rng.uniform(0, 1) * (2 * climate.noise(rng, days) - 1)
        size = np.exp(rng.uniform(np.log(8), np.log(130)))
        wh += np.asarray(size * cycling * _lifetime(rng, days, 0.5), np.float32)
    for _ in range(rng.poisson(0.6 * days / 365)):
        away = _spell(rng, days, np.exp(rng.uniform(np.log(4), np.log(70))))
        wh[away] = _switched_off(np.minimum(idle[away], wh[away]), rng)
    for _ in range(rng.poisson(0.03 * days / 365)):
        wh.ravel()[_spell(rng, wh.size, int(rng.integers(1, 5)))] = 0
    if rng.random() < 0.08:
        installed = np.arange(days)[:, None] >= rng.integers(-2 * days, days)
        net = wh - climate.solar_generation(rng, days) * installed
        wh, exported = np.maximum(net, 0), np.maximum(-net, 0) if rng.random() < 0.85 else None
    if rng.random() < 0.25:
        _lose_readings(wh, rng)
    return replace(home, wh=wh, export_wh=exported)


def shared(home: Home, lodger: Home, rng: Generator) -> Home:
    """A larger household: the home with part of another's load, where both have long grids."""
    days = min(len(home.wh), len(lodger.wh))
    plain = all(h.export_wh is None and h.resolution != DAILY for h in (home, lodger))
    if not plain or days < len(home.wh) // 2:
        return home
    own, other = (h.wh[rng.integers(len(h.wh) - days + 1) :][:days] for h in (home, lodger))
    wh = own + other * np.float32(rng.uniform(0.2, 1))
    return replace(home, wh=wh, resolution=max(home.resolution, lodger.resolution))


def any_meter(home: Home, rng: Generator) -> tuple[int, float]:
    """A meter that could record the home: its resolution, and its register's step in Wh."""
    resolution = rng.choice([HALF_HOURLY, HOURLY, DAILY], p=[0.76, 0.12, 0.12])
    step = rng.choice([1, 10, 100], p=[0.9, 0.085, 0.015]) if home.resolution != DAILY else 1
    return max(int(resolution), home.resolution), float(step)


def registered(wh: Grid, step: float) -> Grid:
    """The readings of a register that counts in steps of that many watt-hours."""
    if step <= 1:  # the engine keeps whole watt-hours anyway
        return wh
    counted = np.diff(np.floor(np.nancumsum(wh, dtype=np.float64) / step), prepend=0) * step
    return np.where(np.isnan(wh), wh, counted.reshape(wh.shape).astype(np.float32))


def _spell(rng: Generator, total: int, length: float) -> slice:
    first = int(rng.integers(total))
    return slice(first, first + int(length))


def _lifetime(rng: Generator, days: int, chance_of_change: float) -> Grid:
    """days x 1: whether an appliance is there."""
    if rng.random() > chance_of_change:
        return np.ones((days, 1), np.float32)
    before = np.arange(days)[:, None] < rng.integers(days)
    return np.asarray(before == (rng.random() < 0.5), np.float32)


def _idle_load(wh: Grid, rng: Generator) -> Grid:
    """What the home takes with nobody in it: each day's quietest half hours, in any order."""
    quiet = np.sort(wh, axis=1)[:, : rng.integers(8, 20)]
    chosen = rng.integers(quiet.shape[1], size=wh.shape)
    return np.take_along_axis(quiet, chosen, axis=1) * np.float32(rng.uniform(0.75, 1))


def _switched_off(idle: Grid, rng: Generator) -> Grid:
    """People who go away may unplug what is on standby, or a fridge too, or everything."""
    how = rng.random()
    if how < 0.25:
        return np.asarray(idle - idle.min(1, keepdims=True) * rng.uniform(0.3, 1), np.float32)
    return idle * np.float32(rng.uniform(0.15, 0.8) if how < 0.45 else how < 0.98)


def _household_changes(wh: Grid, rng: Generator) -> None:
    """People come or go: the peaks stay, since the appliances do, but they are fewer."""
    changed = wh[rng.integers(len(wh)) :] if rng.random() < 0.6 else wh[: rng.integers(len(wh))]
    spells = rng.random((len(changed), SLOTS // 4)) < rng.uniform(0.2, 0.7)
    absent = np.repeat(spells, 4, axis=1)
    changed[absent] = np.minimum(changed, _idle_load(changed, rng))[absent]


def _lose_readings(wh: Grid, rng: Generator) -> None:
    cells = wh.reshape(-1)
    for _ in range(rng.poisson(rng.uniform(0, 0.08) * len(wh))):
        cells[_spell(rng, len(cells), np.exp(rng.uniform(0, 6.5)))] = np.nan
    wh[rng.random(len(wh)) < rng.uniform(-0.2, 0.3)] = np.nan
