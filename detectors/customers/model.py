"""Serves the labelled theft model, `DIR/customers`, from meters' daily summaries."""

import hashlib
from pathlib import Path
from typing import Annotated, Self

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from detectors.customers.tensor import FEWEST_DAYS, customer_tensors, whole_days, window_end
from detectors.days import YEAR
from detectors.manifests import read_model
from detectors.runtime import open_network, run_network

NAME, FORMAT = "customers", 2
MOST_WEEKS = YEAR // 7
# Every batch has this many rows, so a meter's score does not depend on who was scored beside it.
_BATCH = 64
_CHUNK = 16 * _BATCH


class Manifest(msgspec.Struct):
    """A window has `weeks`, and ends on a day whose number is `weekday`, modulo 7.

    A logit times `slope`, plus `intercept`, is the log odds where `prevalence` of meters steal.
    """

    format: int
    model: str
    weeks: Annotated[int, msgspec.Meta(ge=1, le=MOST_WEEKS)]
    weekday: int
    prevalence: float
    slope: float
    intercept: float


class CustomerModel:
    def __init__(self, folder: Path) -> None:
        self.manifest, (network,) = read_model(folder, NAME, FORMAT, Manifest, "model.onnx")
        self.version = hashlib.sha256(network + msgspec.json.encode(self.manifest)).hexdigest()[:12]
        self._session = open_network(network, folder)
        # Each format's tensor begins with the one before it.
        self._width = self._session.get_inputs()[0].shape[1]

    @classmethod
    def find(cls, models: Path | None) -> Self | None:
        """None is shipped, so there is one only if the user trained it."""
        return cls(models / NAME) if models and (models / NAME).exists() else None

    def probabilities(
        self, summaries: NDArray[np.uint8], oldest: NDArray[np.integer], newest: NDArray[np.integer]
    ) -> NDArray[np.float32]:
        """summaries: meters x days x SUMMARY_BYTES, with day d in row d % days.

        Only each meter's days from `oldest` to `newest` are read. NaN: too few whole days.
        """
        found = np.full(len(summaries), np.nan, np.float32)
        for first in range(0, len(found), _CHUNK):
            rows = np.arange(first, min(first + _CHUNK, len(found)))
            ends = window_end(newest[rows], self.manifest.weekday)
            numbers = ends[:, None] + np.arange(1 - 7 * self.manifest.weeks, 1)
            days = summaries[rows[:, None], numbers % summaries.shape[1]]
            days[(numbers < oldest[rows, None]) | (numbers > newest[rows, None])] = 0
            enough = whole_days(days).sum(1) >= FEWEST_DAYS
            odds = self.manifest.slope * self.logits(customer_tensors(days[enough]))
            found[rows[enough]] = expit(odds + self.manifest.intercept)
        return found

    def logits(self, tensors: NDArray[np.uint8]) -> NDArray[np.float32]:
        batches = np.split(tensors[:, : self._width], range(_BATCH, len(tensors), _BATCH))
        return np.concatenate([run_network(self._session, rows, _BATCH)[:, 0] for rows in batches])
