"""Importing this does the slow part of a worker's start."""

from importlib import import_module

from meterwatch.settings import Settings
from streams.worker.app import load_streams, warm_up

for module in ("meterwatch.cli", "meterwatch.commands.worker", "streams.worker.process"):
    import_module(module)
warm_up(load_streams(Settings()))
