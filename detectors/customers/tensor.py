"""A customer's last weeks as a weeks x 7 tensor, followed by a context of figures about them.

Every value is one byte, and 0 is a gap. Meters often report a failed read as zero, so the last
part describes the days again with their zeros bridged, and says when the meter dropped out.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from detectors.codes import LEVELS_PER_LOG
from detectors.days import (
    DAILY,
    EXPORT_SHIFT,
    FORM,
    MAXIMUM,
    MINIMUM,
    NIGHT,
    PARTIAL,
    RESOLUTION,
    ROUGHNESS,
    SLOTS,
    daily_kwh,
)
from detectors.figures import byte_of

Values = NDArray[np.float32]  # meters x days; NaN is a gap

FEWEST_DAYS = 14
# Four channels come from daily totals, then four from half hours and one from export.
TOTAL_CHANNELS, CHANNELS = 4, 9
_SHARES = np.array([0, 0.1, 0.25, 0.5, 0.75, 0.9, 1])
_SPELLS = 12
_LAGS = (1, 2, 3, 7)
RECENT_DAYS = 28
# The figures of a run of days: three sets of quantiles, three of spells, and then single ones.
_QUANTILES, _FIGURES = 3 * len(_SHARES), 3 * len(_SHARES) + 3 * _SPELLS + len(_LAGS) + 24
OVERALL = np.r_[:_QUANTILES, _QUANTILES + 3 * _SPELLS : _FIGURES]
MEDIAN_AT = 3
# Where each part of the context begins. Format 1 ends at BRIDGED.
BRIDGED = _FIGURES + 5
STANDARD = BRIDGED + len(OVERALL) + 2 * len(_SHARES) - 1
DROPOUTS = STANDARD + RECENT_DAYS
CONTEXT = DROPOUTS + RECENT_DAYS
_FLOOR_KWH, _USUAL_KWH = 0.1, 5.0
_MOST_TRAILING_GAPS = 2


def window_end(newest: NDArray[np.integer], weekday: int) -> NDArray[np.int64]:
    """The last day of each meter's window, so that a column is the same weekday for every meter."""
    latest = newest.astype(np.int64) + _MOST_TRAILING_GAPS
    return latest - (latest - weekday) % 7


def whole_days(days: NDArray[np.uint8]) -> NDArray[np.bool_]:
    """days: ... x SUMMARY_BYTES."""
    return np.asarray((days[..., FORM] & RESOLUTION > 0) & (days[..., FORM] & PARTIAL == 0))


def whole_kwh(days: NDArray[np.uint8]) -> Values:
    return np.where(whole_days(days), daily_kwh(days), np.float32("nan"))


