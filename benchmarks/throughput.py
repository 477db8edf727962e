"""Readings per CPU-second: against other runtimes, with lists, and over two workers."""

from collections.abc import Iterator
from functools import cache
from statistics import median

from benchmarks.backlog import Backlog, Run, Stack
from benchmarks.figures import Figure, Sizes, at_least, at_most, each
from benchmarks.homes import SLOTS, Homes
from benchmarks.peers import run_contender
from meterwatch.messages import Alert


@cache
def _expected(homes: Homes, meters: int, days: int) -> list[Alert]:
    return homes.alerts(meters, days)


def _work_through(backlog: Backlog, days: int, length: int = 1, workers: int = 1) -> list[Run]:
    backlog.store_history()
    backlog.hold()
    backlog.fill(days, length)
    with backlog.workers(workers) as running:
        runs = backlog.drain(running)
    backlog.check_alerts("the worker", _expected(backlog.stack.homes, backlog.meters, days))
    return runs


def one_worker(stack: Stack, sizes: Sizes) -> Run:
    """One worker, one reading a message. A machine's speed drifts, so each ratio runs its own."""
    with Backlog(stack, sizes.meters) as backlog:
        return _work_through(backlog, sizes.days)[0]


def peers(stack: Stack, sizes: Sizes) -> Iterator[Figure]:
    def against(name: str, run: Run, target: float) -> Figure:
        detail = f"{run.rate:,.0f}; meterwatch is "
        return at_least(name, ours.rate / run.rate, target, "{:.2f}x", detail)

    expected = _expected(stack.homes, sizes.meters, sizes.days)
    with Backlog(stack, sizes.meters) as backlog:
        (ours,) = _work_through(backlog, sizes.days)
        yield Figure("`worker`, readings per CPU-second", f"{ours.rate:,.0f}")
        yield against("Bytewax", run_contender("bytewax_flow", backlog, expected), 2)
        yield against("Quix Streams", run_contender("quix_sink", backlog, expected), 4)
        floor = run_contender("bare_loop", backlog, expected)
    with Backlog(stack, sizes.per_event_meters) as backlog:
        backlog.fill(sizes.days)
        few = _expected(stack.homes, backlog.meters, sizes.days)
        yield against("Per-event Faust", run_contender("faust_per_event", backlog, few), 40)
    yield Figure(
        "Bare confluent-kafka loop, no checkpoints",
        f"{floor.rate:,.0f}; meterwatch is {ours.rate / floor.rate:.2f}x",
    )
    yield Figure("Alerts, equal byte for byte in each run", f"{len(expected):,}")


def lists(stack: Stack, sizes: Sizes) -> Iterator[Figure]:
    single = one_worker(stack, sizes)
    with Backlog(stack, sizes.meters) as backlog:
        (run,) = _work_through(backlog, sizes.days, length=SLOTS)
    detail = f"{run.rate:,.0f}; "
    yield at_least(
        "`worker`, a day in each message", run.rate / single.rate, 1.5, "{:.2f}x", detail
    )


def two_workers(stack: Stack, sizes: Sizes) -> Iterator[Figure]:
    shares, extras = [], []
    for _ in range(sizes.repeats):
        single = one_worker(stack, sizes)
        with Backlog(stack, sizes.meters) as backlog:
            runs = _work_through(backlog, sizes.days, workers=2)
        shares.append(max(run.readings for run in runs) / single.readings)
        extras.append(sum(run.cpu_seconds for run in runs) / single.cpu_seconds - 1)
    yield at_most("Two workers: the larger share of readings", max(shares), 0.55, "{:.1%}")
    yield at_most(
        "Two workers: CPU in all, against one",
        median(extras),
        0.1,
        "{:+.0%}",
        each(extras, "{:+.0%}"),
    )
