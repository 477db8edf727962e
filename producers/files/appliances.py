"""Maps the research sets' labels to the five appliances."""

import re

from meterwatch.power_messages import APPLIANCES
from producers.files.names import key

_LABELS = {
    "fridge": "fridge|refrigerator",
    "dishwasher": "dishwash?er",  # REDD spells it without the h
    "microwave": "microwave",
    "washer_dryer": "^washer|washingmachine|tumbledryer|^dryer",
    "lighting": "light|lamp",
}

# What REFIT's Appliance1 to Appliance9 were plugged into, from the data set's own list:
# a fridge or fridge-freezer, dishwasher, microwave, or washer or dryer. House 14 does not exist.
_REFIT = {
    1: "f..wwd...",
    2: "fwd.m....",
    3: ".f.wdw.m.",
    4: "f.fww..m.",
    5: "fwwd..m..",
    6: ".wd..m...",
    7: "f..wwd...",
    8: "f.ww...m.",
    9: "fwwd.m...",
    10: "...fwd.m.",
    11: "ffwd.m...",
    12: "f...m....",
    13: "..wd..mm.",
    15: "fwwd..m..",
    16: "ff..wd...",
    17: ".fww..m..",
    18: "f.fwwd..m",
    19: "fw.m.....",
    20: "f.wwd..m.",
    21: "fwwd.....",
}


def appliance_of(label: str) -> str | None:
    return next((name for name, words in _LABELS.items() if re.search(words, key(label))), None)


def refit_appliance(house: int, label: str) -> str | None:
    match = re.fullmatch(r"appliance([1-9])", key(label))
    letter = _REFIT[house][int(match[1]) - 1] if match and house in _REFIT else "."
    return next((name for name in APPLIANCES if name[0] == letter), None)
