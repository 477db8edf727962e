"""What a person at the terminal should know beside the list itself."""

import polars as pl
from rich import box
from rich.table import Table

from dashboards.leads.ranking import Ranking
from detectors.peers.signs import FEWEST_DAYS
from meterwatch.text import printable

_NAMED = 10


def notes(ranking: Ranking, visits: pl.DataFrame, budget: int | None) -> list[str]:
    meters = ranking.meters
    ungraded, held = meters["probability"].null_count(), meters.drop_nulls("held_back")
    lines = [f"Meters graded: {len(meters) - ungraded:,}."]
    if ungraded:
        lines.append(f"Not graded, with fewer than {FEWEST_DAYS} whole days: {ungraded:,}.")
    if learned := meters["teaches"].sum():
        thefts = meters.filter("teaches")["theft_found"].sum()
        lines.append(f"Inspections learned from: {learned:,}, of which thefts: {thefts:,}.")
    if early := meters["finding"].count() - learned:
        lines.append(f"Inspections with too few days of readings before them to teach: {early:,}.")
    if ranking.unknown_inspections:
        lines.append(f"Inspected meters with no readings: {ranking.unknown_inspections:,}.")
    if len(held):
        lines.append(f"Held back: {len(held):,}.")
        named = held.head(_NAMED).select("meter_id", "held_back").rows()
        lines += [f"  {printable(meter_id)}: {reason}" for meter_id, reason in named]
        lines += ["  The others are at the end of the list that --all gives."] * (
            len(held) > _NAMED
        )
    if budget is not None:
        finds, kwh = visits["probability"].sum(), visits["worth"].sum()
        lines.append(
            f"Visits: {len(visits):,}. Expected to find: {finds:,.1f} thefts, {kwh:,.0f} kWh."
        )
    return lines


def audit_table(rows: pl.DataFrame) -> Table:
    table = Table(*(name.replace("_", " ") for name in rows.columns), box=box.SIMPLE_HEAD)
    for row in rows.with_columns(pl.col("group").fill_null("(not listed)")).rows():
        table.add_row(*("" if cell is None else printable(str(cell)) for cell in row))
    return table
