"""The sizes of a run, and the rows of the table that it prints."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Sizes:
    homes: int = 400
    meters: int = 10_000
    days: int = 7
    per_event_meters: int = 500
    middle_fleet: int = 100_000
    large_fleet: int = 1_000_000
    idle_seconds: float = 15
    repeats: int = 3  # of a measure that is close to its target; the median counts


QUICK = Sizes(100, 4_000, 4, 200, 20_000, 50_000, 10, 1)


@dataclass(frozen=True)
class Figure:
    measure: str
    result: str
    target: str = ""
    met: bool = True

    def __str__(self) -> str:
        verdict = "" if self.met else ": **missed**"
        return f"| {self.measure} | {self.result} | {self.target}{verdict} |"


def at_least(measure: str, value: float, target: float, form: str, detail: str = "") -> Figure:
    return Figure(measure, detail + form.format(value), f"≥ {form.format(target)}", value >= target)


def at_most(measure: str, value: float, target: float, form: str, detail: str = "") -> Figure:
    return Figure(measure, detail + form.format(value), f"≤ {form.format(target)}", value <= target)


def each(values: Iterable[float], form: str) -> str:
    """The detail of a median."""
    return f"{', '.join(map(form.format, values))}; median "
