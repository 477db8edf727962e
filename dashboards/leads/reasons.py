"""In words: why a meter is on the list, or why it is held back."""

import numpy as np
import polars as pl

from detectors.peers.score import PREVALENCE, Comparison, basis
from detectors.peers.signs import FEWEST_DAYS
from streams.engine.wording import BASE_HOLDS

_NOTABLE_FALL, _NOTABLE_SIGNS = 0.02, 2 * PREVALENCE
_SILENT_DAYS, _NEAR_ONSET_DAYS = 14, 7


def _date(column: str) -> pl.Expr:
    return pl.col(column).cast(pl.Int32).cast(pl.Date)


def _spelled(column: str) -> pl.Expr:
    return _date(column).dt.strftime("%-d %b %Y")


def _on(column: str) -> pl.Expr:
    return pl.format(" on {}", _spelled(column)).fill_null("")


def held_back(rest_days: int) -> pl.Expr:
    """Null for a meter that may be visited. Today is the newest day of the fleet's readings."""
    news = pl.max_horizontal("episode_day", "tampered_day") > pl.col("found_day")
    rested = pl.col("last_day").max() - pl.col("found_day") >= rest_days
    resting = pl.col("finding").is_not_null() & ~(news | rested).fill_null(False)
    words = {"theft": "theft was found", "clean": "cleared", "meter_fault": "a fault was found"}
    return (
        pl.when(pl.col("outcome") == "pending")
        .then(pl.lit("a visit is pending"))
        .when(resting)
        .then(pl.col("finding").replace(words) + _on("found_day"))
        .when(pl.col("off_day").is_not_null())
        .then("disconnected" + _on("off_day"))
    )


def with_reasons(meters: pl.DataFrame, comparison: Comparison, today: int) -> pl.DataFrame:
    """Some rows of a ranking, with `reasons`, and with `since` where the lead has a start."""
    unlike = np.flatnonzero(meters["peer_probability"].to_numpy() > _NOTABLE_SIGNS)
    signs = pl.repeat(None, len(meters), dtype=pl.String, eager=True)
    if len(unlike):
        words = basis(comparison, meters["row"].to_numpy()[unlike].astype(np.int64))
        signs = signs.scatter(unlike, words).replace("", None)
    meters = meters.with_columns(signs=signs, since=since())
    grounds = pl.concat_str(_grounds(), separator=" ", ignore_nulls=True).replace("", None)
    sentences = [
        pl.format("Held back: {}.", "held_back"),
        grounds.fill_null(_no_grounds()),
        *_circumstances(today),
    ]
    return meters.with_columns(reasons=pl.concat_str(sentences, separator=" ", ignore_nulls=True))


def since() -> pl.Expr:
    fall = pl.when(pl.col("own_probability") > _NOTABLE_FALL).then(_date("onset_day"))
    bypass = pl.when(pl.col("peer_probability") > _NOTABLE_SIGNS).then(_date("first_day"))
    return pl.coalesce(_date("episode_day"), fall, bypass)


def _grounds() -> list[pl.Expr]:
    is_open, base = pl.col("episode_day").is_not_null(), pl.col("base_load")
    base_load = (
        pl.when(base < 0)
        .then(pl.lit(""))
        .when(base > BASE_HOLDS)
        .then(pl.lit(", while the base load holds"))
        .otherwise(pl.lit(", base load included"))
    )
    rate, so_far = pl.col("own_kwh").round(1), pl.col("episode_kwh").round().cast(pl.Int64)
    episode = "Suspected theft since {}: about {} kWh a day is missing{}; {} kWh so far."
    fall = "About {} kWh a day below its own past since {}, too little evidence for an alert."
    percent = (100 * pl.col("labelled_probability")).round(1)
    return [
        pl.when(is_open).then(pl.format(episode, _spelled("episode_day"), rate, base_load, so_far)),
        pl.when(~is_open & (pl.col("own_probability") > _NOTABLE_FALL)).then(
            pl.format(fall, rate, _spelled("onset_day"))
        ),
        pl.when("tampered").then(pl.format("Tamper event{}.", _on("tampered_day"))),
        pl.format("The model trained on your labels gives {}%.", percent),
        pl.when("like_thieves").then(pl.lit("Resembles meters where theft was found.")),
        pl.format("Against {} peers: {}.", "peers", "signs"),
    ]


def _no_grounds() -> pl.Expr:
    return (
        pl.when(pl.col("probability").is_null())
        .then(pl.format(f"Not graded: {{}} whole days of the {FEWEST_DAYS} needed.", "days"))
        .when(pl.col("scored_day").is_null() & (pl.col("peers") == 0))
        .then(pl.lit("Too short a past and no peers to compare with, so it has the base rate."))
        .otherwise(pl.lit("No clear sign of theft."))
    )


def _circumstances(today: int) -> list[pl.Expr]:
    exchanged = pl.col("exchanged_day") - pl.coalesce("episode_day", "onset_day")
    suspect = pl.col("episode_day").is_not_null() | (pl.col("own_probability") > _NOTABLE_FALL)
    visited = pl.col("held_back").is_null() & pl.col("finding").is_not_null()
    return [
        pl.when(pl.col("learned") < pl.col("prior") / 2).then(
            pl.lit("Resembles meters that were cleared.")
        ),
        pl.when(pl.col("outcome") == "no_access").then(pl.format("No access{}.", _on("visit_day"))),
        pl.when(visited).then(pl.format("Inspected{}: {}.", _on("found_day"), "finding")),
        pl.when(suspect & (exchanged.abs() <= _NEAR_ONSET_DAYS)).then(
            pl.format("The fall came with the exchange{}: check the fitting.", _on("exchanged_day"))
        ),
        pl.when(pl.col("moved_day") >= pl.col("first_day") - 1).then(
            pl.format("New occupant{}.", _on("moved_day"))
        ),
        pl.format("Also open: {}.", "faults"),
        pl.when(pl.col("last_day") < today - _SILENT_DAYS).then(
            pl.format("No readings since {}.", _spelled("last_day"))
        ),
    ]
