"""Trains a detector on the user's homes, starting from the shipped weights."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np
import onnx
import torch
from torch import nn

from detectors.adapting.calibration import recalibrate, watch
from detectors.adapting.labelled_days import FaultLabels, labelled_days, without_faults
from detectors.faults.network import FaultNetwork
from detectors.faults.samples import Days
from detectors.faults.train import (
    borderline_samples,
    draw_days,
    fault_loss,
    fit_faults,
    save_faults,
)
from detectors.runtime import Detector, model_folder
from detectors.theft.network import TheftNetwork
from detectors.theft.train import fit_theft, save_theft
from detectors.training.fitting import Arrays, blend, fit
from detectors.training.homes import Home, split
from meterwatch.errors import InputError
from meterwatch.progress import console

Network = TypeVar("Network", bound=nn.Module)

HELD_OUT = 0.25
_EPOCH_EVENTS = 5000
_GENTLE_RATE = 5e-4
# With this many meter-years, or labelled days, the user's weights count as much as the shipped.
_EQUAL_YEARS, _EQUAL_LABELS = 50, 30
_LABELLED_SHARE, _MOST_REPEATS = 0.3, 20


@dataclass(frozen=True)
class Recipe:
    epochs: int | None = None
    seed: int = 0
    from_scratch: bool = False
    size: str = "small"

    @property
    def afresh(self) -> bool:
        return self.from_scratch or self.size != "small"

    @property
    def passes(self) -> int:
        return self.epochs or (20 if self.afresh else 6)


def shipped_network(name: str, network: Network) -> Network:
    """The network with the weights that the shipped ONNX file holds under their torch names."""
    graph = onnx.load(model_folder(name, None) / "model.onnx").graph
    stored = {each.name: onnx.numpy_helper.to_array(each) for each in graph.initializer}
    # The exporter keeps equal tensors once, and leaves out what only counts training steps.
    for node in graph.node:
        if node.op_type == "Identity" and node.input[0] in stored:
            stored[node.output[0]] = stored[node.input[0]]
    own = network.state_dict()
    wanted = [key for key in own if not key.endswith("num_batches_tracked")]
    network.load_state_dict(own | {key: torch.tensor(stored[key]) for key in wanted})
    return network.eval()


def _keep_part(tuned: nn.Module, shipped: nn.Module, share: float) -> None:
    """So that a few homes cannot undo what many taught."""
    blend(tuned, shipped, share)
    console.print(f"Started from the shipped weights, and kept {share:.0%} of the change.")


def divide(homes: Sequence[Home], seed: int) -> tuple[list[Home], list[Home]]:
    if len(homes) < 2:
        raise InputError(
            f"this needs two meters or more, since some are held out, and there are {len(homes)}"
        )
    fitting, held_out = split(homes, HELD_OUT, seed)
    console.print(f"Meters to fit on: {len(fitting):,}. Held out: {len(held_out):,}.")
    return fitting, held_out


def train_theft(homes: Sequence[Home], recipe: Recipe, out: Path) -> list[Home]:
    """Write `out/theft`. Returns the homes that were held out."""
    fitting, held_out = divide(homes, recipe.seed)
    run = fitting, recipe.passes, recipe.seed, recipe.size
    if recipe.afresh:
        save_theft(fit_theft(*run, thefts=_EPOCH_EVENTS), held_out, recipe.seed, out)
        return held_out
    network = shipped_network("theft", TheftNetwork())
    fit_theft(*run, thefts=_EPOCH_EVENTS, network=network, learning_rate=_GENTLE_RATE)
    _keep_part(network, shipped_network("theft", TheftNetwork()), _share(fitting))
    save_theft(network, held_out, recipe.seed, out)
    _lean_on_shipped_sensitivity("theft", held_out, out)
    return held_out


def train_faults(
    homes: Sequence[Home], labels: FaultLabels, recipe: Recipe, out: Path
) -> list[Home]:
    """Write `out/faults`. Returns the homes that were held out."""
    fitting, held_out = divide(homes, recipe.seed)
    known = labelled_days(fitting, labels)
    if labels and not len(known.days):
        raise InputError(
            "no labelled day can be learnt from: its meter must be among the readings and not held"
            " out, with three weeks of history before that day"
        )
    honest, honest_held = (
        [without_faults(h, labels) for h in part] for part in (fitting, held_out)
    )
    run = honest, recipe.passes, recipe.seed, _EPOCH_EVENTS
    if recipe.afresh:
        network = fit_faults(*run)
    else:
        network = shipped_network("faults", FaultNetwork())
        if not labels:
            fit_faults(*run, network=network, learning_rate=_GENTLE_RATE)
    if labels:
        _learn_labels(network, honest, known, recipe)
    if not recipe.afresh:
        _keep_part(
            network, shipped_network("faults", FaultNetwork()), _share(fitting, len(known.days))
        )
    save_faults(network, honest_held, recipe.seed, out)
    if not recipe.afresh:
        _lean_on_shipped_sensitivity("faults", honest_held, out)
    return held_out


def _learn_labels(network: FaultNetwork, honest: Sequence[Home], known: Days, how: Recipe) -> None:
    """Injected faults stay in the mix, or the kinds that have no labels would be forgotten."""
    rng = np.random.default_rng(how.seed)
    count = min(int(_LABELLED_SHARE * _EPOCH_EVENTS), _MOST_REPEATS * len(known.days))

    def draw() -> Arrays:
        tensors, classes, _, _ = draw_days(honest, _EPOCH_EVENTS // 2, rng)
        normal = rng.permutation(np.flatnonzero(classes == 0))[:_EPOCH_EVENTS]
        some = rng.permutation(len(known.days))[:count]
        made, made_classes = borderline_samples(
            np.concatenate([known.tensors[some], tensors[normal]]),
            np.concatenate([known.classes[some], classes[normal]]),
            1.0,
            int(rng.integers(2**31)),
        )
        again = rng.integers(len(known.days), size=count)
        classes = np.concatenate([classes, known.classes[again], made_classes])
        weights = np.ones(len(classes), np.float32)
        return np.concatenate([tensors, known.tensors[again], made]), classes, weights

    console.print(f"Labelled days to learn from: {len(known.days):,}.")
    fit(network, draw, fault_loss, how.passes, rng, 2 * _GENTLE_RATE)


def _share(homes: Sequence[Home], labelled: int = 0) -> float:
    years = sum(int(np.isfinite(home.wh[:, 0]).sum()) for home in homes) / 365.25
    evidence = years / _EQUAL_YEARS + labelled / _EQUAL_LABELS
    return evidence / (evidence + 1)


def _lean_on_shipped_sensitivity(name: str, held_out: Sequence[Home], out: Path) -> None:
    """A few held-out homes cannot measure a rate of a few alerts in a century."""
    tuned = Detector(name, out)
    recalibrate(tuned, watch(tuned, held_out), Detector(name).manifest.sensitivity, out)
