"""Each meter's probability of theft and its energy at stake, and the order that they give."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from dashboards.leads.facts import Facts, gather
from dashboards.leads.inspections import by_meter, no_visits
from dashboards.leads.reasons import held_back
from detectors.calendar import calendar_of
from detectors.customers.model import CustomerModel
from detectors.hypergraph.neighbours import Points
from detectors.peers.score import Comparison, compare
from detectors.peers.signs import FEWEST_DAYS, USE, in_units
from meterwatch.errors import InputError
from meterwatch.limits import REST_DAYS
from meterwatch.settings.detection import DetectionSettings
from streams.engine import Fleet

# At stake is what has been hidden so far, and what would be in this many days more.
DAYS_AHEAD = 90
# Assumed, since no public data has tamper events.
TAMPER_ODDS, TAMPER_DAYS = 10.0, 90


@dataclass(frozen=True)
class Ranking:
    """`meters` is in order of worth, with those held back last. Its `row` indexes the arrays."""

    meters: pl.DataFrame
    comparison: Comparison
    points: Points  # near means alike
    inspected_points: Points  # of the meters whose `teaches` is true, in order of `row`
    unknown_inspections: int


def rank(
    fleets: Iterable[Fleet],
    settings: DetectionSettings,
    inspections: pl.DataFrame | None = None,
    rest_days: int = REST_DAYS,
) -> Ranking:
    """`inspections` is as `read_inspections` gives it."""
    inspections = by_meter(no_visits()) if inspections is None else inspections
    model = CustomerModel.find(settings.models)
    facts = gather(fleets, calendar_of(settings.timezone), inspections, model)
    unknown = len(inspections) - facts.meters["outcome"].count()
    if unknown == len(inspections) > 0 and len(facts.meters):
        raise InputError(
            "none of the inspected meters has readings; ids must be spelled as in the readings,"
            f" such as {facts.meters['meter_id'][0]!r}, with any leading zeros"
        )
    comparison = compare(facts.profiles)
    meters = _graded(facts.meters.with_row_index("row"), comparison)
    probability, points, inspected_points = _learned(meters, facts)
    meters = meters.with_columns(learned=pl.Series(probability, nan_to_null=True))
    meters = meters.with_columns(
        probability=_with_tamper(pl.col("learned")),
        like_thieves=pl.col("learned") > 2 * pl.max_horizontal("prior", pl.median("learned")),
        held_back=held_back(rest_days),
    )
    meters = meters.with_columns(
        basis=_basis(), worth=pl.col("probability") * pl.col("kwh_at_stake")
    )
    order = pl.col("held_back").is_not_null(), -pl.col("worth"), -pl.col("probability"), "row"
    meters = meters.sort(order, nulls_last=True)
    free = pl.col("held_back").is_null() & pl.col("probability").is_not_null()
    place = pl.when(free).then(pl.int_range(1, pl.len() + 1))
    return Ranking(meters.with_columns(rank=place), comparison, points, inspected_points, unknown)


def _graded(meters: pl.DataFrame, comparison: Comparison) -> pl.DataFrame:
    """A theft either began in the meter's history or before it, so the two chances add up."""
    own, peer = pl.col("own_probability").cast(pl.Float64), pl.col("peer_probability")
    is_open, either = pl.col("episode_day").is_not_null(), own + (1 - own) * peer
    own_share = pl.when(is_open).then(1.0).otherwise(own / either)
    own_days = (pl.col("scored_day") - pl.col("onset_day") + 1).fill_null(0)
    own_so_far = pl.when(is_open).then("episode_kwh").otherwise(pl.col("own_kwh") * own_days)
    tampered = pl.col("tampered_day") >= pl.max_horizontal(
        pl.col("last_day") - TAMPER_DAYS,
        "moved_day",
        # The visit has answered it.
        pl.col("found_day") + 1,
        pl.lit(0),
    )
    graded = (pl.col("days") >= FEWEST_DAYS) | is_open | tampered
    return (
        meters.with_columns(
            peer_probability=comparison.probabilities(),
            peer_kwh=np.nan_to_num(comparison.hidden_kwh()),
            peers=comparison.peers,
            kwh_per_day=pl.Series(in_units(comparison.own[:, USE], USE), nan_to_null=True),
        )
        .with_columns(
            tampered=tampered.fill_null(False),
            prior=pl.when(graded).then(pl.coalesce("labelled_probability", either)),
            kwh_hidden=own_share * own_so_far
            + (1 - own_share) * pl.col("peer_kwh") * pl.col("days"),
            hidden_a_day=own_share * pl.col("own_kwh") + (1 - own_share) * pl.col("peer_kwh"),
        )
        .with_columns(
            kwh_at_stake=pl.when(graded).then(
                pl.col("kwh_hidden") + DAYS_AHEAD * pl.col("hidden_a_day")
            )
        )
    )


def _learned(meters: pl.DataFrame, facts: Facts) -> tuple[np.ndarray, Points, Points]:
    """The probabilities after inspections, every meter's point, and those of the inspected."""
    probability = meters["prior"].to_numpy().copy()
    taught = meters.filter("teaches")
    if taught.is_empty():
        return probability, np.zeros((len(meters), 0), np.float32), np.zeros((0, 0), np.float32)
    from detectors.hypergraph.feedback import learn  # SciPy's sparse arrays are slow to import

    # An earlier view of a meter is a vertex of its own, after those of today's meters.
    known = np.flatnonzero(meters["days"].to_numpy() >= FEWEST_DAYS)
    rows, earlier = taught["row"].to_numpy(), taught["seen_earlier"].to_numpy()
    vertices = np.where(earlier, len(known) + earlier.cumsum() - 1, np.searchsorted(known, rows))
    feedback = learn(
        np.concatenate([facts.figures[known], facts.figures_then]),
        probability[np.concatenate([known, rows[earlier]])],
        vertices,
        taught["theft_found"].to_numpy(),
        earlier,
    )
    points = np.full((len(meters), feedback.points.shape[1]), np.nan, np.float32)
    probability[known], points[known] = (
        values[: len(known)] for values in (feedback.probability, feedback.points)
    )
    return probability, points, feedback.points[vertices]


def _with_tamper(chance: pl.Expr) -> pl.Expr:
    raised = TAMPER_ODDS * chance / (1 + (TAMPER_ODDS - 1) * chance)
    return pl.when("tampered").then(raised).otherwise(chance)


def _basis() -> pl.Expr:
    """The strongest ground for the probability."""
    own = pl.col("own_probability")
    return (
        pl.when(pl.col("probability").is_null())
        .then(pl.lit("too_few_days"))
        .when(pl.col("episode_day").is_not_null())
        .then(pl.lit("episode"))
        .when("tampered")
        .then(pl.lit("tamper"))
        .when("like_thieves")
        .then(pl.lit("inspections"))
        .when(pl.col("labelled_probability").is_not_null())
        .then(pl.lit("labelled_model"))
        .when((own > pl.col("peer_probability")) | (pl.col("peers") == 0) & (own > 0))
        .then(pl.lit("own_past"))
        .when(pl.col("peers") > 0)
        .then(pl.lit("peers"))
        .otherwise(pl.lit("base_rate"))
    )
