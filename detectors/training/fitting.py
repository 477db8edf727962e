"""The loop that fits a network to samples drawn afresh for each epoch."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch import Tensor, nn

from detectors.training.muon import Muon
from meterwatch.progress import track

Arrays = Sequence[NDArray[Any]]
BATCH = 256
_DECAY = 0.03
_MATRIX_LAYERS, _NARROWEST = (nn.Linear, nn.Conv2d), 16


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def fit(
    network: nn.Module,
    draw: Callable[[], Arrays],
    loss: Callable[..., Tensor],
    epochs: int,
    rng: Generator,
    learning_rate: float = 4e-3,
    muon: bool = False,
    batch_size: int = BATCH,
) -> None:
    """`draw` gives an epoch's inputs, then its targets. `loss` takes the outputs and targets.

    With `muon`, the hidden layers' matrices take Muon's steps, and only the rest AdamW's.
    """
    layers = [each for each in network.to(device()).modules() if type(each) in _MATRIX_LAYERS]
    hidden = [each.get_parameter("weight") for each in layers[:-1] if muon]
    hidden = [each for each in hidden if min(each.flatten(1).shape) >= _NARROWEST]
    others = [each for each in network.parameters() if all(each is not h for h in hidden)]
    optimiser, matrices = (
        torch.optim.AdamW(others, weight_decay=_DECAY, fused=True),
        Muon(hidden, _DECAY),
    )
    for epoch in track(range(epochs), "Training", epochs):
        arrays = [torch.from_numpy(array) for array in draw()]
        batches = torch.from_numpy(rng.permutation(len(arrays[0]))).split(batch_size)
        network.train()
        for at, batch in enumerate(batches):
            if len(batch) < 2:
                continue
            done = (epoch + (at + 1) / len(batches)) / epochs
            rate = learning_rate * min(done / 0.03, 1, 1.4 * (1 - done))
            optimiser.param_groups[0]["lr"] = rate
            inputs, *targets = (array[batch].to(device()) for array in arrays)
            network.zero_grad()
            loss(network(inputs), *targets).backward()
            nn.utils.clip_grad_norm_(network.parameters(), 1.0, foreach=True)
            optimiser.step()
            matrices.step(rate)
    network.eval()


def predict(network: nn.Module, tensors: NDArray[Any]) -> NDArray[np.float32]:
    network.to(device()).eval()
    with torch.inference_mode():
        batches = torch.from_numpy(tensors).split(BATCH)
        return torch.cat([network(batch.to(device())).cpu() for batch in batches]).numpy()


def keep_hard(logits: NDArray[np.floating], least: float, rng: Generator) -> NDArray[np.float32]:
    """A weight for each normal sample: 0 to leave it out, or the number that it stands for.

    Nearly all are plainly normal and teach nothing, so the more suspect are kept more often.
    """
    chance = np.clip(4 * np.exp(np.minimum(logits, 0)), least, 1)
    return np.asarray((rng.random(len(chance)) < chance) / chance, np.float32)


def blend(tuned: nn.Module, start: nn.Module, share: float) -> None:
    """Keep only `share` of the change from `start`. Both end on the CPU."""
    before = start.cpu().state_dict()
    for key, weights in tuned.cpu().state_dict().items():
        if weights.is_floating_point():
            weights.copy_(before[key].lerp(weights, share))
