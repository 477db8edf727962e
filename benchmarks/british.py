"""British homes at everyday rates of use, read every 8 seconds.

They are drawn from the families that train the appliance model, so they show what the rates and
the sampling do to it, and not what real makes do.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from detectors.nilm.grid import HOUR, SLOT_SECONDS, bridge_gaps
from detectors.nilm.homes import Home
from detectors.nilm.mixtures import distractors, laundry, signatures
from detectors.nilm.mixtures.shapes import Trace

READ_SECONDS = 8
_BUSY_HOURS = (7.5, 12.5, 18, 20)
_OTHER_USES_A_DAY = {
    distractors.kettle: 2.5,
    distractors.toaster: 0.6,
    distractors.oven: 0.6,
    distractors.hob: 0.6,
    distractors.hair_dryer: 0.3,
    distractors.coffee_maker_or_iron: 0.2,
    distractors.boiler: 2,
    distractors.television: 1.5,
    distractors.electronics: 1.5,
    distractors.vacuum_or_tool: 0.2,
    distractors.small_load: 2,
    distractors.water_heater_or_shower: 0.7,
}


def british_home(seed: int, days: int = 5) -> Home:
    rng, size = np.random.default_rng(seed), days * 24 * HOUR

    def used(draw: Callable[[Generator], Trace], times_a_day: float) -> Trace:
        watts = np.zeros(size)
        for _ in range(rng.poisson(times_a_day * days)):
            hour = rng.integers(days) * 24 + rng.choice(_BUSY_HOURS) + rng.normal(0, 1.3)
            run, after = draw(rng), watts[int(hour * HOUR) :]
            after[: len(run)] += run[: len(after)]
        return watts

    labels = np.stack(
        [
            np.resize(_small_fridge(rng), size),
            used(_dishwasher, 0.5),
            used(signatures.microwave, 0.8),
            used(lambda rng: laundry.front_loader(rng, heats=True), 0.6),
            used(signatures.lighting, 1),
        ]
    )
    drawn = labels.sum(0) + rng.normal(rng.uniform(60, 250), 2, size)
    drawn += sum(used(*uses) for uses in _OTHER_USES_A_DAY.items())
    mains = np.full(size, np.nan, np.float32)
    read = np.arange(0, size * SLOT_SECONDS, READ_SECONDS) // SLOT_SECONDS
    mains[read] = drawn[read].round()
    bridge_gaps(mains)
    return Home(f"british_{seed}", mains, labels.astype(np.float32))


def _small_fridge(rng: Generator) -> Trace:
    while True:
        trace = signatures.fridge(rng)
        if 60 < np.median(trace[trace > 40]) < 120:
            return trace


def _dishwasher(rng: Generator) -> Trace:
    while True:
        trace = signatures.dishwasher(rng)
        if np.percentile(trace, 95) > 1850:
            return trace
