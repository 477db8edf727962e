"""Homes whose trait is known, as their heaviest weeks."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from detectors.days import DAILY, SLOTS
from detectors.households.tensor import DAYS, Levels, heaviest_weeks
from detectors.labels import trait_value
from detectors.training.homes import Home, observe
from meterwatch.errors import InputError
from meterwatch.progress import console

FEWEST_HOMES = 8
MOST_WEEKS = 52

Folds = list[tuple[NDArray[np.int64], NDArray[np.int64]]]  # the rows to fit, and those held out


@dataclass(frozen=True)
class Survey:
    trait: str
    names: list[str]  # of the classes
    meter_ids: NDArray[np.str_]
    homes: list[Levels]  # each is weeks x DAYS x SLOTS
    classes: NDArray[np.int64]
    synonyms: dict[str, str]

    @property
    def weeks(self) -> int:
        return int(np.median([len(weeks) for weeks in self.homes]))

    def only(self, rows: NDArray[np.int64]) -> "Survey":
        homes = [self.homes[row] for row in rows]
        return replace(
            self, meter_ids=self.meter_ids[rows], homes=homes, classes=self.classes[rows]
        )

    def folds(self, most: int) -> Folds:
        """A meter that is shown twice is never on both sides."""
        from sklearn.model_selection import StratifiedGroupKFold  # `classify` has no use for it

        splits = StratifiedGroupKFold(min(most, np.bincount(self.classes).min()))
        return list(splits.split(self.classes, self.classes, self.meter_ids))


def levels_of(home: Home) -> Levels:
    """No days for a daily meter, whose totals show no habits."""
    if home.resolution == DAILY:
        return np.zeros((0, SLOTS), np.uint8)
    return observe(home.wh, home.export_wh, home.resolution)[1]


def survey_of(
    homes: Sequence[Home],
    trait: str,
    values: Mapping[str, str],
    positive: Sequence[str] = (),
    weeks: int = MOST_WEEKS,
) -> Survey:
    """With `positive` values, there are two classes: those, named for the first, and the rest."""
    positive = [trait_value(value) for value in positive]
    present = sorted(set(values.values()))
    for value in positive:
        if value not in present:
            raise InputError(f"no home has {value!r} as its {trait}: there is {_listed(present)}")
    rest = f"not {positive[0]}" if positive else ""
    synonyms = {value: positive[0] if value in positive else rest for value in present if positive}
    found = [
        (synonyms.get(values[home.meter_id], values[home.meter_id]), home.meter_id, own)
        for home in homes
        if home.meter_id in values and len(own := heaviest_weeks(levels_of(home), weeks))
    ]
    counts = Counter(name for name, _, _ in found)
    names = sorted(name for name, count in counts.items() if count >= FEWEST_HOMES)
    if len(names) < 2:
        raise InputError(
            f"learning {trait} needs two classes of {FEWEST_HOMES} homes, each with {DAYS} days of"
            f" hourly or finer readings, and there are: {_counted(counts) or 'none'}"
        )
    console.print(f"Homes by {trait}: {_counted({name: counts[name] for name in names})}.")
    if rare := {name: count for name, count in counts.items() if name not in names}:
        console.print(f"Left out for having under {FEWEST_HOMES} homes: {_counted(rare)}.")
    labels, meter_ids, kept = zip(*(home for home in found if home[0] in names), strict=True)
    classes = np.array([names.index(label) for label in labels], np.int64)
    return Survey(trait, names, np.array(meter_ids), list(kept), classes, synonyms)


def _counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name!r}" for name, count in Counter(counts).most_common(12))


def _listed(values: Sequence[str]) -> str:
    return ", ".join(map(repr, values[:12]))