def customer_tensors(days: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """days: meters x days x SUMMARY_BYTES. Returns meters x (CHANNELS * days + CONTEXT)."""
    kwh = whole_kwh(days)
    with np.errstate(all="ignore"):
        level, standard = _levels(kwh)
        step = np.abs(_change(kwh)) + 0.01
        jolt = np.log(step / _quantiles(step)[:, [MEDIAN_AT]])
        shapes = _shapes(days, kwh)
        exported = (days[..., FORM] >> EXPORT_SHIFT) / np.float32(4)
        exported[~(exported > 0)] = np.nan
        context = [*_figures(kwh, level, standard), *map(_mean, [*shapes, exported])]
        channels = [level, standard, _change(level), jolt, *shapes, exported]
        parts = [*channels, *context, *_without_dropouts(kwh)]
        return byte_of(np.concatenate(parts, axis=1, dtype=np.float32))


def _levels(kwh: Values) -> tuple[Values, Values]:
    """The logarithms, and their standard scores."""
    level = np.log((kwh + _FLOOR_KWH) / _USUAL_KWH)
    return level, (level - _mean(level)) / (_deviation(level) + 1e-3)


def _without_dropouts(kwh: Values) -> list[Values]:
    """The context from BRIDGED on. A dropout is a gap or a zero beside a day in use."""
    kwh = np.pad(kwh, [(0, 0), (max(RECENT_DAYS - kwh.shape[1], 0), 0)], constant_values=np.nan)
    in_use, days = kwh > 0, np.arange(kwh.shape[1])
    beside = np.pad(in_use, [(0, 0), (1, 1)])
    dropouts = ~in_use & (beside[:, :-2] | beside[:, 2:])
    bridged = np.full_like(kwh, np.nan)
    for row in np.flatnonzero(in_use.any(1)):
        bridged[row] = np.interp(days, days[in_use[row]], kwh[row, in_use[row]])
    bridged[np.isnan(kwh)] = np.nan
    level, standard = _levels(bridged)
    return [
        np.concatenate(_figures(bridged, level, standard), axis=1)[:, OVERALL],
        np.log(_quantiles(np.abs(_change(bridged))) + 0.01),
        np.log(np.diff(_quantiles(bridged), axis=1) + 0.01),
        standard[:, -RECENT_DAYS:],
        np.where(dropouts, np.float32(1), np.float32("nan"))[:, -RECENT_DAYS:],
    ]


def _shapes(days: NDArray[np.uint8], kwh: Values) -> list[Values]:
    """Some of each day's half-hour levels, against its mean."""
    mean = np.log1p(kwh * np.float32(1000 / SLOTS / 4))
    mean[days[..., FORM] & RESOLUTION == DAILY] = np.nan
    wanted = MINIMUM, MAXIMUM, ROUGHNESS, NIGHT
    return [days[..., which] / np.float32(LEVELS_PER_LOG) - mean for which in wanted]


def _figures(kwh: Values, level: Values, standard: Values) -> list[Values]:
    """Each is meters x 1 or more."""
    change, share, known = _change(level), kwh / (_mean(kwh) + 0.01), ~np.isnan(kwh)
    in_use = np.where(kwh > 0, np.log(kwh / _USUAL_KWH), np.nan)
    time = np.linspace(-1, 1, kwh.shape[1], dtype=np.float32)
    # A register's step tells the kind of meter. Totals are kept to the watt-hour up to 16 kWh.
    exact = np.where((kwh > 0) & (kwh < 16), np.rint(1000 * kwh), np.nan)
    spells = np.array_split(np.arange(kwh.shape[1]), _SPELLS)
    return [
        _quantiles(level),
        _quantiles(share),
        _quantiles(np.abs(change)),
        *(_mean(level[:, spell]) - _mean(level) for spell in spells),
        *(_mean(np.abs(change[:, spell])) for spell in spells),
        *(_mean(known[:, spell].astype(np.float32)) for spell in spells),
        *(_mean(standard[:, lag:] * standard[:, :-lag]) for lag in _LAGS),
        np.log(_mean(kwh) / _USUAL_KWH + 0.002),
        np.log(_mean(np.abs(_change(kwh))) + 0.01),
        *map(_deviation, (level, share, in_use)),
        _mean(standard**3),
        _mean(standard**4 / 3),
        *(_mean(values * time) for values in (standard, share)),
        *(_mean(np.abs(_change(values))) for values in (share, np.sign(kwh))),
        _mean(np.sign(change)),
        *(_mean(np.where(known, share <= limit, np.nan)) for limit in (0, 0.1, 0.5)),
        _mean(1 - np.abs(np.sign(change))),
        _mean(1 - np.sign(exact % 100)),
        _mean(change[:, 1:] * change[:, :-1]) / (_mean(change**2) + 1e-4),
        _quantiles(in_use)[:, [0, 3]],
        _quantiles(change)[:, [0, -1]],
        _quantiles(np.where(kwh > 0, time, np.nan))[:, [0, -1]],
    ]


def _mean(values: NDArray[np.floating]) -> Values:
    total = np.nansum(values, axis=1, keepdims=True)
    return np.asarray(total / (~np.isnan(values)).sum(1, keepdims=True), np.float32)


def _deviation(values: Values) -> Values:
    return np.sqrt(_mean((values - _mean(values)) ** 2))


def _change(values: Values) -> Values:
    return np.diff(values, axis=1, prepend=np.float32("nan"))


def _quantiles(values: NDArray[Any]) -> Values:
    """meters x shares. numpy's own nanquantile takes the rows one by one."""
    last = np.maximum((~np.isnan(values)).sum(1, keepdims=True) - 1, 0)
    return np.take_along_axis(np.sort(values, axis=1), np.rint(last * _SHARES).astype(int), axis=1)
