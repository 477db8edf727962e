"""Reads meter files into frames: the one reading path of every command."""

from producers.files.intervals import normalise, read, read_columns, read_kept
from producers.files.labels import parse_dates, read_flags, read_table
from producers.files.options import ReadOptions
from producers.files.power import holds_power, normalise_power, read_power

__all__ = [
    "ReadOptions",
    "holds_power",
    "normalise",
    "normalise_power",
    "parse_dates",
    "read",
    "read_columns",
    "read_flags",
    "read_kept",
    "read_power",
    "read_table",
]
