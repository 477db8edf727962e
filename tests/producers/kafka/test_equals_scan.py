import math
from collections import Counter
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import polars as pl

from meterwatch.api.subscribe import subscribe
from meterwatch.readings import frame_schema
from meterwatch.settings import load_settings
from producers.kafka.feed import feed_frames
from producers.kafka.sender import Sender
from producers.simulator import Simulation
from streams.scan import scan
from tests.services.server import wait_for
from tests.services.worker import Worker

LONDON = ZoneInfo("Europe/London")
FLEET = Simulation(meters=12, days=140, event_share=1)  # the clocks change on day 90


def awkward_readings():
    def row(meter_id, day, kwh, minutes=30, *, late=0, export=None, estimated=False, event=None):
        start = day if isinstance(day, datetime) else FLEET.start_of(day) + timedelta(minutes=late)
        return (meter_id, start.astimezone(UTC), minutes, kwh, export, estimated, event)

    first, second = FLEET.meter_id(0), FLEET.meter_id(1)
    days = [datetime(2024, 1, 1, tzinfo=LONDON) + timedelta(day) for day in range(140)]
    rows = [
        *(row("daily", at, 0 if 85 < n < 99 else 9 + n % 5, 1440) for n, at in enumerate(days)),
        # Midnights in UTC, which stop being local midnights when the clocks change.
        *(row("daily in UTC", day, 8 + day % 3, 1440) for day in range(140)),
        *(row(first, 50, kwh) for kwh in (0.4, 0.4, None, math.nan, math.inf, -math.inf, -1)),
        row(first, 51, 0.3, estimated=True),
        row(first, 52, 0.3, export=math.inf),
        *(row(first, 53, 0.2, late=late) for late in (7, 37)),
        *(row(first, 54, 0.2, 7, late=late) for late in (1, 8)),
        *(row(first, datetime(year, 1, 1, tzinfo=UTC), 0.2) for year in (1970, 2099, 2200)),
        *(row(meter_id, 1, 0.2, late=late) for meter_id in ("", "é" * 100) for late in (0, 30)),
        row(second, 20, None, event="move"),
        row(second, 70, None, event="disconnected"),
        row(second, 75, None, event="reconnected"),
    ]
    odd = pl.DataFrame(rows, frame_schema(), orient="row")
    return pl.concat([FLEET.frame(), odd]).sort("meter_id", "start", maintain_order=True)


def test_a_worker_gives_scans_alerts_and_counts_and_feeding_again_adds_no_alert(
    kafka, redis, prefix, serve, tmp_path
):
    where = {"brokers": kafka.brokers, "prefix": prefix, "timezone": "Europe/London"}
    settings, readings = load_settings(**where, partitions=2), awkward_readings()
    scanned = scan([readings], settings)
    expected = Counter()
    for outcome, count in scanned.counts.items():
        expected[outcome.counted_as] += count
    events = expected.pop("event")
    assert set(expected) == {"accepted", "missing", "duplicate", "revised", "rejected"}
    assert {"daily", FLEET.meter_id(2)} & {alert.meter_id for alert in scanned.alerts}

    def feed(times):
        with Sender(settings) as sender:
            feed_frames(sender, readings.iter_slices(30_000), (), None)
        assert (sender.sent.readings, sender.sent.events) == (expected.total(), events)
        total = times * expected.total()
        wait_for(lambda: worker.metric("meterwatch_readings_total") == total, "every reading")
        alerts = subscribe(**where, from_start=True, follow=False)
        assert sorted(alerts, key=repr) == sorted(scanned.alerts, key=repr)

    options = {"redis": redis.url, "checkpoint_seconds": 0.2, "partitions": 2}
    worker = serve(Worker(tmp_path / "worker", **where, **options))
    feed(times=1)
    assert {o: worker.metric("meterwatch_readings_total", outcome=o) for o in expected} == expected
    feed(times=2)
