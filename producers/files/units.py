"""Units of energy and of mean power, and finding one in a heading."""

import re
from typing import NamedTuple


class Unit(NamedTuple):
    symbol: str
    per_kilo: float  # how many make a kWh or a kW
    power: bool


UNITS = {
    unit.symbol.lower(): unit
    for unit in (
        Unit("Wh", 1000, False),
        Unit("kWh", 1, False),
        Unit("MWh", 0.001, False),
        Unit("W", 1000, True),
        Unit("kW", 1, True),
        Unit("MW", 0.001, True),
    )
}
KWH = UNITS["kwh"]

_SPELLINGS = [
    (re.compile(pattern), UNITS[symbol])
    for symbol, pattern in {
        "kwh": r"kwh|\bkw h\b|kilo ?watt ?(h|stund)",
        "mwh": r"mwh|\bmw h\b|mega ?watt ?(h|stund)",
        "wh": r"(\b|energy|usage|value|port|tion)wh\b|\bw h\b|watt ?(h|stund)",
        "kw": r"kw\b|kilo ?watt",
        "mw": r"\bmw\b|mega ?watt",
        "w": r"(\b|power)w\b|watts?\b",
    }.items()
]


def unit_in(text: str) -> Unit | None:
    words = re.sub(r"\b([km]) (?=wh?\b)", r"\1", re.sub(r"[^a-z]+", " ", text.lower()))
    return next((unit for pattern, unit in _SPELLINGS if pattern.search(words)), None)
