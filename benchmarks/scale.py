"""What a large fleet costs: CPU for each reading, and memory for each meter."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.backlog import Backlog, Stack, cpu_seconds
from benchmarks.figures import Figure, Sizes, at_least, at_most
from benchmarks.throughput import one_worker

# In the worker and Redis together, and for all else.
BYTES_A_METER, SPARE_BYTES = 19_500, 10**9


def _memory(file: str, field: str) -> int:
    return int(Path("/proc", file).read_text().split(f"{field}:")[1].split()[0]) * 1024


def large_fleet(stack: Stack, sizes: Sizes) -> Iterator[Figure]:
    small = one_worker(stack, sizes)
    room = (_memory("meminfo", "MemAvailable") - SPARE_BYTES) // BYTES_A_METER
    meters = min(sizes.large_fleet, room // 10_000 * 10_000)
    if meters < sizes.large_fleet:
        yield at_least("The fleet that fits in the free memory", meters, sizes.large_fleet, "{:,}")
    with Backlog(stack, meters) as backlog:
        backlog.hold()
        backlog.fill(days=1)
        backlog.store_history()
        with backlog.workers() as (worker,):
            before = cpu_seconds(stack.redis)
            (run,) = backlog.drain([worker])
            redis_seconds = cpu_seconds(stack.redis) - before
            peak = _memory(f"{worker.process.pid}/status", "VmHWM")
            stored = stack.redis.client.info("memory")["used_memory_rss"]
    name = f"{meters:,} meters"
    growth, detail = small.rate / run.rate - 1, f"{run.rate:,.0f} per CPU-second; "
    yield at_most(
        f"{name}: cost of a reading, against {sizes.meters:,}", growth, 0.3, "{:+.0%}", detail
    )
    yield at_most(f"{name}: the worker's peak memory a meter", peak / meters / 1e3, 10, "{:.1f} KB")
    yield at_most(f"{name}: Redis's memory a meter", stored / meters / 1e3, 10, "{:.1f} KB")
    yield Figure(
        f"{name}: readings per CPU-second of Redis", f"{run.readings / redis_seconds:,.0f}"
    )
