"""Finished records as what a reader hands out: a frame, or the engine's own columns."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from meterwatch.messages import EVENTS
from meterwatch.readings import Readings, frame_schema
from producers.files.records import changes
from producers.files.spool import Records

_FIELDS = ("meter", "start", "minutes", "kwh", "export", "estimated", "event")


def gathered(groups: Iterable[Records], enough_rows: int) -> Iterator[list[Records]]:
    """Join groups of a few meters each into batches of enough."""
    held: list[Records] = []
    rows = 0
    for records in groups:
        held.append(records)
        rows += len(records)
        if rows >= enough_rows:
            yield held
            held, rows = [], 0
    if rows:
        yield held


def to_frame(groups: Sequence[Records], ids: pl.Series) -> pl.DataFrame:
    schema = frame_schema()
    frame = pl.DataFrame(_columns(groups), schema.names(), orient="col", nan_to_null=True)
    return frame.with_columns(
        meter_id=ids.gather(frame["meter_id"]),
        start=frame["start"].cast(schema["start"]),
        event=pl.Series([None, *EVENTS], dtype=schema["event"]).gather(frame["event"]),
    )


def to_readings(groups: Sequence[Records], ids: pl.Series) -> Readings:
    meter, *columns = _columns(groups)
    heads = np.flatnonzero(changes(meter))
    index = np.arange(len(heads), dtype=np.int32).repeat(np.diff(heads, append=len(meter)))
    return Readings(ids.gather(meter[heads]).to_list(), index, *columns)


def _columns(groups: Sequence[Records]) -> list[NDArray[Any]]:
    columns = {name: np.concatenate([records[name] for records in groups]) for name in _FIELDS}
    columns["minutes"][(columns["event"] > 0) & (columns["minutes"] == 0)] = 30
    return list(columns.values())
