"""Small fleets for the lead list and the report."""

from functools import cache

import polars as pl

from tests.streams.engine.driving import home, series

DAYS, ONSET = 130, 85
THIEF = "thief"


def robbed(seed, share=0.3, first=ONSET, end=DAYS):
    kwh = home(DAYS, seed)
    kwh[first:end] *= share
    return kwh.round(3)


@cache
def honest(count=12):
    """Named h00, h01 and so on, each a little larger than the last."""
    sized = ((home(DAYS, n) * (0.7 + n / 20)).round(3) for n in range(count))
    return pl.concat(series(kwh, meter_id=f"h{n:02d}") for n, kwh in enumerate(sized))


def street(*more):
    """Twelve honest homes, and one that hides 70% from day 85 on."""
    return pl.concat([honest(), series(robbed(50), meter_id=THIEF), *more])
