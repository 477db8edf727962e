"""Central training on mixtures, stopped early by the loss on held-out time."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from detectors.nilm.gan import TRAINED_STEPS, Game, Networks, examples, reconstruction_loss
from detectors.nilm.homes import Home
from detectors.nilm.mixtures import Mixer
from detectors.nilm.network import Generator
from meterwatch.progress import console, track

BATCH = 12
CHECKS = 20
# Checks without a better validation loss, after which training stops.
PATIENCE = 8


@dataclass(frozen=True)
class Recipe:
    steps: int
    seed: int = 0
    separable: bool = True
    adversarial: bool = True


def train(homes: Sequence[Home], recipe: Recipe, start: Networks | None = None) -> Networks:
    """Fit to the homes' training time, from `start` if given, and return the best checkpoint."""
    torch.manual_seed(recipe.seed)
    networks = start or Networks(recipe.separable)
    game, peak_rate = Game(networks, recipe.adversarial), 1.5e-3 if start else 6e-3
    mixer = Mixer([home.part("training") for home in homes], recipe.seed)
    held_out = Mixer([home.part("validation") for home in homes], recipe.seed + 1, as_metered=0.4)
    validation = [examples(*held_out.batch(8)) for _ in range(min(64, recipe.steps // 10 + 1))]
    best, best_weights = validation_loss(networks.generator, validation), networks.weights()
    stale = 0
    for step in track(range(1, recipe.steps + 1), "Training", recipe.steps):
        done = step / (recipe.steps + 1)
        game.step(*examples(*mixer.batch(BATCH)), peak_rate * min(done / 0.02, 1, 1.4 * (1 - done)))
        if step * CHECKS // recipe.steps == (step - 1) * CHECKS // recipe.steps:
            continue
        loss = validation_loss(networks.generator, validation)
        console.print(f"Step {step:,} of {recipe.steps:,}: validation loss {loss:.4f}")
        if loss < best:
            best, best_weights, stale = loss, networks.weights(), 0
        elif (stale := stale + 1) == PATIENCE:
            console.print("Stopping early: the validation loss no longer falls.")
            break
    networks.set_weights(best_weights)
    return networks.eval()


def validation_loss(generator: Generator, batches: Sequence[tuple[Tensor, Tensor]]) -> float:
    generator.eval()
    with torch.inference_mode():
        losses = [
            reconstruction_loss(generator, *generator(tensors, TRAINED_STEPS), truth)
            for tensors, truth in batches
        ]
    return float(torch.stack(losses).mean())
