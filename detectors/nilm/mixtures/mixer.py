"""Training windows: metered and drawn traces, scaled, stretched, summed and measured again."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.ndimage import median_filter

from detectors.nilm.grid import GAP, HOUR, MINUTE, SLOT_SECONDS, WINDOW, Watts
from detectors.nilm.homes import Home
from detectors.nilm.mixtures.distractors import DISTRACTORS, standing_load
from detectors.nilm.mixtures.shapes import (
    Trace,
    flattened,
    joined,
    remade,
    slots,
    spread,
    stretched,
    wander,
    warming,
)
from detectors.nilm.mixtures.signatures import SIGNATURES
from detectors.nilm.mixtures.traces import Traces, take_apart
from detectors.nilm.runs import FRIDGE, KINDS, LIGHTING, MICROWAVE

# The paper's is 0.5. Nearly every home has a fridge and lights on. A programme must not be so
# common that any heater is likely to be part of one.
_PRESENCE = (0.88, 0.35, 0.5, 0.35, 0.85)
# The share of each appliance's traces that are metered, where any were.
_METERED = (0.35, 0.35, 0.4, 0.35, 0.7)
_DETAIL_MINUTES = (1, 3, 0.5, 2, 1)
# The share that are flat between switches, so that a rhythm is known without its texture.
# A flat microwave is a toaster.
_FLAT = (0.25, 0.06, 0, 0.06, 0)
_LARGEST_OTHER = 4400


def _scaled(rng: Generator, trace: Trace, least: float, most: float) -> Trace:
    """An oven or a heater must not grow into a dryer, which no circuit of theirs would carry."""
    room = _LARGEST_OTHER / (np.nanmax(trace) - np.nanmin(trace) + 1)
    return trace * spread(rng, least, np.clip(room, 1, most))


class _Shelf:
    """Recent draws. Drawing costs more than mixing, so each is used a few times.

    Some lose their detail, up to `detail_minutes` long: not every make or meter shows it.
    """

    def __init__(
        self, rng: Generator, draw: Callable[[], Trace], detail_minutes: float, flat: float = 0
    ) -> None:
        self._rng, self._draw, self._detail_minutes, self._flat = rng, draw, detail_minutes, flat
        self._traces: list[Trace] = []

    def take(self) -> Trace:
        if len(self._traces) < 8 or self._rng.random() < 0.2:
            trace = self._draw()
            if self._rng.random() < 0.12:
                width = slots(self._rng, self._detail_minutes / 4, self._detail_minutes)
                trace = median_filter(trace, min(width, len(trace)) | 1, mode="nearest")
            if self._rng.random() < 0.2:
                trace = warming(self._rng, trace)
            if self._rng.random() < self._flat:
                trace = flattened(trace)
            self._traces = [*self._traces[-255:], trace]
        return self._traces[self._rng.integers(len(self._traces))]


class Mixer:
    """`as_metered` is the share of windows that are a home's own, unchanged."""

    def __init__(self, homes: Sequence[Home], seed: int, as_metered: float = 0.1) -> None:
        self._rng = rng = np.random.default_rng(seed)
        self._as_metered = as_metered
        self._homes = [traces for traces in map(take_apart, homes) if len(traces.labelled)]
        self._appliances = [
            _Shelf(rng, partial(self._trace, appliance), minutes, _FLAT[appliance])
            for appliance, minutes in enumerate(_DETAIL_MINUTES)
        ]
        self._others = _Shelf(rng, self._other, 1)
        self._standing = _Shelf(rng, partial(standing_load, rng), 1)

    def batch(self, size: int) -> tuple[Watts, Watts]:
        """The mains, size x WINDOW, and the labels, size x appliances x WINDOW."""
        mains = np.empty((size, WINDOW), np.float32)
        labels = np.zeros((size, KINDS, WINDOW), np.float32)
        for window in range(size):
            if self._homes and self._rng.random() < self._as_metered:
                home, span = self._somewhere(1.0)
                mains[window], labels[window] = home.mains[span], home.labels[:, span]
            else:
                mains[window] = self._measured(self._mixture(labels[window]))
        return mains, np.where(np.isnan(mains)[:, None], np.float32("nan"), labels)

    def _mixture(self, labels: Watts) -> Trace:
        rng = self._rng
        mains: Trace
        if self._homes and rng.random() < 0.6:
            mains = self._rest(labels) + rng.uniform(0, 80)
            if rng.random() < 0.25:
                more = self._rest(labels)
                mains += more - np.nanmin(more)
            others = rng.poisson(1.3)
        else:
            mains, others = self._standing.take().copy(), rng.poisson(rng.uniform(0.5, 8))
        busy = int(rng.integers(WINDOW // 3, WINDOW))
        for _ in range(others):
            mains += self._placed(self._others.take(), busy) * rng.uniform(0.95, 1.05)
        for appliance, shelf in enumerate(self._appliances):
            if rng.random() < _PRESENCE[appliance] and not np.isnan(labels[appliance]).all():
                lasting = appliance in (FRIDGE, LIGHTING)
                trace = self._cropped(shelf.take()) if lasting else self._placed(shelf.take(), busy)
                if appliance == FRIDGE and rng.random() < 0.08:
                    trace = trace + self._cropped(shelf.take())
                trace = trace * rng.uniform(0.95, 1.05)
                labels[appliance] += trace
                mains += self._apparent(trace, appliance)
        return mains

    def _rest(self, labels: Watts) -> Trace:
        """What is left of a home's mains, most often at a time that could mislead."""
        rng = self._rng
        home, span = self._somewhere(spread(rng, 0.6, 1.7), busy=rng.random() < 0.6)
        # An appliance without a sub-meter may be anywhere in the rest.
        labels[np.isnan(home.labels.take(span, 1))] = np.nan
        return _scaled(rng, home.rest[span].astype(float), 0.55, 1.7)

    def _apparent(self, trace: Trace, appliance: int) -> Trace:
        """Many meters report VA, in which a motor looks larger than it is."""
        if appliance == LIGHTING or self._rng.random() < 0.55:
            return trace
        return trace + np.minimum(trace, 250) * self._rng.uniform(0, 0.5)

    def _measured(self, mains: Trace) -> Trace:
        """As a meter reports it: with the supply's drift, at its own rate, with gaps."""
        rng, ticks = self._rng, np.arange(WINDOW)
        drift = spread(rng, 0.0005, 0.008) * wander(rng, WINDOW, slots(rng, 0.3, 10))
        noise = spread(rng, 0.0003, 0.005) * rng.standard_normal(WINDOW)
        mains *= 1 + (drift + noise) * (rng.random() < 0.8)
        if rng.random() < 0.6:
            mains[:-1] += rng.uniform(0.1, 0.6) * np.diff(mains)
            mains[1:] -= rng.uniform(0, 0.35) * np.diff(mains)
        if rng.random() < 0.4:
            period = rng.choice([4, 5, 6, 6, 8, 8, 8, 10]) / SLOT_SECONDS
            read = np.arange(rng.random() * period, WINDOW, period).astype(int)
            read = read[rng.random(len(read)) > rng.choice([0, 0.02, 0.15])]
            mains = np.interp(ticks, read, mains[read])
        if rng.random() < 0.06:
            mains[: rng.integers(WINDOW - 15 * MINUTE)] = np.nan
        if rng.random() < 0.1:
            start = rng.integers(WINDOW)
            mains[start : start + GAP + slots(rng, 0.1, 60)] = np.nan
        return np.abs(mains.round() if rng.random() < 0.3 else mains)

    def _trace(self, appliance: int) -> Trace:
        rng = self._rng
        if self._homes and rng.random() < _METERED[appliance]:
            stretch = spread(rng, 0.7, 1.4)
            home, span = self._somewhere(stretch)
            if appliance in (FRIDGE, LIGHTING):
                trace: Trace = home.labels[appliance, span].astype(float)
                if not np.isnan(trace).any():
                    return trace * spread(rng, *((0.7, 1.4) if appliance == FRIDGE else (0.4, 1.3)))
            elif owned := [h.runs[appliance] for h in self._homes if h.runs[appliance]]:
                owned = [owned[rng.integers(len(owned))]]
                run = self._metered_run(owned, stretch)
                for _ in range(rng.integers(3) if len(run) < 5 * MINUTE else 0):
                    pause = np.zeros(slots(rng, 0.3, 60))
                    run = joined([run, pause, self._metered_run(owned, 1)])
                if appliance != MICROWAVE and rng.random() < 0.7:
                    run = remade(rng, run)
                usual = np.percentile(run[run > 0], 90)
                # A heater or magnetron is bounded by its circuit, so a large one mostly shrinks.
                return run * spread(rng, 0.72, 1.1 if usual > 1500 else 1.45)
        return SIGNATURES[appliance](rng)

    def _other(self) -> Trace:
        """Some are metered, or a real meter's texture would give the five appliances away."""
        rng = self._rng
        if (owned := [home.others for home in self._homes if home.others]) and rng.random() < 0.3:
            run = self._metered_run(owned, spread(rng, 0.6, 1.6))
            return _scaled(rng, remade(rng, run) if rng.random() < 0.5 else run, 0.65, 1.5)
        return DISTRACTORS[rng.integers(len(DISTRACTORS))](rng)

    def _metered_run(self, owned: Sequence[Sequence[Watts]], stretch: float) -> Trace:
        """owned: each home's runs. A home with few is drawn as often as one with many."""
        runs = owned[int(self._rng.integers(len(owned)))]
        return stretched(runs[int(self._rng.integers(len(runs)))].astype(float), stretch)

    def _somewhere(self, stretch: float, busy: bool = False) -> tuple[Traces, NDArray[np.int64]]:
        """A home, and the slots of a window that has a label in its later half."""
        home = self._homes[self._rng.integers(len(self._homes))]
        among = home.busy if busy else home.labelled
        anchor = self._rng.integers(WINDOW // 2, WINDOW - 15 * MINUTE)
        offsets = ((np.arange(WINDOW) - anchor) / stretch).astype(int)
        return home, (among[self._rng.integers(len(among))] + offsets) % len(home.mains)

    def _cropped(self, trace: Trace) -> Trace:
        start = self._rng.integers(len(trace) - WINDOW + 1)
        return trace[start : start + WINDOW]

    def _placed(self, run: Trace, busy: int) -> Trace:
        """Anywhere that leaves some of it in the window, but often near the `busy` slot."""
        rng, earliest = self._rng, -len(run) // 2
        start = int(rng.integers(earliest, WINDOW))
        if rng.random() < 0.4:
            start = max(busy - int(rng.integers(min(len(run), HOUR) + 10 * MINUTE)), earliest)
        window, inside = np.zeros(WINDOW), run[max(-start, 0) : WINDOW - start]
        window[max(start, 0) :][: len(inside)] = inside
        return window
