"""Fleets of any size with a year of history, copied from a few hundred simulated homes."""

import time
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

from meterwatch.messages import Alert
from meterwatch.readings import Readings
from meterwatch.settings import Settings
from producers.simulator import Simulation
from streams.engine import Fleet
from streams.routing import home_partitions
from streams.scan import scan

HISTORY_DAYS, SLOTS = 378, 48
_OWN_FIELDS = ("id", "id_length", "rings")


class Homes:
    """Meter `n` of a fleet has the past and the future of home `n % count`."""

    def __init__(self, count: int, days: int = 14) -> None:
        self.count = count
        self.simulation = Simulation(count, HISTORY_DAYS + 60, event_share=0.1)
        self.history = self.simulation.frame(days=range(HISTORY_DAYS))
        scanned = scan([self.history], Settings())
        self._engine, self._fleet = scanned.engine, scanned.fleet
        self._rows = self._fleet.find([self.simulation.meter_id(n) for n in range(count)])
        kwh = self.simulation.kwh(range(count), range(HISTORY_DAYS, HISTORY_DAYS + days))
        self.kwh = kwh.reshape(count, -1)  # homes x half hours after the history
        # So that even one day has alerts to compare and to time.
        self.kwh[::100, 16:36] = 0
        self._first_us = int(self.simulation.start_of(HISTORY_DAYS).timestamp()) * 10**6

    def fleet(self, meters: NDArray[np.int64]) -> Fleet:
        fleet, ids = Fleet(), meter_ids(meters)
        fleet.add(ids)
        rows, sources = fleet.find(ids), self._rows[meters % self.count]
        records, originals = fleet.meters.records, self._fleet.meters.records
        own = {name: records[name][rows] for name in _OWN_FIELDS}
        _bytes(records)[rows] = _bytes(originals)[sources]
        for name, values in own.items():
            records[name][rows] = values
        rings = _bytes(self._fleet.rings.records)[originals["rings"][sources, 0] - 1]
        _bytes(fleet.rings.records)[own["rings"][:, 0] - 1] = rings
        return fleet

    def messages(self, meters: NDArray[np.int64], slot: int, length: int = 1) -> list[bytes]:
        """Each meter's JSON message for one half hour, or its list for `length` of them."""
        start = pl.Series([self.start_us(slot)]).cast(pl.Datetime("us")).dt.strftime("%FT%TZ")[0]
        values = self.kwh[:, slot] if length == 1 else self.kwh[:, slot : slot + length]
        ends = [f'","start":"{start}","kwh":{kwh}}}'.replace(" ", "") for kwh in values.tolist()]
        text = '{"meter_id":"' + _id_column(meters) + pl.Series(ends).gather(meters % self.count)
        return text.cast(pl.Binary).to_list()

    def alerts(self, meters: int, days: int) -> list[Alert]:
        """What the engine alone gives for the next days of a fleet."""
        found, slots, now = [], days * SLOTS, time.time()
        for part in np.array_split(np.arange(meters), meters // 1000 + 1):
            rows = len(part) * slots
            readings = Readings(
                meter_ids(part),
                np.repeat(np.arange(len(part), dtype=np.int32), slots),
                np.tile(self.start_us(0) + np.arange(slots) * 1_800_000_000, len(part)),
                np.full(rows, 30, np.int16),
                self.kwh[part % self.count, :slots].ravel(),
                np.full(rows, np.nan),
                np.zeros(rows, np.bool_),
                np.zeros(rows, np.uint8),
            )
            found += self._engine.process(self.fleet(part), readings, int(now * 1e6), now).alerts
        return found

    def start_us(self, slot: int) -> int:
        return self._first_us + slot * 1_800_000_000


def meter_ids(meters: NDArray[np.int64]) -> list[str]:
    return _id_column(meters).to_list()


def keys_of(meters: NDArray[np.int64]) -> Sequence[bytes]:
    return _id_column(meters).cast(pl.Binary).to_list()


def by_partition(meters: int, partitions: int) -> Iterator[NDArray[np.int64]]:
    """The meters of each partition in turn."""
    homes = home_partitions(keys_of(np.arange(meters)), partitions)
    return (np.flatnonzero(homes == partition) for partition in range(partitions))


def _id_column(meters: NDArray[np.int64]) -> pl.Series:
    return "M" + pl.Series(meters).cast(pl.String).str.zfill(9)


def _bytes(records: NDArray[np.void]) -> NDArray[np.uint8]:
    return records.view(np.uint8).reshape(len(records), -1)
