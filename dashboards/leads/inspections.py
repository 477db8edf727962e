"""The file of inspections, `meter_id,outcome[,date]`, as one row for each meter."""

from pathlib import Path

import polars as pl

from meterwatch.errors import InputError
from producers.files import ReadOptions, parse_dates, read_table

OUTCOMES = ("theft", "clean", "meter_fault", "no_access", "pending")
_FINDINGS = OUTCOMES[:3]
_DATE_COLUMNS = ("date", "inspection_date", "visit_date")


def read_inspections(path: Path, options: ReadOptions) -> pl.DataFrame:
    rows = read_table(path, ("meter_id", "outcome"), options)
    spelled = pl.col("outcome").str.to_lowercase().str.replace_all(r"[\s-]+", "_")
    # A visit list that is being filled in has rows with no outcome yet.
    rows = rows.drop_nulls("outcome").with_columns(written="outcome", outcome=spelled)
    for row in rows.filter(~pl.col("outcome").is_in(OUTCOMES)).head(1).to_dicts():
        raise InputError(
            f"{path}, line {row['line']}: the outcome {row['written']!r} is not one of"
            f" {', '.join(OUTCOMES)}"
        )
    for line in rows.filter(pl.col("meter_id").is_null())["line"].head(1):
        raise InputError(f"{path}, line {line}: the outcome has no meter_id")
    dated = [name for name in _DATE_COLUMNS if name in rows.columns and rows[name].count()]
    dates = parse_dates(rows[dated[0]], options, str(path)) if dated else pl.lit(None, pl.Date)
    return by_meter(rows.select("meter_id", "outcome", date=dates))


def by_meter(visits: pl.DataFrame) -> pl.DataFrame:
    """The latest `outcome` and its `visit_day`; the latest finding, `theft_found`, and its day.

    `no_access` and `pending` are no findings. A visit with no date is taken as the latest.
    """
    found, day = pl.col("outcome").is_in(_FINDINGS), pl.col("date").cast(pl.Int64)
    return (
        visits.sort("date", nulls_last=True, maintain_order=True)
        .group_by("meter_id", maintain_order=True)
        .agg(
            outcome=pl.last("outcome"),
            visit_day=day.last(),
            finding=pl.col("outcome").filter(found).last(),
            found_day=day.filter(found).last(),
        )
        .with_columns(theft_found=pl.col("finding") == "theft")
    )


def no_visits() -> pl.DataFrame:
    return pl.DataFrame(schema={"meter_id": pl.String, "outcome": pl.String, "date": pl.Date})
