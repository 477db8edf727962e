"""A caught-up worker: how soon it starts, how soon it alerts, and what it costs when idle."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition
from numpy.typing import NDArray

from benchmarks.backlog import Backlog, Stack, cpu_seconds
from benchmarks.figures import Figure, Sizes, at_most
from benchmarks.homes import SLOTS, keys_of
from streams.routing import home_partitions

READINGS_A_SECOND, STEP = 20_000, 200
LEAD_IN_SECONDS = LEAD_OUT_SECONDS = 5


def caught_up(stack: Stack, sizes: Sizes) -> Iterator[Figure]:
    for meters in (sizes.meters, sizes.middle_fleet):
        name = f"{meters:,} meters"
        with Backlog(stack, meters) as backlog:
            backlog.store_history()
            began = time.monotonic()
            with backlog.workers() as (worker,):
                starting = time.monotonic() - began
                delays = _delays(backlog)
                if meters == sizes.middle_fleet:
                    time.sleep(2 * backlog.settings.checkpoint_seconds)
                    before, began = cpu_seconds(worker), time.monotonic()
                    while time.monotonic() - began < sizes.idle_seconds:
                        worker.samples()
                        time.sleep(5)
                    idle = (cpu_seconds(worker) - before) / (time.monotonic() - began)
        yield at_most(
            f"{name} close their day in {meters / READINGS_A_SECOND:g} s: reading to alert",
            float(np.quantile(delays, 0.99)),
            1,
            "{:.2f} s",
            f"{len(delays):,} alerts; median {np.median(delays):.2f} s, p99 ",
        )
    yield at_most(
        f"{name}: from launching a worker until it holds them all", starting, 10, "{:.1f} s"
    )
    yield at_most(f"{name}: an idle worker's use of a core", idle, 0.02, "{:.1%}")


def _delays(backlog: Backlog) -> NDArray[np.float64]:
    """Seconds from sending the last reading of a day until a subscriber has its alert."""
    slots_a_second = READINGS_A_SECOND / backlog.meters
    first = SLOTS - 1 - max(round(LEAD_IN_SECONDS * slots_a_second), 1)
    last = SLOTS + max(round(LEAD_OUT_SECONDS * slots_a_second), 1)
    backlog.send(0, first)
    backlog.producer.flush()
    backlog.wait_until_checkpointed()
    meters = np.arange(backlog.meters)
    keys = keys_of(meters)
    homes = home_partitions(keys, backlog.settings.partitions).tolist()
    slots = {slot: backlog.stack.homes.messages(meters, slot) for slot in range(first, last)}
    expected, sent_at = len(backlog.stack.homes.alerts(backlog.meters, 1)), np.zeros(len(meters))
    with ThreadPoolExecutor(1) as thread:
        heard = thread.submit(_listen, backlog, expected)
        due = time.monotonic() + 1
        for slot, values in slots.items():
            for low in range(0, backlog.meters, STEP):
                due += STEP / READINGS_A_SECOND
                time.sleep(max(due - time.monotonic(), 0))
                if slot == SLOTS - 1:
                    sent_at[low : low + STEP] = time.monotonic()
                for n in range(low, min(low + STEP, backlog.meters)):
                    backlog.producer.produce(backlog.topics.interval, values[n], keys[n], homes[n])
                backlog.producer.poll(0)
        backlog.producer.flush()
    return np.array([at - sent_at[meter] for meter, at in heard.result()])


def _listen(backlog: Backlog, expected: int) -> list[tuple[int, float]]:
    """Each committed alert's meter, and when it came."""
    config = {"bootstrap.servers": backlog.settings.brokers, "fetch.wait.max.ms": 100}
    consumer = Consumer(config | {"group.id": "listener", "enable.auto.commit": False})
    partitions = range(backlog.settings.partitions)
    consumer.assign(
        [TopicPartition(backlog.topics.alerts, n, OFFSET_BEGINNING) for n in partitions]
    )
    heard = []
    while len(heard) < expected:
        if (message := consumer.poll(120)) is None or not (key := message.key()):
            raise RuntimeError(f"only {len(heard)} of {expected} alerts came")
        heard.append((int(key[1:]), time.monotonic()))
    consumer.close()
    return heard
