"""The time and memory of the hypergraph, from daily totals to every customer's score.

    python -m benchmarks.hypergraph CUSTOMERS [DAYS] [--series]

With --series the vertices are the daily series themselves, as in the paper.
"""

import resource
import sys
import time

import numpy as np

from detectors.hypergraph.descriptors import Days, vertices
from detectors.hypergraph.graph import dictionary_size, l0_hypergraph, theft_scores
from detectors.hypergraph.neighbours import nearest


def fleet(customers: int, days: int) -> tuple[Days, np.ndarray]:
    """Seasonal, noisy customers. A quarter record only a part of some days."""
    rng = np.random.default_rng(0)
    season = np.cos(2 * np.pi * np.arange(days) / 365, dtype=np.float32)
    size, seasonal, noisy = rng.random((3, customers, 1), np.float32)
    noise = rng.standard_normal((customers, days), np.float32)
    kwh = np.exp(3 * size + 0.6 * seasonal * season + 0.5 * noisy * noise)
    thief = rng.random(customers) < 0.25
    kwh[thief[:, None] & (rng.random(kwh.shape, np.float32) < 0.1)] *= 0.3
    return kwh, thief


def run(kwh: Days, thief: np.ndarray, series: bool) -> np.ndarray:
    points = vertices(kwh, series)
    graph = l0_hypergraph(points, nearest(points, dictionary_size(len(points)))[0])
    seeds = np.stack([thief, ~thief], 1) * (np.arange(len(kwh)) % 10 == 0)[:, None]
    return theft_scores(graph, seeds.astype(np.float32))


def main(customers: int, days: int = 300) -> None:
    series = "--series" in sys.argv
    run(*fleet(200, days), series)  # compiles
    kwh, thief = fleet(customers, days)
    wall, cpu = time.perf_counter(), time.process_time()
    scores = run(kwh, thief, series)
    print(
        f"{customers:,} x {days}: {time.process_time() - cpu:.1f} CPU-seconds,"
        f" {time.perf_counter() - wall:.1f} s,"
        f" {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB at most;"
        f" thieves score {scores[thief].mean():.2f}, and others {scores[~thief].mean():.2f}"
    )


if __name__ == "__main__":
    main(*(int(word) for word in sys.argv[1:] if word != "--series"))
