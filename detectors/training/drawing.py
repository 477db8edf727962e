"""Gathers samples from one made-up life after another."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from meterwatch.errors import InputError

Columns = TypeVar("Columns", bound=tuple[Any, ...])  # a named tuple of arrays, by sample

_MOST_FRUITLESS_LIVES = 2000


def joined(parts: Sequence[Columns]) -> Columns:
    return type(parts[0])(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def draw_until(
    events: int, live: Callable[[], tuple[list[Columns], int]], name: str, history_days: int
) -> Columns:
    """`live` gives the samples of one life, and how many of them show an event."""
    parts, found, fruitless = [], 0, 0
    while found < events:
        samples, more = live()
        parts += samples
        found, fruitless = found + more, 0 if more else fruitless + 1
        if fruitless > _MOST_FRUITLESS_LIVES:
            raise InputError(
                f"training for {name} needs meters with more than {history_days} days of"
                " readings and over 1 kWh a day, in both the training and the held-out homes"
            )
    return joined(parts)
