import msgspec
import numpy as np

from benchmarks.homes import HISTORY_DAYS, SLOTS, Homes, meter_ids
from meterwatch.messages import IntervalReading
from meterwatch.settings import load_settings
from streams.scan import scan


def test_a_copied_meter_gives_the_alerts_of_a_home_that_lived_through_its_history():
    homes = Homes(count=2, days=3)
    rest = homes.simulation.frame(days=range(HISTORY_DAYS, HISTORY_DAYS + 3))
    lived = scan([homes.history, rest.with_columns(kwh=homes.kwh.ravel())], load_settings())
    since = homes.simulation.start_of(HISTORY_DAYS)
    expected = [
        (int(alert.meter_id[4:]) + copy, alert.summary, alert.score)
        for alert in lived.alerts
        for copy in (0, 2)
        if alert.detected_at > since
    ]
    found = [(int(a.meter_id[1:]), a.summary, a.score) for a in homes.alerts(meters=4, days=3)]
    assert sorted(found) == sorted(expected) != []

    (message,) = homes.messages(np.array([3]), 0, SLOTS)
    reading = IntervalReading(*meter_ids(np.array([3])), since, homes.kwh[1, :SLOTS].tolist())
    assert msgspec.json.decode(message, type=IntervalReading) == reading
