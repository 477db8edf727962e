from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from detectors.nilm.homes import gridded_homes
from meterwatch.power_messages import APPLIANCES, PowerReading
from meterwatch.settings import Settings
from producers.simulator import Simulation
from streams.power.disaggregation import Disaggregation
from tests.streams.power.driving import Driver, at, reading


@st.composite
def traffic(draw):
    """Lists and single readings of three homes, with gaps, steps back, strays and forgets."""
    messages, clocks = [], Counter()
    for _ in range(draw(st.integers(1, 25))):
        meter, seconds = draw(st.sampled_from("ABC")), draw(st.integers(1, 10))
        clocks[meter] += draw(st.sampled_from([0, 0, 0, -5, -1000, 100, 200, 3000, 20_000]))
        rng = np.random.default_rng(draw(st.integers(0, 99)))
        size = draw(st.sampled_from([1, 1, 2, 40, 400]))
        watts = np.repeat(rng.choice([0, 80, 200, 2000, -1], 20), 20)[:size].astype(float).tolist()
        messages.append(reading(clocks[meter], watts, meter, seconds))
        clocks[meter] += size * seconds
        if (odd := draw(st.integers(0, 20))) == 20:
            messages.append(PowerReading(meter, at(), event="forget"))
        elif odd == 19:
            messages.append(reading(clocks[meter] + 10**6, [5.0], meter))
    return messages


def singly(messages):
    for m in messages:
        if m.event:
            yield m
        else:
            first = (m.start - at()).total_seconds()
            for place, watts in enumerate(m.watts):
                yield reading(first + place * m.seconds, watts, m.meter_id, m.seconds)


@settings(max_examples=40)
@given(traffic(), st.sampled_from([4, 7, 30, 60]))
def test_neither_batches_nor_lists_nor_restarts_change_the_results(messages, lag):
    whole = Driver(power_lag_minutes=lag).send(messages)
    assert whole.counts.total() == len(list(singly(messages)))
    assert len({(w.meter_id, w.start) for w in whole.windows}) == len(whole.windows) or any(
        message.event for message in messages
    )
    driver, stored = Driver(power_lag_minutes=lag), bytearray()
    for message in messages:
        driver.send(list(singly([message])))
        table = driver.homes.table
        patches, taken = table.take_patches(), 0
        stored += bytes(table.records.nbytes - len(stored))
        for row, offset, length in zip(patches.row, patches.offset, patches.length, strict=True):
            first = row * table.records.itemsize + offset
            stored[first : first + length] = patches.data[taken : taken + length].tobytes()
            taken += length
        driver.homes = driver.stream.new_state()
        driver.homes.table.load(0, bytes(stored))
        driver.homes.loaded()
    assert (driver.windows, driver.counts) == (whole.windows, whole.counts)


@pytest.fixture(scope="module")
def frame():
    """Two simulated homes, with short and long gaps."""
    frame = Simulation(2, 1).power_frame(range(2), range(1))
    slot = pl.int_range(pl.len()) % 28_800
    return frame.filter(~slot.is_between(1000, 1020), ~slot.is_between(9000, 11_000), slot < 28_700)


def test_the_shipped_model_gives_the_same_watts_however_frames_are_cut(frame):
    whole = pl.concat(Disaggregation(Settings()).run([frame]))
    cut = Disaggregation(Settings()).run(frame.sort("start", "meter_id").iter_slices(777))
    assert pl.concat(cut).sort("meter_id", "start").equals(whole.sort("meter_id", "start"))
    assert len(whole) == 2 * (28_700 - 2001)
    assert whole.select((pl.sum_horizontal(APPLIANCES) <= pl.col("watts")).all()).item()
    assert whole.select(pl.min_horizontal(APPLIANCES).min()).item() == 0


def test_evaluation_scores_the_very_watts_that_the_engine_serves(frame):
    own = frame.filter(pl.col("meter_id") == frame["meter_id"][0])
    found = Disaggregation(Settings())
    served = pl.concat(found.run([own])).select(APPLIANCES).to_numpy().T
    (home,) = gridded_homes([own], 1e6)
    scored = found.engine.model.series(home.mains, found.engine.hop)
    assert np.array_equal(scored[:, ~np.isnan(home.mains)], served)
