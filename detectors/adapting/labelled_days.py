"""Days that the user knows to be faulty, as the GRU's samples."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from detectors.faults.samples import Days, normal_days
from detectors.faults.tensor import WIDTH
from detectors.training.drawing import joined
from detectors.training.homes import Home

FaultLabels = Mapping[str, Mapping[int, int]]  # meter, day, class


def without_faults(home: Home, labels: FaultLabels) -> Home:
    """The home with gaps for its faulty days, so that it can stand as an honest one."""
    if home.meter_id not in labels:
        return home
    faulty = np.isin(home.first_day + np.arange(len(home.wh)), list(labels[home.meter_id]))
    return replace(home, wh=np.where(faulty[:, None], np.float32("nan"), home.wh))


def labelled_days(homes: Sequence[Home], labels: FaultLabels) -> Days:
    """Those that can be scored: measured, and with enough history before them."""
    none = np.zeros(0, np.int64)
    parts = [Days(np.zeros((0, WIDTH), np.float32), none, none, none)]
    for home in homes:
        known = {day - home.first_day: kind for day, kind in labels.get(home.meter_id, {}).items()}
        if days := sorted(day for day in known if 0 <= day < len(home.wh)):
            found = normal_days(home, home.resolution, 1, np.array(days))
            classes = np.array([known[day] for day in found.days.tolist()], np.int64)
            parts.append(found._replace(classes=classes))
    return joined(parts)
