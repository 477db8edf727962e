"""Ways for a meter to record less than a home takes. Each turns days x slots into the same."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.random import Generator

from detectors.days import SLOTS
from detectors.training.climate import HOURS, drift, noise, stretch
from detectors.training.homes import Grid

Theft = Callable[[Grid, Generator], Grid]


def _quantile(wh: Grid, share: float) -> float:
    known = np.sort(wh[wh >= 0])
    return float(known[int(share * len(known))])


def _leak(rng: Generator) -> float:
    """What still passes through a meter that is bypassed."""
    return float(np.interp(rng.random(), [0.25, 0.7, 1], [0, 0.2, 0.6]))


def _shunted(wh: Grid, rng: Generator) -> Grid:
    """A fixed share of the current goes round the meter."""
    return wh * np.float32(np.interp(rng.random(), [0, 0.1, 0.9, 1], [0.03, 0.25, 0.74, 0.82]))


def _unsteady(wh: Grid, rng: Generator) -> Grid:
    """A share that changes by the reading, by the hour, or by the day."""
    low = rng.uniform(0, 0.55)
    high = rng.uniform(low + 0.2, 1)
    span = rng.choice([1, 1, 1, 2, 8, SLOTS, SLOTS])
    shares = np.repeat(noise(rng, len(wh))[:, : SLOTS // span], span, axis=1)
    return wh * (low + (high - low) * shares)


def _circuit_tapped(wh: Grid, rng: Generator) -> Grid:
    """A steady load is taken off, or is fed back against the meter."""
    taken = float(np.nanmean(wh)) * rng.uniform(0.15, 0.9)
    floor = wh * np.float32(_leak(rng) * (rng.random() < 0.3))
    return np.asarray(np.maximum(wh - taken, floor), np.float32)


def _saturated(wh: Grid, rng: Generator) -> Grid:
    """Above some load the meter counts little or nothing more, as under a magnet."""
    knee = _quantile(wh, rng.uniform(0.25, 0.9))
    slope = 0 if rng.random() < 0.35 else rng.uniform(0, 0.5)
    return np.minimum(wh, knee + (wh - knee) * np.float32(slope))


def _compressed(wh: Grid, rng: Generator) -> Grid:
    """The error grows with the load."""
    knee = max(_quantile(wh, rng.uniform(0, 0.4)), 1)
    return np.minimum(wh, knee * (wh / knee) ** np.float32(rng.uniform(0.2, 0.75)))


def _load_switched(wh: Grid, rng: Generator) -> Grid:
    """A relay bypasses the meter while the load is high, or the meter stalls while it is low."""
    high = rng.random() < 0.7
    bypassed = (wh > _quantile(wh, rng.uniform(0.55, 0.92))) == high
    return np.where(bypassed, wh * np.float32(_leak(rng)), wh)


def _by_the_clock(wh: Grid, rng: Generator) -> Grid:
    """A bypass for some hours of each day: when no inspector calls, or the tariff is high."""
    jitter = rng.choice([0, 0.5, 1, 3, 24])
    bypassed = np.zeros_like(wh)
    for _ in range(1 + (rng.random() < 0.2)):
        start = rng.integers(SLOTS) / 2 + rng.uniform(-jitter, jitter, (len(wh), 1))
        hours = rng.uniform(3.5, 16) + rng.uniform(-1, 1, (len(wh), 1)) * min(jitter, 3)
        bypassed = np.maximum(bypassed, stretch(start, hours))
    return wh * (1 - bypassed * np.float32(1 - _leak(rng)))


def _by_the_tariff(wh: Grid, rng: Generator) -> Grid:
    """A share that follows the time of day, in a few bands or smoothly, the same on every day."""
    knots = np.sort(rng.uniform(0, 24, rng.integers(2, 6)))
    shares = rng.permutation(np.linspace(rng.uniform(0.05, 0.5), rng.uniform(0.7, 1), len(knots)))
    smooth = np.interp(HOURS, knots, shares, period=24)
    banded = shares[np.searchsorted(knots, HOURS) % len(knots)]
    return np.asarray(wh * (smooth if rng.random() < 0.35 else banded), np.float32)


def _miscalibrated(wh: Grid, rng: Generator) -> Grid:
    """A share that is any function of the load, as with altered firmware."""
    loads = [_quantile(wh, share) for share in (0.05, 0.3, 0.55, 0.8, 0.97)]
    shares = np.clip(rng.uniform(0.3, 0.9) + rng.normal(0, 0.2, len(loads)).cumsum(), 0.05, 1)
    return np.asarray(wh * np.interp(wh, loads, shares[:: rng.choice([1, -1])]), np.float32)


def _by_the_day(wh: Grid, rng: Generator) -> Grid:
    """A bypass on some days only."""
    return np.where(_some_days(rng, len(wh)), wh * np.float32(_leak(rng)), wh)


def _readings_dropped(wh: Grid, rng: Generator) -> Grid:
    span = rng.choice([1, 1, 2, 4])
    dropped = noise(rng, len(wh))[:, : SLOTS // span] < rng.uniform(0.15, 0.7)
    return np.where(np.repeat(dropped, span, axis=1), wh * np.float32(_leak(rng)), wh)


def _phase_lost(wh: Grid, rng: Generator) -> Grid:
    """One phase or circuit is not counted, with its own share of the base load and appliances."""
    base = np.minimum(wh, _quantile(wh, rng.uniform(0.1, 0.5)))
    counted = np.repeat(noise(rng, len(wh))[:, : SLOTS // 2] < rng.uniform(0.1, 0.8), 2, axis=1)
    above = np.where(counted, 1, rng.uniform(0, 0.5)).astype(np.float32)
    return base * np.float32(rng.uniform(0.2, 0.85)) + (wh - base) * above


def _forged(wh: Grid, rng: Generator) -> Grid:
    """The readings are made up: flat, noisy, out of order, repeated, or the lower of two."""
    share, style = np.float32(rng.uniform(0.2, 0.8)), rng.integers(6)
    daily = np.nan_to_num(wh).mean(1, keepdims=True)
    if style < 2:
        daily = daily if style else np.full_like(daily, daily.mean())
        forged = daily * (1 + rng.choice([0, rng.uniform(0, 1)]) * (2 * noise(rng, len(wh)) - 1))
    elif style == 2:
        forged = wh[:, ::-1] if rng.random() < 0.5 else np.roll(wh, rng.integers(SLOTS), axis=1)
    elif style == 3:
        forged = wh[[daily.argsort(0)[len(wh) // 3, 0]]] + 0 * wh
    elif style == 4:
        forged, share = np.fmin(wh, np.roll(wh, rng.integers(2, 4 * SLOTS))), np.float32(1)
    else:
        forged, share = np.sort(wh, axis=1)[:, [rng.integers(20)]] + 0 * wh, np.float32(1)
    return np.asarray(forged * share + 0 * wh, np.float32)


# Each family with its weight.
THEFTS: Mapping[str, tuple[Theft, float]] = {
    "shunted": (_shunted, 3.0),
    "unsteady": (_unsteady, 1.3),
    "circuit_tapped": (_circuit_tapped, 0.8),
    "saturated": (_saturated, 2.2),
    "compressed": (_compressed, 0.5),
    "load_switched": (_load_switched, 0.5),
    "by_the_clock": (_by_the_clock, 1.5),
    "by_the_tariff": (_by_the_tariff, 0.8),
    "miscalibrated": (_miscalibrated, 0.5),
    "by_the_day": (_by_the_day, 0.7),
    "readings_dropped": (_readings_dropped, 0.4),
    "phase_lost": (_phase_lost, 0.7),
    "forged": (_forged, 0.7),
}


def pick_family(rng: Generator, families: Sequence[str]) -> str:
    weights = np.cumsum([THEFTS[name][1] for name in families])
    return families[int(np.searchsorted(weights, rng.random() * weights[-1]))]


def steal(wh: Grid, family: str, rng: Generator) -> Grid:
    """What the meter records from a theft's first day. It may grow, waver, or be on and off."""
    if wh.shape[1] == 1:  # a daily meter, whose shape is unknown
        wh = wh * (0.5 + noise(rng, len(wh)))
    metered, manner = THEFTS[family][0](wh, rng), rng.random()
    if manner < 0.12:
        strength = np.minimum((1 + np.arange(len(wh))[:, None]) / rng.uniform(5, 50), 1)
    elif manner < 0.23:
        strength = _some_days(rng, len(wh)).astype(np.float64)
    elif manner < 0.28:
        strength = np.clip(0.75 + 0.3 * drift(rng, len(wh), rng.uniform(0.3, 0.9)), 0, 1)
    else:
        return metered
    return np.asarray(wh + (metered - wh) * strength, np.float32)


def _some_days(rng: Generator, days: int) -> np.typing.NDArray[np.bool_]:
    """days x 1: the same days of each week, every other day, or spells of chance."""
    count, style = np.arange(days)[:, None], rng.integers(4)
    if style < 2:
        period = 7 if style else rng.choice([2, 3, 4, 10, 14])
        return np.asarray(count % period < rng.integers(max(period // 3, 1), period))
    return np.asarray(drift(rng, days, rng.uniform(0, 0.8) * (style - 2)) < rng.uniform(-0.4, 0.9))
