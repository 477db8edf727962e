"""Serves a household model. ONNX has no eigendecomposition, so numpy does it between two runs."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from detectors.households.tensor import DAYS, Levels, heaviest_weeks, week_tensors
from detectors.manifests import read_model
from detectors.runtime import model_folder, open_network

NAME, FORMAT = "households", 1
# Every batch has this many rows, so a home's class does not depend on who was scored beside it.
_BATCH = 32


class Manifest(msgspec.Struct):
    """A home is judged on its `weeks` heaviest weeks.

    `synonyms` gives the class that other declared values stand for.
    """

    format: int
    model: str
    trait: str
    classes: Annotated[list[str], msgspec.Meta(min_length=2)]
    weeks: Annotated[int, msgspec.Meta(ge=1)]
    synonyms: dict[str, str] = {}


class HouseholdModel:
    def __init__(self, models: Path | None = None) -> None:
        folder = model_folder(NAME, models)
        self.manifest, (network,) = read_model(folder, NAME, FORMAT, Manifest, "model.onnx")
        self._session = open_network(network, folder)

    def probabilities(self, homes: Sequence[Levels]) -> NDArray[np.float32]:
        """homes x classes, with every class taken as equally common. NaN: not one usable week."""
        weeks = [heaviest_weeks(levels, self.manifest.weeks) for levels in homes]
        counts = np.array([len(own) for own in weeks], np.int64)
        found = np.full((len(homes), len(self.manifest.classes)), np.nan, np.float32)
        if (judged := counts[counts > 0]).size:
            logits = self.logits(np.concatenate([week_tensors(own) for own in weeks if len(own)]))
            sums = np.add.reduceat(logits, judged.cumsum() - judged)
            found[counts > 0] = softmax(sums / judged[:, None], axis=1)
        return found

    def logits(self, tensors: NDArray[np.uint8]) -> NDArray[np.float32]:
        """tensors: weeks x (WEEK + CONTEXT). Returns weeks x classes."""
        cells = DAYS * DAYS
        inputs = np.pad(tensors, [(0, -len(tensors) % _BATCH), (0, cells)]).astype(np.float32)
        logits = []
        for batch in inputs.reshape(-1, _BATCH, inputs.shape[1]):
            laplacians = self._session.run(None, {"tensors": batch})[0][:, -cells:]
            bases = np.linalg.eigh(laplacians.reshape(-1, DAYS, DAYS)).eigenvectors
            batch[:, -cells:] = bases.reshape(_BATCH, cells)
            logits.append(self._session.run(None, {"tensors": batch})[0][:, :-cells])
        return np.concatenate(logits)[: len(tensors)]
