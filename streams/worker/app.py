"""The Faust app: an agent for each input topic, and the worker's start and stop."""

import asyncio
import gc
import logging
import signal
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Thread
from typing import Any

import faust

from meterwatch.settings import Settings
from meterwatch.topics import Topics
from producers.kafka.client import admin_client
from producers.kafka.topics import ensure_topics
from streams.intervals import IntervalStream
from streams.kafka.adapter import BatchApp, Share
from streams.kafka.publisher import client_options
from streams.kafka.records import Fetched
from streams.power.stream import PowerStream
from streams.routing import home_partitions
from streams.store.connection import connect
from streams.stream import Stream
from streams.worker.assignment import Assignment
from streams.worker.endpoints import serve
from streams.worker.health import Health
from streams.worker.metrics import Metrics
from streams.worker.partition import Services

log = logging.getLogger("meterwatch")

LEAVE_SECONDS = 5


def build_app(settings: Settings, assignment: Assignment, topics: Sequence[str]) -> BatchApp:
    app = BatchApp(settings, assignment)

    async def readings(shares: faust.StreamT[Share]) -> None:
        async for share in shares:
            with share as fetch:
                try:
                    await assignment.handle(fetch)
                except Exception as error:
                    # Faust would restart the agent, over state that may be half changed.
                    assignment.fail(error)
                    await asyncio.Future()

    async def revoked(*_: Any, **__: Any) -> None:
        await assignment.hand_over()

    async def assigned(*_: Any, **__: Any) -> None:
        try:
            counts = {topic: app.consumer.topic_partitions(topic) for topic in topics}
            assignment.assign(app.consumer.assignment(), counts)
        except Exception as error:
            assignment.fail(error)

    for topic in topics:
        app.agent(app.batches(topic), name=topic)(readings)
    app.on_partitions_revoked.connect(revoked)
    app.on_partitions_assigned.connect(assigned)
    return app


def load_streams(settings: Settings) -> list[Stream[Any, Any]]:
    return [IntervalStream(settings), PowerStream(settings)]


def warm_up(streams: Sequence[Stream[Any, Any]]) -> None:
    """Compile before joining the group, where it would hold up the partitions."""
    list(Fetched(b"", 0).slices())
    home_partitions([b""], 1)
    for stream in streams:
        stream.warm_up()
        for table in stream.new_state().tables.values():
            table.take_patches()


def connect_services(settings: Settings) -> tuple[Services, list[Stream[Any, Any]]]:
    """Reach Redis and Kafka, load the models, and refuse stored state that cannot follow."""
    redis, counts = connect(settings), ensure_topics(settings)
    with admin_client(settings) as admin:
        ids = {topic["name"]: str(topic["topic_id"]) for topic in admin.describe_topics([*counts])}
    streams = load_streams(settings)
    options, thread = client_options(settings), ThreadPoolExecutor(1)
    services = Services(settings, Metrics(streams), options, counts, ids, redis, thread)
    for stream in streams:
        services.mirror(stream, 0).stored_layout()
    return services, streams


async def work(settings: Settings) -> None:
    """Run until SIGTERM or SIGINT. Other threads are still running when it returns."""
    services, streams = connect_services(settings)
    topics = {getattr(Topics(settings.prefix), stream.name): stream for stream in streams}
    assignment = Assignment(services, topics)
    services.metrics.owners = lambda: assignment.owners.values()
    health = Health(settings, assignment)
    checks = {"/healthz": health.not_alive, "/readyz": health.not_ready}
    log.info("metrics at %s/metrics", serve(settings, services.metrics.registry, checks))
    warm_up(streams)
    app = build_app(settings, assignment, list(topics))
    # The collector would otherwise walk every import at times.
    gc.freeze()

    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stop.set)
    Thread(target=health.watch, daemon=True).start()
    running, stopping = asyncio.create_task(_run(app)), asyncio.create_task(stop.wait())
    endings: list[asyncio.Future[Any]] = [running, stopping, assignment.failure]
    await asyncio.wait(endings, return_when=asyncio.FIRST_COMPLETED)
    if running.done():
        assignment.fail(running.exception() or RuntimeError("Faust stopped by itself"))
    if not assignment.failure.done():
        await assignment.stop()
    await asyncio.wait([asyncio.create_task(app.leave())], timeout=LEAVE_SECONDS)
    if assignment.failure.done():
        raise assignment.failure.result()
    log.info("stopped")


async def _run(app: BatchApp) -> None:
    await app.start()
    await app.wait_until_stopped()
    if app.crash_reason:
        raise app.crash_reason
