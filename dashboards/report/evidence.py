"""What the page shows of one meter, as plain data."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from dashboards.leads import Ranking
from dashboards.report.history import History, expected_kwh, heat_map
from detectors.peers.signs import BASE, PEAKS, USE, in_units

SIMILAR = 4
_EVENTS = {
    "moved_day": "move",
    "exchanged_day": "exchange",
    "tampered_day": "tamper",
    "off_day": "disconnected",
}
_AGAINST_PEERS = {USE: ("Daily use", "kWh"), BASE: ("Base load", "W"), PEAKS: ("Peaks", "W")}


def evidence(lead: Mapping[str, Any], history: History, ranking: Ranking) -> dict[str, object]:
    """`lead` is the meter's row of the ranking, with its reasons."""
    events = [(lead[column], name) for column, name in _EVENTS.items()]
    events.append((lead["visit_day"], f"visit: {lead['outcome']}"))
    return {
        "reasons": lead["reasons"],
        "episode": lead["episode"],
        "first": history.first,
        "kwh": _rounded(history.kwh),
        "expected": _rounded(expected_kwh(history)),
        "heat": heat_map(history.levels),
        "episodes": [asdict(episode) for episode in history.episodes],
        "events": [{"day": day, "name": name} for day, name in events if day],
        "peerCount": lead["peers"],
        "peers": _against_peers(ranking, lead["row"]),
    }


def _rounded(values: NDArray[np.floating]) -> list[float]:
    """NaN becomes null in JSON."""
    return list(values.astype(np.float64).round(2).tolist())


def _against_peers(ranking: Ranking, row: int) -> list[dict[str, object]]:
    both = np.stack([ranking.comparison.own[row], ranking.comparison.usual[row]])
    return [
        {"name": name, "unit": unit, "values": _rounded(in_units(both[:, sign], sign))}
        for sign, (name, unit) in _AGAINST_PEERS.items()
        if np.isfinite(both[:, sign]).all()
    ]


def similar_inspected(ranking: Ranking, rows: list[int]) -> list[list[dict[str, Any]]]:
    """For each of these rows, the inspected meters that are most like it, the closest first."""
    inspected = ranking.meters.filter("teaches").sort("row")
    shown = inspected.select("meter_id", "finding", day=pl.col("found_day"))
    others, found = inspected["row"].to_numpy(), []
    for row in rows:
        distances = np.linalg.norm(ranking.inspected_points - ranking.points[row], axis=1)
        usable = np.flatnonzero(np.isfinite(distances) & (others != row))
        found.append(shown[usable[np.argsort(distances[usable])[:SIMILAR]]].to_dicts())
    return found
