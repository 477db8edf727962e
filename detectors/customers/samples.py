"""Customers' last weeks, cut as the served model cuts them, with whether each one stole."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from detectors.customers.model import MOST_WEEKS
from detectors.customers.tensor import FEWEST_DAYS, customer_tensors, whole_days, window_end
from detectors.days import SUMMARY_BYTES
from detectors.labels import Verdict
from detectors.training.homes import Home, observe
from meterwatch.errors import InputError
from meterwatch.progress import console, track

FEWEST_OF_EACH = 15
_CHUNK = 1024


@dataclass(frozen=True)
class Customers:
    meter_ids: NDArray[np.str_]
    days: NDArray[np.uint8]  # customers x days x SUMMARY_BYTES
    thief: NDArray[np.int64]
    weekday: int  # the number of a window's last day, modulo 7

    @property
    def weeks(self) -> int:
        return int(self.days.shape[1] // 7)

    def tensors(self) -> NDArray[np.uint8]:
        starts = range(0, len(self.days), _CHUNK)
        return np.concatenate([customer_tensors(self.days[at : at + _CHUNK]) for at in starts])


def labelled_customers(
    homes: Sequence[Home],
    verdicts: Mapping[str, Verdict],
    weeks: int | None = None,
    weekday: int | None = None,
) -> Customers:
    """The window is as long as the usual history unless `weeks` is given.

    It ends before a dated inspection: what a meter reads once it is mended would give the answer.
    """
    known = [home for home in homes if home.meter_id in verdicts]
    if not known:
        raise InputError("no labelled meter is among the readings; do both use the same ids?")
    first = np.array([home.first_day for home in known])
    newest = np.array([_newest_day(home, verdicts[home.meter_id].day) for home in known])
    if weekday is None:
        weekday = Counter((newest % 7).tolist()).most_common(1)[0][0]
    ends = window_end(newest, weekday)
    weeks = weeks or int(np.clip(np.quantile(ends - first, 0.75) // 7 + 1, 3, MOST_WEEKS))

    days = np.zeros((len(known), 7 * weeks, SUMMARY_BYTES), np.uint8)
    for row, home in enumerate(track(known, "Summarising", len(known))):
        start = ends[row] + 1 - 7 * weeks - home.first_day
        shown = slice(max(start, 0), max(min(newest[row], ends[row]) + 1 - home.first_day, 0))
        exported = None if home.export_wh is None else home.export_wh[shown]
        summaries, _ = observe(home.wh[shown], exported, home.resolution)
        days[row, max(-start, 0) :][: len(summaries)] = summaries

    kept = whole_days(days).sum(1) >= FEWEST_DAYS
    ids = np.array([home.meter_id for home in known])[kept]
    thief = np.array([verdicts[meter].thief for meter in ids], np.int64)
    if min(thief.sum(), (1 - thief).sum()) < FEWEST_OF_EACH:
        raise InputError(
            f"learning from labels needs {FEWEST_OF_EACH} thieves and {FEWEST_OF_EACH} honest"
            f" customers with {FEWEST_DAYS} whole days each, and there are {thief.sum():,} and"
            f" {(1 - thief).sum():,}; for fewer, use leads --inspections"
        )
    console.print(
        f"Labelled customers: {len(ids):,}, with {thief.sum():,} thieves, over {weeks} weeks."
        f" Left out for under {FEWEST_DAYS} whole days: {len(verdicts) - len(ids):,}."
    )
    return Customers(ids, days[kept], thief, weekday)


def _newest_day(home: Home, inspected: int | None) -> int:
    last = home.first_day + len(home.wh) - 1
    return last if inspected is None else min(last, inspected - 1)
