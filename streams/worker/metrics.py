"""A worker's Prometheus metrics. They are updated once a batch, never once a reading."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.metrics import disable_created_metrics

from meterwatch.messages import KINDS, MALFORMED, Alert
from meterwatch.power_messages import APPLIANCES
from meterwatch.readings import Outcome
from streams.step import Tally
from streams.stream import Processed, Stream

if TYPE_CHECKING:
    from streams.worker.owner import Owner

OUTCOMES = ("accepted", "missing", "duplicate", "revised", "late", "rejected")
REASONS = (
    *MALFORMED,
    *(outcome.name.lower() for outcome in Outcome if outcome >= Outcome.LATE),
)
TOP_SUSPECTS = 10
_SHORT = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10)
_LONG = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 3600, 86_400)
_SCORES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99, np.inf)


class Metrics:
    def __init__(self, streams: Sequence[Stream[Any, Any]]) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self.registry = registry = CollectorRegistry()
        self.owners: Callable[[], Iterable[Owner]] = tuple
        names = [stream.name for stream in streams]

        def metric(kind: Any, name: str, text: str, labels: Any, **options: Any) -> Any:
            """Every series starts at zero, so that Prometheus sees its first increase."""
            made = kind(f"meterwatch_{name}", text, list(labels), registry=registry, **options)
            for values in product(*labels.values()) if labels else ():
                made.labels(*values)
            return made

        by_stream = {"stream": names}
        self._readings = metric(
            Counter, "readings", "Checkpointed readings.", by_stream | {"outcome": OUTCOMES}
        )
        self._events = metric(Counter, "meter_events", "Checkpointed meter events.", by_stream)
        self._rejected = metric(
            Counter, "rejected_messages", "Messages refused.", by_stream | {"reason": REASONS}
        )
        self._forwarded = metric(
            Counter, "forwarded_messages", "Messages sent on to their home partition.", by_stream
        )
        self.lost = metric(
            Counter, "lost_offsets", "Offsets that Kafka removed before they were read.", by_stream
        )
        self._alerts = metric(Counter, "alerts", "Published alerts of any status.", {"kind": KINDS})
        self._opened = metric(Counter, "episodes_opened", "Episodes opened.", {"kind": KINDS})
        self._appliances = metric(
            Counter, "appliance_kwh", "Estimated appliance energy.", {"appliance": APPLIANCES}
        )
        self.rebalances = metric(Counter, "rebalances", "Assignments received.", {})
        self._written = metric(Counter, "checkpoint_bytes", "State written to Redis.", by_stream)
        self._latency = metric(
            Histogram,
            "latency_seconds",
            "From the Kafka timestamp of a batch's first message until it is processed.",
            by_stream,
            buckets=_LONG,
        )
        self._inference = metric(
            Histogram, "inference_seconds", "Model time for a batch.", by_stream, buckets=_SHORT
        )
        self._checkpoint = metric(
            Histogram,
            "checkpoint_seconds",
            "Time to write a checkpoint.",
            by_stream,
            buckets=_SHORT,
        )
        models = Gauge(
            "meterwatch_model_info", "Loaded models.", ["detector", "version"], registry=registry
        )
        for stream in streams:
            for detector, version in stream.model_versions.items():
                models.labels(detector, version).set(1)
        self._score_counts, self._score_sum = np.zeros(len(_SCORES), np.int64), 0.0
        ProcessCollector(registry=registry)
        registry.register(self)

    def processed(self, stream: str, processed: Processed, waited_seconds: float) -> None:
        self._latency.labels(stream).observe(max(waited_seconds, 0))
        if processed.inference_seconds:
            self._inference.labels(stream).observe(processed.inference_seconds)
        if (scores := processed.theft_scores) is not None and len(scores):
            scores = scores[np.isfinite(scores)]
            self._score_counts += np.bincount(np.searchsorted(_SCORES, scores), None, len(_SCORES))
            self._score_sum += float(scores.sum())

    def published(self, alerts: Iterable[Alert]) -> None:
        for alert in alerts:
            self._alerts.labels(alert.kind).inc()
            if alert.status == "opened":
                self._opened.labels(alert.kind).inc()

    def checkpointed(self, stream: str, tally: Tally, size: int, seconds: float) -> None:
        for outcome, count in tally.readings.items():
            if outcome == "event":
                self._events.labels(stream).inc(count)
            else:
                self._readings.labels(stream, outcome).inc(count)
        for reason, count in tally.reasons.items():
            self._rejected.labels(stream, reason).inc(count)
        for appliance, kwh in tally.appliance_kwh.items():
            self._appliances.labels(appliance).inc(kwh)
        self._forwarded.labels(stream).inc(tally.forwarded)
        if size:
            self._written.labels(stream).inc(size)
            self._checkpoint.labels(stream).observe(seconds)

    def collect(self) -> Iterator[Metric]:
        bounds = [str(bound).replace("inf", "+Inf") for bound in _SCORES]
        buckets = list(zip(bounds, self._score_counts.cumsum().tolist(), strict=True))
        yield HistogramMetricFamily(
            "meterwatch_theft_score", "Theft scores.", buckets, self._score_sum
        )
        yield from _gauges(list(self.owners()))


def _gauges(owners: "list[Owner]") -> Iterable[Metric]:
    """A partition's gauges carry its number and leave with it, so that none counts twice."""
    families: dict[str, GaugeMetricFamily] = {}
    place = ["stream", "partition"]
    for name, text, labels in (
        ("assigned_partitions", "Partitions assigned to this worker.", []),
        ("lag_messages", "Offsets not yet processed.", place),
        ("progress_timestamp_seconds", "When it last advanced or was seen caught up.", place),
        ("meters", "Meters held.", place),
        ("silent_meters", "Meters two days or more behind the rest.", place),
        ("open_episodes", "Episodes that are open.", [*place, "kind"]),
        ("at_stake_kwh", "Energy missing so far in open episodes.", [*place, "kind"]),
        ("suspect_kwh", "Energy at stake for this worker's ten largest suspects.", ["meter_id"]),
    ):
        families[name] = GaugeMetricFamily(f"meterwatch_{name}", text, labels=labels)
    families["assigned_partitions"].add_metric([], len(owners))
    suspects: dict[str, float] = {}
    for owner in owners:
        where = [owner.stream.name, str(owner.number)]
        progressed = time.time() - (time.monotonic() - owner.progressed_at)
        families["progress_timestamp_seconds"].add_metric(where, progressed)
        if (lag := owner.lag) is not None:
            families["lag_messages"].add_metric(where, lag)
        if census := owner.census:
            families["meters"].add_metric(where, owner.meters)
            families["silent_meters"].add_metric(where, census.silent_meters)
            for kind, count in census.open_episodes.items():
                families["open_episodes"].add_metric([*where, kind], count)
            for kind, kwh in census.kwh_at_stake.items():
                families["at_stake_kwh"].add_metric([*where, kind], kwh)
            suspects |= census.suspects
    for meter_id in sorted(suspects, key=suspects.__getitem__, reverse=True)[:TOP_SUSPECTS]:
        families["suspect_kwh"].add_metric([meter_id], suspects[meter_id])
    return families.values()
