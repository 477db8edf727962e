"""Fits the peer network on real homes, honest and robbed from their first day.

python -m detectors.peers.train DATA    rewrites the shipped weights
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from numpy.typing import NDArray
from torch.nn.functional import softplus

from detectors.days import DAILY, HALF_HOURLY, HOURLY, SLOTS, YEAR
from detectors.export import export_network
from detectors.peers.network import PeerNetwork
from detectors.peers.score import PREVALENCE, SHIPPED, Comparison, compare
from detectors.peers.signs import Profiles, profiles
from detectors.theft.injection import THEFTS, pick_family, steal
from detectors.training.homes import Home, observe, split
from detectors.training.lives import another_life
from detectors.training.public import Populations, public_homes


@dataclass(frozen=True)
class Trial:
    """Honest homes, then robbed copies of them. Each is set against the honest ones."""

    homes: list[Home]
    families: list[str]  # empty for an honest home
    lost_kwh: NDArray[np.float64]  # a day

    @classmethod
    def of(cls, homes: Sequence[Home], copies: int, rng: Generator) -> "Trial":
        honest = [_window(home, rng) for home in homes if home.export_wh is None]
        cases = [(home, "", 0.0) for home in honest] + list(_robbed(honest * copies, rng))
        every, families, losses = zip(*cases, strict=True)
        return cls(list(every), list(families), np.array(losses))

    def compared(self, resolution: int) -> Comparison:
        parts, zero = [], np.zeros(1, np.int64)
        for home in (home.coarsened(resolution) for home in self.homes):
            summaries, _ = observe(home.wh, None, home.resolution)
            parts.append(profiles(summaries[None], zero, zero, zero + len(summaries) - 1))
        found = Profiles(*map(np.concatenate, zip(*parts, strict=True)))
        return compare(found, among=self.lost_kwh == 0)


def _window(home: Home, rng: Generator) -> Home:
    days = min(int(rng.choice([28, 120, YEAR])), len(home.wh))
    first = int(rng.integers(len(home.wh) - days + 1))
    return replace(home, wh=home.wh[first : first + days])


def _robbed(homes: Sequence[Home], rng: Generator) -> Iterator[tuple[Home, str, float]]:
    """Only thefts that hide a fifth or more of a home in use."""
    for home in homes:
        family = pick_family(rng, list(THEFTS))
        if np.isfinite(home.wh).mean() > 0.7 and (used := np.nanmean(home.wh)) > 20:
            metered = steal(home.wh, family, rng).round()
            if (lost := used - np.nanmean(metered)) > 0.2 * used:
                yield replace(home, wh=metered), family, float(lost) * SLOTS / 1000


def _sometimes_empty(home: Home, rng: Generator) -> Home:
    """The public homes were all lived in, and a real fleet's are not."""
    if rng.random() > 0.05:
        return home
    quiet = np.sort(home.wh, axis=1)[:, : rng.integers(8, 24)]
    return replace(home, wh=quiet[:, rng.integers(quiet.shape[1], size=SLOTS)])


def fit_peers(trials: Sequence[Trial], seed: int = 0, steps: int = 800) -> PeerNetwork:
    resolutions = (HALF_HOURLY, HOURLY, DAILY)
    compared = [trial.compared(resolution) for trial in trials for resolution in resolutions]
    robbed = np.concatenate([trial.lost_kwh > 0 for trial in trials for _ in resolutions])
    kept = np.concatenate([each.peers > 0 for each in compared])
    strengths = torch.tensor(np.concatenate([each.strengths for each in compared])[kept])
    head = torch.tensor(np.concatenate([each.daily for each in compared])[kept]).long()[:, None]
    thief = torch.tensor(robbed[kept])
    prior = float(np.log(PREVALENCE / (1 - PREVALENCE)))
    torch.manual_seed(seed)
    network = PeerNetwork()
    optimiser = torch.optim.Adam(network.parameters(), 0.04)
    for _ in range(steps):
        odds = network(strengths).gather(1, head)[:, 0] + prior
        loss = softplus(-odds[thief]).mean() + softplus(odds[~thief]).mean() / np.exp(prior)
        optimiser.zero_grad()
        (loss + 1e-3 * softplus(network.inner).square().sum()).backward()
        optimiser.step()
    return network


def swiss_halves(*sides: Populations) -> tuple[list[Home], list[Home]]:
    """The Swiss homes that the shipped weights are fitted on, and those that judge them."""
    return split([home for side in sides for home in side["swiss"]], 0.5, 0)


def ship(data: Path) -> None:
    rng, sides = np.random.default_rng(0), public_homes(data, 0)
    london = [home for side in sides for home in side["london"] * 4 + side["london_reshaped"]]
    lives = [_sometimes_empty(another_life(home, rng), rng) for home in london]
    groups = london, lives, swiss_halves(*sides)[0] * 3
    network = fit_peers([Trial.of(group, 2, rng) for group in groups])
    export_network(network, torch.zeros(4, network.inner.shape[0]), SHIPPED)


if __name__ == "__main__":
    ship(Path(sys.argv[1]))
