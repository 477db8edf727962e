"""Central training on mixtures, stopped early by the loss on held-out time."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from detectors.nilm import folders
from detectors.nilm.evaluate import ABLATIONS
from detectors.nilm.gan import TRAINED_STEPS, Game, Networks, examples, reconstruction_loss
from detectors.nilm.homes import Home
from detectors.nilm.mixtures.mixer import Mixer
from detectors.nilm.network import Generator
from meterwatch.errors import InputError
from meterwatch.progress import console, track

# Checks without a better validation loss, after which training stops.
PATIENCE = 8
# A new generator has nothing worth judging, so the discriminator joins after this share.
WARM_UP = 0.6


@dataclass(frozen=True)
class Recipe:
    steps: int
    seed: int = 0
    separable: bool = True
    adversarial: bool = True
    batch: int = 16  # below this, torch convolves by a slower method
    rate: float = 4e-3
    as_metered: float = 0.1  # the share of windows that are the homes' own, not mixtures
    checks: int = 20
    quiet: bool = False


def train(
    training: Sequence[Home],
    validation: Sequence[Home],
    recipe: Recipe,
    start: Networks | None = None,
) -> Networks:
    """Fit new networks, or go on with `start`, and return the best checkpoint."""
    torch.manual_seed(recipe.seed)
    networks = start or Networks(recipe.separable)
    game = Game(networks, tuning=start is not None)
    mixer = Mixer(training, recipe.seed, recipe.as_metered)
    held_out = Mixer(validation, recipe.seed + 1, min(recipe.as_metered + 0.3, 1))
    batches = [examples(*held_out.batch(8)) for _ in range(min(64, recipe.steps // 8 + 1))]
    best, best_weights, stale = validation_loss(networks.generator, batches), networks.weights(), 0
    for step in track(range(1, recipe.steps + 1), "Training", recipe.steps):
        done = step / (recipe.steps + 1)
        rate = recipe.rate * min(done / 0.02, 1, 1.4 * (1 - done))
        adversarial = recipe.adversarial and (start is not None or done > WARM_UP)
        game.step(*examples(*mixer.batch(recipe.batch)), rate, adversarial)
        if step * recipe.checks // recipe.steps == (step - 1) * recipe.checks // recipe.steps:
            continue
        loss = validation_loss(networks.generator, batches)
        if not recipe.quiet:
            console.print(f"Step {step:,} of {recipe.steps:,}: validation loss {loss:.4f}")
        if loss < best:
            best, best_weights, stale = loss, networks.weights(), 0
        elif (stale := stale + 1) == PATIENCE:
            break
    networks.set_weights(best_weights)
    return networks.eval()


def validation_loss(generator: Generator, batches: Sequence[tuple[Tensor, Tensor]]) -> float:
    generator.eval()
    losses = []
    with torch.inference_mode():
        for tensors, truth in batches:
            logits, kw = generator(tensors, TRAINED_STEPS)
            losses.append(reconstruction_loss(generator, logits, kw, truth))
    return float(torch.stack(losses).mean())


def train_folder(
    homes: Sequence[Home],
    folder: Path,
    steps: int,
    seed: int,
    start: Networks | None,
    ablation_steps: int,
) -> None:
    """Write the model, and the ablations if they are given any steps."""
    folder.mkdir(parents=True, exist_ok=True)
    parts = [home.part("training") for home in homes], [home.part("validation") for home in homes]
    if all(np.isnan(home.labels).all() for home in parts[0]):
        raise InputError("too few labels: none falls in the three fifths of the time that train")
    recipe = Recipe(steps, seed, rate=1.5e-3, as_metered=0.35) if start else Recipe(steps, seed)
    networks = train(*parts, recipe, start)
    # Those of an earlier model would be reported as this one's.
    shutil.rmtree(folder / "ablations", ignore_errors=True)
    folders.save(networks, folder)
    for name, title in ABLATIONS.items() if ablation_steps else ():
        console.print(f"Ablation: {title}")
        recipe = Recipe(ablation_steps, seed, name != "ordinary", name != "plain", checks=4)
        folders.save(train(*parts, recipe), folder / "ablations" / name, trainable=False)
