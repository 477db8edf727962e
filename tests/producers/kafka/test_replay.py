from datetime import UTC, datetime, timedelta

import polars as pl

from producers.kafka.replay import Stream

MIDNIGHT = datetime(2024, 1, 1, tzinfo=UTC)


def stream(*frames, origin=MIDNIGHT, **options):
    tables = (
        pl.DataFrame({"start": [origin + timedelta(hours=h) for h in hours], "hour": hours})
        for hours in frames
    )
    return Stream("topic", tables, list, **options)


def due(stream, seconds):
    return [hour for frame in stream.due(seconds) for hour in frame["hour"]]


def test_a_paced_stream_releases_rows_as_its_clock_passes_them():
    paced = stream([0, 1, 2], [2, 3, 9], speed=3600)
    assert [due(paced, seconds) for seconds in (0, 0.5, 2, 1, 5)] == [[0], [], [1, 2, 2], [3], []]
    assert not paced.finished
    assert due(paced, 1) == [9]
    assert paced.finished


def test_a_stray_stamp_does_not_hold_the_replay_up():
    assert due(stream([-400_000, 0, 1], speed=1), 0) == [-400_000, 0]


def test_a_live_stream_never_runs_ahead_of_the_wall_clock():
    live = stream([-3, -2, -1, 1], origin=datetime.now(UTC), behind_now=timedelta(minutes=90))
    assert due(live, 1) + due(live, 1) == [-3, -2]
    assert not live.finished
