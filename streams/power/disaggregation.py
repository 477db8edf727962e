"""Frames of power readings through the worker's engine, in process."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import polars as pl

from detectors.nilm.grid import SLOT_SECONDS
from meterwatch.messages import Alert
from meterwatch.power_messages import APPLIANCES, ApplianceWindow
from meterwatch.readings import Outcome
from meterwatch.settings import Settings
from streams.power.engine import Hops, PowerEngine, PowerReadings
from streams.power.homes import Homes

SCHEMA = pl.Schema(
    {"meter_id": pl.String(), "start": pl.Datetime("us", "UTC"), "watts": pl.Float32()}
    | {name: pl.Float32() for name in APPLIANCES}
)


class Disaggregation:
    """`windows` and `alerts` are what a worker would have published so far."""

    def __init__(self, settings: Settings, keep_windows: bool = False) -> None:
        self.engine = PowerEngine(settings)
        self.homes = Homes(self.engine.hop)
        self.counts: Counter[Outcome] = Counter()
        self.alerts: list[Alert] = []
        self.windows: list[ApplianceWindow] = []
        self._keep_windows = keep_windows

    def run(self, frames: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """Yield frames of `SCHEMA`, with a row for each slot in which the mains is known.

        The last frame has each home's last minutes, which a worker would still be holding.
        """
        now_us = time.time_ns() // 1000
        for frame in frames:
            result = self.engine.process(self.homes, _columns(frame), now_us, 0)
            counts = np.bincount(result.outcomes).tolist()
            self.counts += Counter({Outcome(at): count for at, count in enumerate(counts)})
            self.alerts += [alert for _, alert in result.alerts]
            if self._keep_windows:
                self.windows += [w for hops in result.hops for w in self.engine.windows(hops)]
            yield self._slots(result.hops)
        yield self._slots(self.engine.finish(self.homes, self.homes.table.used().tolist()))

    def _slots(self, closed: Sequence[Hops]) -> pl.DataFrame:
        if not closed:
            return pl.DataFrame(schema=SCHEMA)
        mains = np.concatenate([hops.mains for hops in closed])
        watts = np.concatenate([hops.watts for hops in closed])
        slots = np.concatenate([hops.first_slots for hops in closed])[:, None]
        meter_ids = pl.Series([name for hops in closed for name in hops.meter_ids])
        known = ~np.isnan(mains)
        columns = [
            meter_ids.gather(np.nonzero(known)[0]),
            (slots + np.arange(self.engine.hop))[known] * (SLOT_SECONDS * 1_000_000),
            mains[known],
            *(watts[:, kind][known] for kind in range(len(APPLIANCES))),
        ]
        return pl.DataFrame(dict(zip(SCHEMA, columns, strict=True))).cast(SCHEMA)


def _columns(frame: pl.DataFrame) -> PowerReadings:
    meter_ids = frame["meter_id"].fill_null("").rle().struct.unnest()
    return PowerReadings(
        meter_ids["value"].to_list(),
        np.repeat(np.arange(len(meter_ids)), meter_ids["len"].to_numpy()),
        frame["start"].dt.epoch("us").fill_null(0).to_numpy(),
        frame["seconds"].fill_null(0).to_numpy(),
        frame["watts"].to_numpy(),
    )
