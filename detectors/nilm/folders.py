"""A model folder: `model.onnx` to serve, `weights.npz` to train on from, and `model.json`."""

import zipfile
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from detectors.export import export_network
from detectors.manifests import read_model, write_model
from detectors.nilm.gan import Networks
from detectors.nilm.model import FORMAT, Disaggregator, Manifest
from detectors.nilm.network import Generator, Served
from detectors.nilm.tensor import CHANNELS, STEPS
from meterwatch.errors import InputError


def save(networks: Networks, folder: Path, trainable: bool = True) -> None:
    export_network(Served(networks.generator), torch.zeros(1, CHANNELS, STEPS), folder)
    if trainable:
        np.savez_compressed(folder / "weights.npz", allow_pickle=False, **networks.weights())
    write_model(folder, Manifest(separable=networks.generator.separable))


def load(folder: Path) -> Networks:
    networks = Networks(read_model(folder, "nilm", FORMAT, Manifest)[0].separable)
    try:
        with np.load(folder / "weights.npz", allow_pickle=False) as stored:
            networks.set_weights(dict(stored))
    except (OSError, EOFError, ValueError, TypeError, RuntimeError, zipfile.BadZipFile) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"cannot read the nilm weights in {folder}: {cause}") from None
    return networks


def in_torch(generator: Generator) -> Disaggregator:
    """Serve a generator that has not been exported."""
    served = Served(generator)

    def run(tensors: NDArray[np.float32]) -> NDArray[np.float32]:
        with torch.inference_mode():
            return np.ascontiguousarray(served.eval()(torch.from_numpy(tensors)))

    return Disaggregator(run, "unsaved")
