"""The compact forms in which energy is stored. They are part of the state format.

A *code* has 15 bits: exact watt-hours up to 16.383 kWh, then steps of 0.08%.
A *level* has 8 bits: the logarithm of the energy in a half hour, in steps of 4.8%.
An *export step* has 5 bits: 0 for none, then steps of 50% from 2 Wh.
"""

import math

import numpy as np

from meterwatch.compiled import kernel

_EXACT = 16_384
_CODES_PER_LOG = 1250.0
LEVELS_PER_LOG = 21.0
_LEVEL_UNIT_WH = 4.0
UNKNOWN = 255  # the level of a half hour that was not measured

_codes = np.arange(2 * _EXACT)
WH_OF_CODE = np.where(
    _codes < _EXACT, _codes, _EXACT * np.exp((_codes - _EXACT) / _CODES_PER_LOG)
).astype(np.float32)
WH_OF_LEVEL = _LEVEL_UNIT_WH * np.expm1(np.arange(UNKNOWN + 1) / LEVELS_PER_LOG)
WH_OF_EXPORT_STEP = np.where(np.arange(32) > 0, 2 * 1.5 ** np.arange(-1.0, 31), 0)

_logs = np.log1p(WH_OF_CODE / _LEVEL_UNIT_WH / np.array([[1], [48]]))
LEVEL_OF_CODE, LEVEL_OF_DAY_CODE = np.minimum(np.rint(LEVELS_PER_LOG * _logs), 254).astype(np.uint8)


@kernel
def code_of(wh: float) -> int:
    if wh < _EXACT:
        return int(wh + 0.5)
    return min(_EXACT + int(_CODES_PER_LOG * math.log(wh / _EXACT) + 0.5), 2 * _EXACT - 1)


@kernel
def export_step_of(wh: float) -> int:
    if not wh >= 1:
        return 0
    return max(1, min(int(math.log(wh / 2) / math.log(1.5) + 1.5), 31))
