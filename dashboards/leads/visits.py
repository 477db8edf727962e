"""A ranking cut to the visit budget, as the table that a user gets."""

import numpy as np
import polars as pl

from dashboards.leads.ranking import Ranking
from dashboards.leads.reasons import with_reasons
from meterwatch.text import FORMULA


def choose_visits(
    ranking: Ranking, budget: int | None, random_share: float = 0, seed: int = 0
) -> pl.DataFrame:
    """The rows of the ranking to visit, with how each was `chosen`. No budget gives every meter.

    The random visits are part of the budget. They are drawn anew with each day of readings.
    """
    meters = ranking.meters
    if budget is None:
        return meters.with_columns(chosen=pl.when(pl.col("rank") > 0).then(pl.lit("ranked")))
    free = meters.drop_nulls("rank")
    drawn = max(round(budget * random_share), 1) if random_share else 0
    best, rest = free.head(budget - drawn), free.slice(budget - drawn)
    rng = np.random.default_rng([seed, today(ranking)])
    lucky = rest[np.sort(rng.permutation(len(rest))[:drawn])]
    return pl.concat(
        [best.with_columns(chosen=pl.lit("ranked")), lucky.with_columns(chosen=pl.lit("random"))]
    )


def today(ranking: Ranking) -> int:
    return int(ranking.meters.select(pl.max("last_day")).item() or 0)


def lead_table(ranking: Ranking, visits: pl.DataFrame, price: float | None = None) -> pl.DataFrame:
    drawn = pl.when(chosen="random").then(pl.lit("Drawn at random, to keep the labels honest. "))
    money = {
        "money_at_stake": (pl.col("kwh_at_stake") * price).round(2),
        "expected_money": (pl.col("worth") * price).round(2),
    }
    return with_reasons(visits, ranking.comparison, today(ranking)).select(
        "meter_id",
        pl.col("probability").round_sig_figs(6),
        pl.col("kwh_at_stake").round(2),
        "episode",
        "since",
        (drawn.otherwise(pl.lit("")) + pl.col("reasons")).alias("reasons"),
        "rank",
        "basis",
        "chosen",
        "held_back",
        last_outcome="outcome",
        kwh_so_far=pl.when(pl.col("probability") >= 0).then(pl.col("kwh_hidden").round(2)),
        **({} if price is None else money),
    )


def as_csv(table: pl.DataFrame, decimals: int | None = None) -> bytes:
    safe = table.with_columns(pl.col(pl.String).str.replace(FORMULA, "'$0"))
    return safe.write_csv(float_scientific=False, float_precision=decimals).encode()
