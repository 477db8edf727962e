"""What a user can say about files that they leave open."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class ReadOptions:
    """None leaves a point to the file, which is refused if it does not settle it."""

    timezone: str = "UTC"  # of stamps that have no offset
    max_kw: float = 1000  # a value above this mean power is an error code
    by_time: bool = False  # time order across meters as well as within each
    quiet: bool = False  # no progress bar and no account of what was read
    meter_column: str | None = None
    time_column: str | None = None
    value_column: str | None = None
    export_column: str | None = None
    meter_id: str | None = None
    unit: str | None = None
    minutes: int | None = None
    stamps: str | None = None
    date_order: str | None = None
    decimal: str | None = None
    cumulative: bool | None = None
    encoding: str | None = None
    sheet: str | None = None


def load_options(layout, given):
    return ReadOptions(**given)
