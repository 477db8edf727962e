"""A fleet of simulated homes over a span of days, as frames of readings."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from meterwatch.readings import frame_schema
from meterwatch.times import DAY_US, SECOND_US, day_number
from producers.simulator.dice import Dice, Floats, Integers
from producers.simulator.events import PATTERNS, Placed, Planted, as_metered, place_events
from producers.simulator.loads import appliance_watts, total_watts
from producers.simulator.texture import textured

FRAME_ROWS = 500_000
POWER_SECONDS = 3


@dataclass(frozen=True)
class Simulation:
    """The same fields always give the same readings. Days are counted from `first_day`.

    A home's honest readings depend only on the seed, its number and the date.
    """

    meters: int = 100
    days: int = 180
    seed: int = 0
    first_day: date = date(2024, 1, 1)
    event_share: float = 0.5  # the chance that a home has a theft or fault in any 120 days
    minutes: int = 30  # 5, 10, 15, 30 or 60
    timezone: str = "UTC"  # households keep its standard time all year

    def meter_id(self, number: int) -> str:
        return f"sim{self.seed or ''}-{number:05d}"

    def start_of(self, day: int) -> datetime:
        midnight = datetime.combine(self.first_day + timedelta(day), datetime.min.time(), UTC)
        return midnight - self._standard_offset

    def planted(self) -> list[Planted]:
        """Every theft and fault, in order of onset."""
        events = []
        for home, name, onset in self._placed(range(self.meters), range(self.days)):
            pattern, day = PATTERNS[name], onset - self._first
            times = (self.start_of(day + n) for n in (0, pattern.days, pattern.notice_days))
            events.append(Planted(self.meter_id(home), pattern.kind, pattern.story, *times))
        return sorted(events, key=lambda event: event.onset)

    def kwh(self, meters: range, days: range) -> Floats:
        """What the meters record, to 1 Wh: meters x days x intervals."""
        homes, dates = self._homes(meters), self._dates(days)
        steps = max(48, 1440 // self.minutes)
        kw = total_watts(self._world, Dice(homes.state[..., None]), dates, steps) / 1000
        for home, name, onset in self._placed(meters, days):
            first = onset - int(dates[0, 0])
            span = slice(max(first, 0), first + PATTERNS[name].days)
            event = Dice(homes.state[home]).at(onset)
            kw[home, span] = as_metered(name, kw[home, span], dates[span], event)
        if self.minutes == 60:
            kw = (kw[..., ::2] + kw[..., 1::2]) / 2
        return (kw.astype(np.float64) * (self.minutes / 60)).round(3)

    def frame(self, meters: range | None = None, days: range | None = None) -> pl.DataFrame:
        """Interval readings with `frame_schema()`, meter by meter. By default, all of them."""
        meters = range(self.meters) if meters is None else meters
        days = range(self.days) if days is None else days
        kwh = self.kwh(meters, days)
        return (
            self._keys(meters, days, kwh.shape[2])
            .with_columns(
                minutes=self.minutes, kwh=kwh.ravel(), export_kwh=None, estimated=False, event=None
            )
            .cast(frame_schema())
        )

    def frames(self, days: range | None = None, step: int = 7) -> Iterator[pl.DataFrame]:
        """Bounded frames: `step` days of the whole fleet, then the next `step` days."""
        days = range(self.days) if days is None else days
        width = FRAME_ROWS * self.minutes // (1440 * step) + 1
        for day in range(0, len(days), step):
            for first in range(0, self.meters, width):
                yield self.frame(range(self.meters)[first : first + width], days[day : day + step])

    def power_frame(self, meters: range, days: range) -> pl.DataFrame:
        """True demand every 3 seconds, with each named appliance's part of it as a label."""
        homes, dates = Dice(self._homes(meters).state[..., None]), self._dates(days)
        steps = 86_400 // POWER_SECONDS
        moments = homes.at(dates * steps + np.arange(steps))
        flat = appliance_watts(homes, dates, steps)
        appliances = textured(flat, moments)
        mains = total_watts(self._world, homes, dates, steps) + moments.normal("hum", 0, 1.5)
        mains += sum(appliances[name] - flat[name] for name in flat)
        loads = {"watts": mains.clip(0)} | appliances
        return self._keys(meters, days, steps).with_columns(
            seconds=pl.lit(POWER_SECONDS, pl.Int16),
            **{name: watts.round(1).astype(np.float32).ravel() for name, watts in loads.items()},
        )

    def _keys(self, meters: range, days: range, steps: int) -> pl.DataFrame:
        ids = pl.Series([self.meter_id(number) for number in meters], dtype=pl.String)
        first_us = round(self.start_of(days.start).timestamp()) * SECOND_US
        start = first_us + np.arange(len(days) * steps) * (DAY_US // steps)
        return pl.DataFrame(
            {
                "meter_id": ids.gather(np.repeat(np.arange(len(ids)), len(start))),
                "start": pl.Series(np.tile(start, len(ids))).cast(pl.Datetime("us", "UTC")),
            }
        )

    def _placed(self, meters: range, days: range) -> list[Placed]:
        """Events with enough history before them, and enough time after them to be noticed."""
        first = self._first
        placed = place_events(
            self._homes(meters), self.event_share, first + days.start, first + days.stop
        )
        return [
            event
            for event in placed
            if PATTERNS[event.pattern].history_days
            <= event.onset - first
            <= self.days - PATTERNS[event.pattern].notice_days
        ]

    def _homes(self, meters: range) -> Dice:
        return self._world.at(np.arange(meters.start, meters.stop)[:, None])

    def _dates(self, days: range) -> Integers:
        return self._first + np.arange(days.start, days.stop)[:, None]

    @property
    def _first(self) -> int:
        return day_number(self.first_day)

    @property
    def _world(self) -> Dice:
        return Dice.seeded(self.seed)

    @cached_property
    def _standard_offset(self) -> timedelta:
        noon = datetime(*self.first_day.timetuple()[:3], 12, tzinfo=ZoneInfo(self.timezone))
        return (noon.utcoffset() or timedelta()) - (noon.dst() or timedelta())
