"""What a motor or a magnetron does within seconds. Each half hour keeps its energy."""

import numpy as np

from producers.simulator.dice import Dice, Floats

_HALF_HOURS = 48
# Above a pump's or a drum's own watts, the rest is its heater.
PUMP_WATTS, DRUM_WATTS = 200, 180


def textured(loads: dict[str, Floats], moments: Dice) -> dict[str, Floats]:
    """loads: each is homes x days x steps of flat runs. `moments` has a die for each step."""
    dishwasher, microwave, laundry = loads["dishwasher"], loads["microwave"], loads["washer_dryer"]
    ripple = moments.normal("ripple")

    # The water is changed every eight minutes, but never while it is heated.
    change = np.where(dishwasher > 2 * PUMP_WATTS, 0, _minutes_on(dishwasher) % 8)
    pump = np.select([change > 7.2, change > 6.4], [0.06, 0.55], 1) * (1 + 0.03 * ripple)
    # The drum rests for 6 seconds in every 24, to turn the other way.
    drum = np.where(_minutes_on(laundry) % 0.4 > 0.3, 0.1, 1) * np.abs(1 + 0.2 * ripple)
    # A magnetron draws less as it warms.
    magnetron = 1 + 0.06 * np.exp(-_minutes_on(microwave) / 2.5) + 0.005 * ripple
    return loads | {
        "dishwasher": _shaped(dishwasher, pump, PUMP_WATTS),
        "microwave": _shaped(microwave, magnetron, np.inf),
        "washer_dryer": _shaped(laundry, drum, DRUM_WATTS),
    }


def _minutes_on(watts: Floats) -> Floats:
    """How long each run has lasted so far."""
    steps = np.arange(watts.shape[2])
    lasted = steps - np.maximum.accumulate(np.where(watts > 1, 0, steps), axis=2)
    return np.asarray(lasted * (24 * 60 / len(steps)), np.float32)


def _shaped(watts: Floats, factors: Floats, most: float) -> Floats:
    """The first `most` watts follow the factors."""
    flat = np.minimum(watts, most).reshape(*watts.shape[:2], _HALF_HOURS, -1)
    shaped = flat * factors.reshape(flat.shape)
    shaped *= flat.sum(3, keepdims=True) / np.maximum(shaped.sum(3, keepdims=True), 1e-6)
    return np.asarray(watts + (shaped - flat).reshape(watts.shape), np.float32)
