"""Whether a visit list falls more heavily on some groups of homes. Groups never enter a score."""

from pathlib import Path

import polars as pl

from meterwatch.errors import InputError
from producers.files import ReadOptions, read_table


def read_groups(path: Path, column: str | None, options: ReadOptions) -> pl.DataFrame:
    """`meter_id` and `group`, from the named column, or `group`, `class` or the only other."""
    rows = read_table(path, ("meter_id", column) if column else ("meter_id",), options)
    others = [name for name in rows.columns if name not in ("meter_id", "line")]
    named = [column] if column else [name for name in others if name in ("group", "class")]
    if len(choices := named or others) != 1:
        raise InputError(
            f"{path}: say which column holds the groups with --audit-by; beside meter_id it has"
            f" {', '.join(others) or 'none'}"
        )
    groups = rows.select("meter_id", group=choices[0]).drop_nulls().unique(maintain_order=True)
    for meter_id in groups.filter(pl.col("meter_id").is_duplicated())["meter_id"].head(1):
        raise InputError(f"{path}: the meter {meter_id!r} is in more than one group")
    return groups


def audit(meters: pl.DataFrame, visits: pl.DataFrame, groups: pl.DataFrame) -> pl.DataFrame:
    """For each group: its share of the visits over its share of the meters, and what visits found.

    Random visits are left out, since the ranking did not choose them.
    """
    ranked = visits.filter(chosen="ranked").select("meter_id", visit=True)
    joined = meters.join(groups, "meter_id", "left").join(ranked, "meter_id", "left")
    if not joined["group"].count():
        raise InputError("none of the meters in the file of groups has readings")
    share = pl.col("visits") / pl.sum("visits") / (pl.col("meters") / pl.sum("meters"))
    return (
        joined.group_by("group")
        .agg(
            meters=pl.len(),
            visits=pl.sum("visit"),
            mean_probability=pl.mean("probability").round(4),
            inspected=pl.col("theft_found").count(),
            thefts_found=pl.sum("theft_found"),
        )
        .with_columns(visit_ratio=share.fill_nan(None).round(2))
        .sort("group", nulls_last=True)
    )
