"""Runs commands in this process, so that torch is imported once."""

import numpy as np
import polars as pl
from typer.testing import CliRunner

from meterwatch.cli import app


def meterwatch(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result


def sgcc_file(path, count, seed, days=26):
    """Daily totals in SGCC's layout. Every fourth customer steals: their use falls by half."""
    rng = np.random.default_rng(seed)
    kwh = rng.lognormal(2, 0.5, (count, 1)) * rng.lognormal(0, 0.2, (count, days))
    thief = np.arange(count) % 4 == 0
    kwh *= np.where(thief[:, None] & (np.arange(days) > rng.integers(8, 18, (count, 1))), 0.4, 1)
    kwh[rng.random(kwh.shape) < 0.02] = np.nan
    dates = np.datetime64("2014-01-01") + np.arange(days)
    columns = {"CONS_NO": [f"C{seed}-{n:04d}" for n in range(count)], "FLAG": thief.astype(int)}
    columns |= {str(date): kwh[:, at].round(2) for at, date in enumerate(dates)}
    pl.DataFrame(columns).fill_nan(None).write_csv(path)
    return path


def table(text):
    """The printed rows of a table, by their first cell."""
    cells = ([c.strip() for c in line.split("  ") if c.strip()] for line in text.splitlines())
    header, *rows = cells
    return {row[0]: dict(zip(header, row, strict=True)) for row in rows}
