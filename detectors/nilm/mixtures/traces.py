"""A metered home taken apart: each appliance's runs, and the rest of the mains."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_dilation, binary_opening, grey_opening, median_filter

from detectors.nilm.grid import HOUR, MINUTE, Watts
from detectors.nilm.homes import Home
from detectors.nilm.runs import DISHWASHER, MICROWAVE, ON_WATTS, PAUSE_SLOTS, WASHER_DRYER, spells

# The least that a run must reach, and last, to be more than a glitch of its sub-meter.
_RUN = {DISHWASHER: (300, 10 * MINUTE), MICROWAVE: (600, 3), WASHER_DRYER: (200, 10 * MINUTE)}
_REACH = 5


@dataclass(frozen=True)
class Traces:
    """labels: appliances x slots. `rest` is the mains less the labelled appliances."""

    mains: Watts
    labels: Watts
    rest: Watts
    runs: dict[int, list[Watts]]
    others: list[Watts]  # the runs of the large loads in `rest`
    labelled: NDArray[np.int64]  # the slots that have a label
    busy: NDArray[np.int64]  # those of them at which something in `rest` switches


def take_apart(home: Home) -> Traces:
    labels = np.stack([_without_standby(*pair) for pair in zip(home.labels, ON_WATTS, strict=True)])
    labels = np.roll(labels, -_lag(home.mains, np.nansum(labels, 0)), 1)
    # Where the appliances outdo the mains for a minute, one of the meters had failed.
    failed = binary_opening(np.nansum(labels, 0) > 1.15 * home.mains + 20, np.ones(MINUTE))
    labels[:, binary_dilation(failed, np.ones(30 * MINUTE)) | np.isnan(home.mains)] = np.nan
    mains = np.where(np.isnan(labels).all(0), np.float32("nan"), home.mains)

    known = np.nan_to_num(labels)
    drawn = sum(label * _gain(mains, label) for label in known)
    rest = np.nan_to_num(mains - drawn)
    # The two meters never see a switch alike, and the difference would betray the appliance.
    switching = binary_dilation(np.abs(np.diff(drawn, prepend=0)) > 40, np.ones(2 * _REACH - 1))
    rest = np.where(switching, median_filter(rest, 4 * _REACH + 1), rest).clip(0)
    rest[np.isnan(mains)] = np.nan

    runs = {
        appliance: [
            known[appliance, start:end]
            for start, end in zip(
                *spells(known[appliance] > ON_WATTS[appliance], PAUSE_SLOTS[appliance]), strict=True
            )
            if np.count_nonzero(known[appliance, start:end] > watts) >= length
        ]
        for appliance, (watts, length) in _RUN.items()
    }
    others = _other_runs(np.where(np.isnan(labels[list(_RUN)]).any(0), np.float32("nan"), rest))
    labelled = np.flatnonzero(~np.isnan(mains))
    minutes = labelled[::MINUTE]
    busy = minutes[np.abs(rest[minutes] - rest[minutes - MINUTE]) > 200]
    return Traces(mains, labels, rest, runs, others, labelled, busy if len(busy) else labelled)


def _other_runs(rest: Watts) -> list[Watts]:
    """Each with a minute on either side, and without the load beneath it."""
    known = np.nan_to_num(rest)
    starts, ends = spells(known - grey_opening(known, 2 * HOUR) > 300, 3 * MINUTE)
    spans = [
        rest[max(start - MINUTE, 0) : end + MINUTE]
        for start, end in zip(starts, ends, strict=True)
        if end - start >= 3
    ]
    return [(span - max(span[0], span[-1])).clip(0) for span in spans if not np.isnan(span).any()]


def _without_standby(label: Watts, on_watts: float) -> Watts:
    return np.where(label < min(on_watts, 15), np.float32(0), label)


def _lag(mains: Watts, total: Watts) -> int:
    """How many slots the sub-meters' clock runs behind the mains meter's."""
    steps, own = np.nan_to_num(np.diff(mains)), np.diff(total)
    lags = sorted(range(-_REACH, _REACH + 1), key=abs)
    return max(lags, key=lambda lag: float(steps @ np.roll(own, -lag)))


def _gain(mains: Watts, label: Watts) -> float:
    """The mains' step for each watt of the appliance's: over 1 where the mains is in VA."""
    stops = np.flatnonzero(np.diff(label[_REACH : -_REACH - 1]) < -50) + _REACH
    own = label[stops - _REACH] - label[stops + _REACH]
    ratios = (mains[stops - _REACH] - mains[stops + _REACH])[own > 50] / own[own > 50]
    ratios = ratios[~np.isnan(ratios)]
    return float(np.clip(np.median(ratios), 1, 1.6)) if len(ratios) else 1.0
