"""Feeds a simulated fleet to Kafka: its history up to now and, if asked, its life from then on."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

import msgspec
import polars as pl
from kafka import KafkaConsumer, TopicPartition

from meterwatch.progress import console, progress
from producers.kafka.client import connect
from producers.kafka.feed import pace
from producers.kafka.intervals import interval_messages
from producers.kafka.power import power_messages
from producers.kafka.replay import Stream, replay
from producers.kafka.sender import Sender, home_partition
from producers.simulator import Simulation
from producers.simulator.simulation import POWER_SECONDS

ENDLESS_DAYS = 36_500
# A stopped feed may have left its last fortnight unconfirmed in other partitions.
OVERLAP_DAYS = 14
POWER_STEP = timedelta(seconds=POWER_SECONDS)


@dataclass(frozen=True)
class SimulatedFeed:
    meters: int
    history_days: int = 150
    seed: int = 0
    power_homes: int = 0  # these also send 3-second power, from yesterday on
    speed: float | None = None  # paces the second half of the history
    live: bool = False

    def run(self, sender: Sender, timezone: str = "UTC") -> None:
        speed, now = pace(self.speed), datetime.now(UTC)
        first_day = now.date() - timedelta(self.history_days)
        fleet = Simulation(self.meters, ENDLESS_DAYS, self.seed, first_day, timezone=timezone)
        today = (now - fleet.start_of(0)).days
        stop = ENDLESS_DAYS if self.live else today + 1
        interval = timedelta(minutes=fleet.minutes)

        def ended(frame: pl.DataFrame, length: timedelta) -> pl.DataFrame:
            return frame if self.live else frame.filter(pl.col("start") <= now - length)

        first = 0
        if newest := _newest_start(sender, sender.topics.interval, fleet.meter_id(self.meters - 1)):
            first = max(0, min((newest - fleet.start_of(0)).days, today) - OVERLAP_DAYS)
            console.print(f"Kafka holds this fleet up to {newest:%Y-%m-%d}; going on from there.")
        paced_from = today if self.speed is None else max(self.history_days // 2, first)
        if newest:
            paced_from = max(paced_from, min(first + OVERLAP_DAYS, today))
        history = Stream(
            sender.topics.interval, fleet.frames(range(first, paced_from)), interval_messages
        )
        days = (
            ended(pl.concat(fleet.frames(range(day, day + 1), step=1)), interval)
            for day in range(paced_from, stop)
        )
        power = (ended(frame, POWER_STEP) for frame in self._power(sender, fleet, today, stop))
        streams = [
            Stream(history.topic, days, interval_messages, speed, behind_now=interval),
            Stream(sender.topics.power, power, power_messages, behind_now=POWER_STEP),
        ]
        total = self.meters * (today - first) * (1440 // fleet.minutes)
        with progress("Sending", None if self.live else total) as advance:
            replay(sender, [history], advance)
            if self.live:
                console.print(
                    f"Kafka confirmed {sender.sent}. Sending more until you press Ctrl-C."
                )
            replay(sender, streams, advance)

    def _power(
        self, sender: Sender, fleet: Simulation, today: int, stop: int
    ) -> Iterator[pl.DataFrame]:
        if not (homes := range(min(self.power_homes, self.meters))):
            return
        newest = _newest_start(sender, sender.topics.power, fleet.meter_id(homes[-1]))
        for day in range(today - 1, stop):
            yield pl.concat(
                fleet.power_frame(homes[n : n + 10], range(day, day + 1))
                .select("meter_id", "start", "seconds", "watts")
                .filter(pl.col("start") >= (newest or fleet.start_of(day)))
                for n in homes[::10]
            )


class _Start(msgspec.Struct):
    start: datetime


def _newest_start(sender: Sender, topic: str, meter_id: str) -> datetime | None:
    """The start of the meter's newest message, if that is among its partition's last ones.

    History sent twice would be `late`, and a restarted feed would fill the rejected topic with it.
    """
    key = meter_id.encode()
    partition = TopicPartition(topic, home_partition(key, sender.partitions[topic]))
    consumer = connect(KafkaConsumer, sender.settings, consumer_timeout_ms=5000)
    try:
        consumer.assign([partition])
        end = consumer.end_offsets([partition])[partition]
        begin = max(consumer.beginning_offsets([partition])[partition], end - 20_000)
        newest = None
        if begin < end:
            consumer.seek(partition, begin)
            for record in consumer:
                newest = record.value if record.key == key else newest
                if record.offset >= end - 1:
                    break
        return msgspec.json.decode(newest, type=_Start).start if newest else None
    except msgspec.DecodeError:
        return None
    finally:
        consumer.close()
