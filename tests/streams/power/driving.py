"""A power stream whose network is a plain rule, so that tests can state exact watts."""

from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np

from detectors.nilm.grid import DECODED
from detectors.nilm.model import Disaggregator
from meterwatch.power_messages import PowerReading
from meterwatch.settings import Settings
from streams.power.stream import PowerStream
from streams.stream import Batch

MIDNIGHT = datetime(2024, 3, 4, tzinfo=UTC)
NOW_US = int(datetime(2025, 1, 1, tzinfo=UTC).timestamp()) * 1_000_000


def by_rule(tensors):
    """Whatever stands 50 to 300 W above the window's lowest level is the fridge."""
    height = (tensors[:, 4, -DECODED // 2 :] ** 2 * 1000).round()
    outputs = np.full((len(tensors), 10, DECODED // 2), -9, np.float32)
    outputs[:, 0], outputs[:, 5] = np.where((height > 50) & (height < 300), 9, -9), height
    return outputs


RULE = Disaggregator(by_rule, "rule")


def at(**offset):
    return MIDNIGHT + timedelta(**offset)


def reading(second, watts, meter="A", seconds=3):
    return PowerReading(meter, at(seconds=second), watts, seconds)


def hourly(watts, first_hour=0, meter="A"):
    """3-second watts as a message for each hour."""
    return [
        reading(3600 * first_hour + 3 * first, list(watts[first : first + 1200]), meter)
        for first in range(0, len(watts), 1200)
    ]


def cycling(hours, watts=120.0):
    """An 80 W home whose fridge runs from 30 to 50 minutes past each hour."""
    return ([80.0] * 600 + [80 + watts] * 400 + [80.0] * 200) * hours


class Driver:
    def __init__(self, model=RULE, **settings):
        self.stream = PowerStream(Settings(**settings), model)
        self.homes = self.stream.new_state()
        self.counts, self.windows, self.alerts, self.refusals = Counter(), [], [], []

    def send(self, messages, now_s=0):
        meter_ids = [message.meter_id for message in messages]
        received = np.full(len(messages), NOW_US)
        batch = Batch(list(messages), meter_ids, self.homes.find(meter_ids), received)
        self.last = self.stream.process(self.homes, batch, now_s)
        self.counts += self.last.counts
        self.windows += [window for _, window in self.last.appliances]
        self.alerts += [alert for _, alert in self.last.alerts]
        self.refusals += [refusal for _, refusal in sorted(self.last.refusals)]
        return self
