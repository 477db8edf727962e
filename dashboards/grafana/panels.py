"""What each dashboard shows: the panels, their queries and how to read them."""

from dataclasses import dataclass
from typing import Literal

KWH = "suffix: kWh"


@dataclass(frozen=True)
class Panel:
    form: Literal["number", "lines", "stack", "bars"]
    title: str
    unit: str
    reading: str
    queries: dict[str, str]  # by legend


def series(metric: str, *matchers: str) -> str:
    matchers = ('job="$job"', *matchers)
    return f"meterwatch_{metric}{{{', '.join(matchers)}}}"


def rate(metric: str, by: str = "", *matchers: str, window: str = "$__rate_interval") -> str:
    return f"sum by ({by}) (rate({series(metric, *matchers)}[{window}]))"


def held(metric: str, by: str = "", *matchers: str) -> str:
    """Sums a gauge that each partition has once.

    While a partition moves, two workers may report it or neither: `max` covers the first case,
    and its last known value the second.
    """
    gauge, once = series(metric, *matchers), "max without (instance, pod)"
    return f"sum by ({by}) ({once} ({gauge}) or {once} (last_over_time({gauge}[1m])))"


def quantiles(histogram: str, by: str = "", window: str = "$__rate_interval") -> dict[str, str]:
    buckets = rate(f"{histogram}_bucket", f"le, {by}" if by else "le", window=window)
    name = f"{{{{{by}}}}} " if by else ""
    return {f"{name}p{p}": f"histogram_quantile({p / 100}, {buckets})" for p in (50, 99)}


def _share_of_scores_above(level: str) -> str:
    below = rate("theft_score_bucket", "", f'le="{level}"', window="1h")
    return f"1 - {below} / {rate('theft_score_count', window='1h')}"


_INTERVAL = 'stream="interval"'
_THEFT = 'kind="suspected_theft"'
_APPLIANCES = f"increase({series('appliance_kwh_total')}[$__range])"

FLEET = (
    Panel(
        "number",
        "Meters",
        "short",
        "Meters with interval readings that the workers hold.",
        {"meters": held("meters", "", _INTERVAL)},
    ),
    Panel(
        "number",
        "Suspected thefts",
        "short",
        "Open theft episodes. `meterwatch leads` ranks them for visits.",
        {"open": held("open_episodes", "", _THEFT)},
    ),
    Panel(
        "number",
        "Energy at stake",
        KWH,
        "Expected less metered energy so far, over the open theft episodes. It is an estimate.",
        {"at stake": held("at_stake_kwh", "", _THEFT)},
    ),
    Panel(
        "number",
        "Silent meters",
        "short",
        "Connected meters two days or more behind the rest. They can raise no alert.",
        {"silent": held("silent_meters", "", _INTERVAL)},
    ),
    Panel(
        "stack",
        "Open episodes by kind",
        "short",
        "Faults close within days and thefts last. A step in every kind points at the data.",
        {"{{kind}}": held("open_episodes", "kind")},
    ),
    Panel(
        "bars",
        "Top suspected meters",
        KWH,
        "The ten open theft episodes with most energy at stake. See `meterwatch explain METER`.",
        {"{{meter_id}}": f"topk(10, max by (meter_id) ({series('suspect_kwh')}))"},
    ),
    Panel(
        "bars",
        "Alerts published",
        "short",
        "Messages on the alert topic in the chosen time range: opened, updated and closed.",
        {"{{kind}}": f"round(sum by (kind) (increase({series('alerts_total')}[$__range])))"},
    ),
    Panel(
        "lines",
        "Data quality",
        "percentunit",
        "The share of readings that were not simply accepted. Late and rejected ones are unused.",
        {
            "{{outcome}}": rate("readings_total", "outcome", 'outcome!="accepted"')
            + f" / scalar({rate('readings_total')} > 0)"
        },
    ),
    Panel(
        "bars",
        "Appliance shares",
        "percentunit",
        "Each appliance's part of the energy that disaggregation named in the chosen time range.",
        {"{{appliance}}": f"sum by (appliance) ({_APPLIANCES}) / scalar(sum({_APPLIANCES}) > 0)"},
    ),
    Panel(
        "lines",
        "Theft score drift",
        "percentunit",
        "The share of the last hour's theft scores above each level. If it rises and stays, "
        "the fleet has changed: run `meterwatch calibrate`.",
        {f"above {level}": _share_of_scores_above(level) for level in ("0.1", "0.5", "0.9")},
    ),
)

