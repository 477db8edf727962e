"""A meter's alerts depend on its readings and their order alone."""

from functools import cache
from itertools import pairwise

import numpy as np
import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from meterwatch.messages import EVENTS
from producers.simulator import Simulation, score
from streams.engine import Fleet
from tests.streams.engine.driving import Run, at, event, rows
from tests.streams.patching import apply_patches

seeds = st.integers(0, 2**32 - 1)
SIMULATION = Simulation(meters=14, days=130, seed=3, event_share=1.0)


@cache
def untidy():
    """A fleet with gaps, estimates, revisions, late days, strays, other intervals and events."""
    rng = np.random.default_rng(0)
    others = [
        Simulation(meters=2, days=130, seed=minutes, event_share=1.0, minutes=minutes).frame()
        for minutes in (15, 60)
    ]
    clean = pl.concat([SIMULATION.frame(), *others]).sample(fraction=0.998, seed=0)
    revised = clean.sample(400, seed=1).with_columns(pl.col("kwh") / 2)
    ids = clean["meter_id"].unique().sort()
    events = [event(name, at(int(rng.integers(130))), ids[n]) for n, name in enumerate(EVENTS)]
    strays = rows([at(500), at(600)], [0.1, 0.1], ids[7:9])
    frame = pl.concat([clean, revised, *events])
    delay = pl.struct("meter_id", pl.col("start").dt.date()).hash(0) % 40
    arrival = pl.col("start") + pl.duration(days=pl.when(delay < 6).then(delay).otherwise(0))
    frame = frame.with_columns(estimated=pl.Series(rng.random(len(frame)) < 0.002))
    frame = frame.sort(arrival, "start", "meter_id", "kwh")
    return pl.concat([frame[:9000], strays, frame[9000:]])


@cache
def whole():
    run = Run(untidy())
    assert len({alert.kind for alert in run.alerts}) >= 4
    return run


def pieces(frame, rng, count):
    cuts = [0, *np.sort(rng.integers(len(frame), size=count)).tolist(), len(frame)]
    return [frame[a:b] for a, b in pairwise(cuts)]


@settings(max_examples=6)
@given(seeds, st.sampled_from([1, 10, 600]))
def test_any_batching_gives_the_same_alerts(seed, count):
    run = Run(*pieces(untidy(), np.random.default_rng(seed), count))
    assert (run.alerts, run.counts) == (whole().alerts, whole().counts)


@settings(max_examples=5)
@given(seeds)
def test_any_interleaving_of_meters_gives_the_same_alerts(seed):
    rng = np.random.default_rng(seed)
    pauses = pl.Series(rng.exponential(1, len(untidy())) ** 4)
    turn = pl.col("pause").cum_sum().over("meter_id")
    mixed = untidy().with_columns(pause=pauses).sort(turn, maintain_order=True).drop("pause")
    assert Run(*pieces(mixed, rng, 5)).by_meter() == whole().by_meter()


def test_a_meter_alone_gives_the_alerts_that_it_gives_in_a_fleet():
    alone = [
        Run(meter).alerts
        for meter in untidy().sort("meter_id", maintain_order=True).partition_by("meter_id")
    ]
    assert [alert for alerts in alone for alert in alerts] == whole().by_meter()


@settings(max_examples=3)
@given(seeds)
def test_a_fleet_restored_from_its_patches_carries_on_exactly(seed):
    run, stored = Run(), {}
    for piece in pieces(untidy(), np.random.default_rng(seed), 80):
        run.send(piece)
        restored = Fleet()
        for name, table in run.fleet.tables.items():
            copy = np.zeros((len(table.records), table.records.itemsize), np.uint8)
            copy[: len(stored.get(name, []))] = stored.get(name, 0)
            apply_patches(table, copy)
            assert copy.tobytes() == table.records.tobytes()
            stored[name] = copy
            restored.tables[name].load(0, copy.tobytes())
        restored.loaded()
        run.fleet = restored
    assert run.alerts == whole().alerts


@settings(max_examples=3)
@given(seeds)
def test_whole_days_up_to_a_week_late_still_show_the_planted_events(seed):
    fleet = Simulation(meters=40, days=130, seed=1, event_share=1.0)
    frame = fleet.frame()
    days_late = np.random.default_rng(seed).integers(8, size=len(frame) // 48).repeat(48)
    arrival = pl.col("start").dt.date() + pl.duration(days=pl.Series(days_late))
    late = Run(frame.sort(arrival, maintain_order=True)).alerts
    in_order = score(fleet.planted(), Run(frame).alerts).found
    found = {
        planted
        for planted in in_order
        for alert in late
        if (alert.meter_id, alert.kind) == (planted.meter_id, planted.kind)
        and planted.onset < alert.detected_at
    }
    assert len(in_order) >= 0.75 * len(fleet.planted()) > 10
    assert len(found) >= 0.95 * len(in_order)
