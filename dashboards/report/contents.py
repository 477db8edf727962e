"""What goes into a page: the table of meters, and as much evidence as keeps it under 10 MB."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

from dashboards.leads import Ranking
from dashboards.leads.ranking import DAYS_AHEAD
from dashboards.leads.reasons import since, with_reasons
from dashboards.leads.visits import today
from dashboards.report.appliances import Appliances
from dashboards.report.evidence import evidence, similar_inspected
from dashboards.report.history import History, extended, stored_history
from dashboards.report.page import render
from dashboards.report.spool import Spool
from detectors.calendar import calendar_of
from meterwatch.messages import Alert
from meterwatch.settings.detection import DetectionSettings
from streams.engine import Fleet

MOST_ROWS, _MOST_ID_BYTES = 100_000, 4_000_000
MOST_EVIDENCE, _MOST_HALF_HOURS = 300, 4_000_000
_LEADING = 100


@dataclass(frozen=True)
class Source:
    """Where a ranking came from. Only files have `alerts` and a `spool`."""

    title: str
    settings: DetectionSettings
    fleets: Callable[[], Iterable[Fleet]]
    alerts: Sequence[Alert] = ()
    spool: Spool | None = None
    appliances: Callable[[Sequence[str]], Mapping[str, Appliances]] | None = None


def report_page(
    source: Source, ranking: Ranking, visits: pl.DataFrame | None = None, price: float | None = None
) -> bytes:
    meters = _with_alerts(ranking.meters, source.alerts)
    chosen = meters.clear().with_columns(chosen=pl.lit("")) if visits is None else visits
    meters = meters.join(chosen["meter_id", "chosen"], "meter_id", "left", maintain_order="left")
    place, noted = pl.int_range(pl.len()), pl.col("alerts") > 0
    priority = (
        pl.col("chosen").is_null(),
        place.clip(upper_bound=_LEADING),
        pl.col("episode_day").is_null(),
        ~noted & pl.col("held_back").is_null(),
    )
    wanted = meters.with_columns(place=place).sort(*priority, "place").head(MOST_ROWS)
    wanted = wanted.filter(pl.col("meter_id").str.len_bytes().cum_sum() <= _MOST_ID_BYTES)
    shown = _evidence(source, ranking, wanted.head(MOST_EVIDENCE))
    return _page(source, ranking, wanted.sort("place"), shown, price, _totals(meters))


def meter_page(source: Source, ranking: Ranking, meter_id: str) -> bytes:
    """Of other meters it holds only the peers' medians, and the similar inspected ones."""
    meter = _with_alerts(ranking.meters.filter(meter_id=meter_id), source.alerts)
    shown = _evidence(source, ranking, meter)
    return _page(source, ranking, meter.with_columns(chosen=None), shown, None, None)


def _with_alerts(meters: pl.DataFrame, alerts: Sequence[Alert]) -> pl.DataFrame:
    opened = pl.Series("meter_id", [a.meter_id for a in alerts if a.status == "opened"], pl.String)
    faults = pl.col("faults").str.split(",").list.len().fill_null(0)
    still_open = pl.col("episode").is_not_null() + faults
    counted = meters.join(opened.value_counts(), "meter_id", "left", maintain_order="left")
    return counted.with_columns(alerts=pl.coalesce("count", still_open))


def _totals(meters: pl.DataFrame) -> dict[str, Any]:
    is_open = pl.col("episode_day").is_not_null()
    return meters.select(
        meters=pl.len(),
        thefts=is_open.sum(),
        hidden=pl.col("episode_kwh").filter(is_open).sum(),
        alerts=pl.sum("alerts"),
        visits=pl.col("chosen").count(),
        held=pl.col("held_back").count(),
    ).row(0, named=True)


def _evidence(source: Source, ranking: Ranking, meters: pl.DataFrame) -> dict[str, dict[str, Any]]:
    leads = with_reasons(meters, ranking.comparison, today(ranking)).to_dicts()
    similar = similar_inspected(ranking, meters["row"].to_list())
    meter_ids = meters["meter_id"].to_list()
    histories = _histories(source, meter_ids)
    appliances = source.appliances(meter_ids) if source.appliances else {}
    shown, half_hours = {}, 0
    for meter_id, lead, others in zip(meter_ids, leads, similar, strict=True):
        # A live meter may have been forgotten since it was ranked.
        if history := histories.get(meter_id):
            half_hours += history.levels.size + 6 * len(history.kwh)
            if half_hours > _MOST_HALF_HOURS:
                break
            beside = {"similar": others, "appliances": appliances.get(meter_id)}
            shown[meter_id] = evidence(lead, history, ranking) | beside
    return shown


def _histories(source: Source, meter_ids: list[str]) -> dict[str, History]:
    calendar, alerts = calendar_of(source.settings.timezone), defaultdict(list)
    for alert in source.alerts:
        alerts[alert.meter_id].append(alert)
    histories = {
        meter_id: stored_history(fleet, row, calendar, alerts[meter_id])
        for fleet in source.fleets()
        for meter_id, row in zip(meter_ids, fleet.find(meter_ids).tolist(), strict=True)
        if row >= 0
    }
    homes = source.spool.homes(meter_ids, source.settings) if source.spool else {}
    return histories | {
        meter_id: extended(histories[meter_id], home)
        for meter_id, home in homes.items()
        if len(histories[meter_id].kwh)
    }


def _page(
    source: Source,
    ranking: Ranking,
    meters: pl.DataFrame,
    shown: Mapping[str, object],
    price: float | None,
    totals: Mapping[str, object] | None,
) -> bytes:
    columns = meters.select(
        "rank",
        "basis",
        "alerts",
        "chosen",
        id="meter_id",
        probability=pl.col("probability").round_sig_figs(3),
        stake=pl.col("kwh_at_stake").round().cast(pl.Int64),
        since=since().cast(pl.Int32),
        held="held_back",
        noAccess=(pl.col("outcome") == "no_access").fill_null(False),
    )
    return render(
        {
            "title": source.title,
            "timezone": source.settings.timezone,
            "today": today(ranking),
            "daysAhead": DAYS_AHEAD,
            "price": price,
            "totals": totals,
            "graded": ranking.meters["rank"].count(),
            "columns": columns.to_dict(as_series=False),
            "evidence": list(shown.items()),
        }
    )
