"""A torch network as the ONNX file of a model folder."""

import warnings
from pathlib import Path

import torch
from torch import Tensor, nn


def export_network(network: nn.Module, example: Tensor, folder: Path) -> None:
    """Write `model.onnx`, whose input `tensors` takes any number of rows like `example`'s."""
    folder.mkdir(parents=True, exist_ok=True)
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter keeps a GRU as one operator, and writes no source paths.
        torch.onnx.export(
            network.cpu().eval(),
            (example,),
            folder / "model.onnx",
            dynamo=False,
            do_constant_folding=False,  # parameters keep their names, for training on from them
            opset_version=18,
            input_names=["tensors"],
            output_names=["outputs"],
            dynamic_axes={"tensors": {0: "samples"}, "outputs": {0: "samples"}},
        )
