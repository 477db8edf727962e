"""One home's side of the training. Its readings, labels and scores never leave it."""

import numpy as np
import torch

from detectors.nilm.federation.labelling import self_labelled, withheld
from detectors.nilm.folders import in_torch
from detectors.nilm.gan import TRAINED_STEPS, Game, Networks, Weights, examples
from detectors.nilm.grid import DECODED
from detectors.nilm.homes import Home
from detectors.nilm.mixtures.mixer import Mixer
from detectors.nilm.scores import Score, score
from detectors.nilm.train import Recipe, train
from meterwatch.power_messages import Appliance

RATE = 3e-4
# The rest are mixtures, so that a home does not make the model forget appliances that it lacks.
AS_METERED = 0.6
# A home with no labels cannot tell when the model has improved.
RELABEL_ROUNDS = 5


class Member:
    def __init__(self, home: Home, withhold: float = 0.0) -> None:
        self._own = withheld(home.part("training"), withhold)
        self._validation = home.part("validation")
        self.labelled: Home | None = None
        self.samples = -(-int(np.isfinite(self._own.mains).sum()) // (2 * TRAINED_STEPS))
        self._least_error, self._rounds = np.inf, 0
        self._best_shared: Weights = {}

    def steps(self, epochs: int, batch_size: int) -> int:
        """An epoch is as many windows as cover the home's training time once."""
        return -(-epochs * self.samples // batch_size)

    def receive(self, networks: Networks) -> dict[Appliance, Score]:
        """Score the round's model on the validation time. The best yet is kept, and labels anew."""
        scores, error = self._validate(networks)
        if error < self._least_error if scores else self._rounds % RELABEL_ROUNDS == 0:
            self.labelled, self._least_error = self_labelled(self._own, networks), error
            self._best_shared = networks.weights()
        self._rounds += 1
        return scores

    def learn(self, networks: Networks, epochs: int, batch_size: int, seed: int) -> None:
        assert self.labelled
        practise(networks, [self.labelled], self.steps(epochs, batch_size), batch_size, seed)

    def personalise(self, networks: Networks, steps: int, seed: int) -> Networks:
        """Tune to the home's own labels, if any, unless some round's shared model errs less."""
        if not any(np.isnan(part.labels).all() for part in (self._own, self._validation)):
            # The shared model knows the mixtures, so nearly every window is the home's own.
            recipe = Recipe(steps, seed, rate=RATE, as_metered=0.9, checks=6, quiet=True)
            networks = train([self._own], [self._validation], recipe, networks)
        # The other homes can pull the shared model further away than tuning brings it back.
        if self._validate(networks)[1] > self._least_error:
            networks.set_weights(self._best_shared)
        return networks

    def _validate(self, networks: Networks) -> tuple[dict[Appliance, Score], float]:
        """The scores on the validation time, and the sum of their errors."""
        watts = in_torch(networks.generator).series(self._validation.mains, DECODED // 2)
        scores = score(self._validation.labels, watts)
        return scores, sum(found.mae_watts for found in scores.values())


def practise(networks: Networks, homes: list[Home], steps: int, batch_size: int, seed: int) -> None:
    torch.manual_seed(seed)
    game, mixer = Game(networks, tuning=True), Mixer(homes, seed, AS_METERED)
    for step in range(steps):
        # A new optimiser's first steps are too large, and its last leave noise in the weights.
        rate = RATE * min((step + 1) / 8, 1, 2 * (steps - step) / steps)
        game.step(*examples(*mixer.batch(batch_size)), rate)
