"""What the lead list needs to know of each meter, taken from the engine's state.

Files and Redis both give fleets, one at a time, so a list never holds more than one in memory.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from detectors.calendar import Calendar
from detectors.customers.model import CustomerModel
from detectors.days import YEAR
from detectors.episodes import INTERVAL_KINDS, THEFT
from detectors.hypergraph.meters import describe_meters
from detectors.hypergraph.neighbours import Points
from detectors.peers.signs import FEWEST_DAYS, Profiles, profiles
from meterwatch.messages import KINDS
from streams.engine import Fleet
from streams.engine.state import STILL_OFF
from streams.engine.wording import identifier

# An inspection this long before a meter's newest day saw another meter than today's.
_STALE_DAYS = 7


@dataclass(frozen=True)
class Facts:
    """In order of meter id. Days are the calendar's day numbers, and null where there is none.

    `figures` is there only if there are outcomes to learn from. `figures_then` has a row for
    each meter whose `seen_earlier` is true: the meter as it was on the day of its inspection.
    """

    meters: pl.DataFrame
    profiles: Profiles
    figures: Points
    figures_then: Points


def gather(
    fleets: Iterable[Fleet],
    calendar: Calendar,
    inspections: pl.DataFrame,
    model: CustomerModel | None,
) -> Facts:
    parts = [_facts(fleet, calendar, inspections, model) for fleet in fleets]
    meters = pl.concat(part.meters for part in parts)
    order = meters["meter_id"].arg_sort().to_numpy()
    order_then = meters.filter("seen_earlier")["meter_id"].arg_sort().to_numpy()
    columns = zip(*(part.profiles for part in parts), strict=True)
    return Facts(
        meters[order],
        Profiles(*(np.concatenate(column)[order] for column in columns)),
        np.concatenate([part.figures for part in parts])[order],
        np.concatenate([part.figures_then for part in parts])[order_then],
    )


def history_of(records: NDArray[Any], rows: NDArray[np.int64]) -> tuple[NDArray[np.int64], ...]:
    """The first and last days that count: a move or a new solar roof starts them again."""
    newest = records["newest_day"][rows].astype(np.int64)
    first = np.maximum(records["first_day"][rows], newest - YEAR + 1)
    return first, records["scored_day"][rows].astype(np.int64)


def _facts(
    fleet: Fleet, calendar: Calendar, inspections: pl.DataFrame, model: CustomerModel | None
) -> Facts:
    records, rows = fleet.meters.records, fleet.meters.used()
    summaries, (first, last) = records["summaries"], history_of(records, rows)
    found = profiles(summaries, rows, first, last)
    labelled = np.full(len(rows), np.nan, np.float32)
    if model:
        every = history_of(records, np.arange(len(records)))
        labelled = model.probabilities(summaries, *every)[rows]
    meters = (
        _columns(fleet, rows, calendar)
        .with_columns(
            first_day=first,
            last_day=pl.Series(last).replace(0, None),
            days=found.days,
            labelled_probability=pl.Series(labelled, nan_to_null=True),
        )
        .join(inspections, "meter_id", "left", maintain_order="left")
    )

    then = np.minimum(meters["found_day"].fill_null(STILL_OFF).to_numpy(), last)
    known = meters["theft_found"].is_not_null().to_numpy()
    known = known & (
        profiles(summaries, rows, first, np.where(known, then, -1)).days >= FEWEST_DAYS
    )
    earlier = known & (then < last - _STALE_DAYS)
    meters = meters.with_columns(teaches=known, seen_earlier=earlier)
    if not inspections["theft_found"].count():
        return Facts(meters, found, np.zeros((len(rows), 0), np.float32), np.zeros((0, 0), "f4"))
    figures_then = describe_meters(summaries, rows[earlier], first[earlier], then[earlier])
    return Facts(meters, found, describe_meters(summaries, rows, first, last), figures_then)


def _columns(fleet: Fleet, rows: NDArray[np.int64], calendar: Calendar) -> pl.DataFrame:
    records, ids = fleet.meters.records, fleet.ids(rows)
    suspicion, episodes = records["suspicion"][rows], records["episodes"][rows]
    theft, announced = episodes[:, THEFT], episodes["announced_at"] > 0

    def days(values: NDArray[np.integer], given: NDArray[Any]) -> pl.Series:
        return pl.Series(np.where(given, values, 0), dtype=pl.Int64).replace(0, None)

    def event(field: str) -> pl.Series:
        return days(calendar.days_of(records[field][rows]), records[field][rows])

    episode_ids: list[str | None] = [None] * len(rows)
    for at in np.flatnonzero(announced[:, THEFT]).tolist():
        times = int(theft["since"][at]), int(theft["announced_at"][at])
        episode_ids[at] = identifier(ids[at], KINDS[THEFT], *times)
    faults: list[str | None] = [None] * len(rows)
    announced[:, THEFT] = False
    for at in np.flatnonzero(announced.any(1)).tolist():
        faults[at] = ", ".join(KINDS[kind] for kind in range(INTERVAL_KINDS) if announced[at, kind])
    return pl.DataFrame(
        {
            "meter_id": pl.Series(ids, dtype=pl.String),
            "episode": pl.Series(episode_ids, dtype=pl.String),
            "episode_day": days(theft["first_day"], theft["since"]),
            "episode_kwh": theft["wh"] / 1000,
            "base_load": theft["detail"],
            "faults": pl.Series(faults, dtype=pl.String),
            "scored_day": days(suspicion["day"], suspicion["day"]),
            "onset_day": days(suspicion["onset_day"], suspicion["day"]),
            "own_probability": suspicion["probability"],
            "own_kwh": suspicion["hidden_wh"] / 1000,
            "moved_day": event("moved_at"),
            "exchanged_day": event("exchanged_at"),
            "tampered_day": event("tampered_at"),
            "off_day": days(records["off_from"][rows], records["off_until"][rows] == STILL_OFF),
        }
    )
