"""A model folder, `NAME/model.onnx` with `NAME/model.json`, and the runtime that serves it."""

import hashlib
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from detectors.manifests import read_model
from meterwatch.errors import InputError

FORMAT = 1
# Matrix kernels round differently in their last few rows, so every batch is a multiple of this:
# a meter's score must not depend on who was scored beside it.
BATCH_STEP = 4


class Sensitivity(msgspec.Struct):
    """Rising thresholds, and the false alerts per 100 meter-years that each gave."""

    thresholds: list[float]
    false_alerts: list[float]

    def threshold(self, false_alerts: float) -> float:
        rates = np.log(np.maximum(self.false_alerts, 1e-6))
        return float(np.interp(-np.log(false_alerts), -rates, self.thresholds))


class Manifest(msgspec.Struct):
    """`sensitivity` is for half-hourly, hourly and daily meters, in that order.

    A logit times `slope`, plus `intercept`, is the log odds that an alert's score shows.
    """

    format: int
    model: str
    sensitivity: list[Sensitivity]
    slope: float = 1.0
    intercept: float = 0.0


def model_folder(name: str, overlay: Path | None) -> Path:
    """The user's model of that name if they have one, otherwise the shipped one."""
    if overlay and (overlay / name).exists():
        return overlay / name
    return Path(__file__).parent / name / "shipped"


def open_network(network: bytes, folder: Path) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    try:
        return onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no other base
        raise InputError(f"{folder} holds no usable ONNX network: {error}") from None


def run_network(
    session: onnxruntime.InferenceSession, tensors: NDArray[Any], step: int = BATCH_STEP
) -> NDArray[np.float32]:
    """tensors: samples x width, which are padded to a multiple of `step`."""
    count = len(tensors)
    if spare := -count % step if count else step:
        tensors = np.concatenate([tensors, np.zeros_like(tensors, shape=(spare, tensors.shape[1]))])
    outputs: NDArray[np.float32] = session.run(None, {"tensors": tensors})[0]
    return outputs[:count]


class Detector:
    """The fault model or the theft model, ready to score."""

    def __init__(self, name: str, overlay: Path | None = None) -> None:
        self.folder = model_folder(name, overlay)
        self.manifest, files = read_model(
            self.folder, name, FORMAT, Manifest, "model.onnx", "model.json"
        )
        self.version = hashlib.sha256(b"".join(files)).hexdigest()[:12]
        self._session = open_network(files[0], self.folder)

    def thresholds(self, false_alerts: float) -> NDArray[np.float64]:
        """Indexed by resolution."""
        return np.array([np.inf, *(s.threshold(false_alerts) for s in self.manifest.sensitivity)])

    def run(self, tensors: NDArray[Any]) -> NDArray[np.float32]:
        """tensors: samples x width. Returns samples x outputs."""
        return run_network(self._session, tensors) if len(tensors) else np.zeros((0, 0), np.float32)