PIPELINE = (
    Panel(
        "number",
        "Workers",
        "short",
        "Workers that Prometheus can reach.",
        {"workers": f"count({series('assigned_partitions')})"},
    ),
    Panel(
        "number",
        "Partitions owned",
        "short",
        "Input partitions that have a worker. It should be the sum over both input topics.",
        {"owned": f"count(max by (stream, partition) ({series('progress_timestamp_seconds')}))"},
    ),
    Panel(
        "number",
        "Longest without progress",
        "s",
        "Since the slowest partition last advanced or was seen caught up. Seconds are normal.",
        {
            "longest": "time() - min(max by (stream, partition) "
            f"({series('progress_timestamp_seconds')}))"
        },
    ),
    Panel(
        "number",
        "Messages lost to retention",
        "short",
        "Offsets that Kafka deleted before a worker read them, in the chosen time range. Expect 0.",
        {"lost": f"round(sum(increase({series('lost_offsets_total')}[$__range])))"},
    ),
    Panel(
        "stack",
        "Throughput",
        "suffix: readings/s",
        "Readings of every outcome, counted when a checkpoint makes them final.",
        {"{{stream}}": rate("readings_total", "stream")},
    ),
    Panel(
        "lines",
        "Lag",
        "short",
        "Messages waiting in Kafka. A burst should drain; if lag keeps growing, add workers.",
        {"{{stream}}": held("lag_messages", "stream")},
    ),
    Panel(
        "lines",
        "Latency",
        "s",
        "From a batch's oldest Kafka timestamp until it is processed. It follows the lag.",
        quantiles("latency_seconds", "stream"),
    ),
    Panel(
        "lines",
        "Inference time",
        "s",
        "Model time for one batch. It peaks when many meters close their day together.",
        quantiles("inference_seconds", "stream"),
    ),
    Panel(
        "lines",
        "Checkpoint time",
        "s",
        "Time to write one partition's changes. A rise points at Redis or the network to it.",
        quantiles("checkpoint_seconds", "stream"),
    ),
    Panel(
        "lines",
        "Rebalances",
        "short",
        "Assignments in five minutes, per worker. Expect them only when workers start or stop.",
        {"rebalances": f"round(avg(increase({series('rebalances_total')}[5m])))"},
    ),
    Panel(
        "stack",
        "Rejections by reason",
        "suffix: messages/s",
        "Messages sent to the rejected topic. `meterwatch rejected` lists them.",
        {"{{reason}}": rate("rejected_messages_total", "reason")},
    ),
    Panel(
        "lines",
        "Forwarded messages",
        "suffix: messages/s",
        "Messages that came to the wrong partition. Set the producer's partitioner to murmur2.",
        {"{{stream}}": rate("forwarded_messages_total", "stream")},
    ),
    Panel(
        "lines",
        "Memory",
        "bytes",
        "Resident memory of each worker. It grows with meters, and not with time.",
        {"{{instance}}": 'process_resident_memory_bytes{job="$job"}'},
    ),
    Panel(
        "lines",
        "CPU",
        "percentunit",
        "Each worker's use of one core. A worker that stays near 100% is at its limit.",
        {"{{instance}}": 'rate(process_cpu_seconds_total{job="$job"}[$__rate_interval])'},
    ),
)

DASHBOARDS = {"fleet": FLEET, "pipeline": PIPELINE}
