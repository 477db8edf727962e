"""Trains the labelled theft model: a few members, each a ResNet, two forests and a kernel machine.

Each member leaves out a different fifth of the customers, and those scores calibrate the whole.
"""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import logit
from sklearn.model_selection import StratifiedKFold
from torch import Tensor, nn
from torch.nn import functional

from detectors.customers.forest import Forest, bagged_forest, bagging, boosted_forest, boosting
from detectors.customers.model import FORMAT, NAME, Manifest
from detectors.customers.network import CustomerNetwork, wide_columns
from detectors.customers.resemblance import Resemblance, View
from detectors.customers.samples import Customers
from detectors.customers.tensor import (
    BRIDGED,
    CONTEXT,
    DROPOUTS,
    MEDIAN_AT,
    OVERALL,
    RECENT_DAYS,
    STANDARD,
)
from detectors.export import export_network
from detectors.manifests import write_model
from detectors.training.fitting import BATCH, fit, predict
from detectors.training.sensitivity import platt

FIFTHS = 5
# There are as many members as fit this many customer-weeks, so a large file still takes minutes.
_BUDGET = 500_000
_BAGGED_TREES = 300
_FEWEST_STEPS = 40
_QUANTILE_SAMPLES = 4000


class Member(nn.Module):
    def __init__(
        self, network: CustomerNetwork, boosted: Forest, bagged: Forest, kernel: Resemblance
    ) -> None:
        super().__init__()
        self.network, self.boosted, self.bagged, self.kernel = network, boosted, bagged, kernel

    def forward(self, tensors: Tensor) -> Tensor:
        """Returns samples x 4 probabilities, the ResNet's first."""
        wide = tensors[:, self.network.wide]
        parts = self.network(tensors).sigmoid(), self.boosted(wide).sigmoid(), self.bagged(wide)
        return torch.cat([*parts, self.kernel(ranked_context(self.network, tensors)).sigmoid()], 1)


class Ensemble(nn.Module):
    def __init__(self, members: Sequence[nn.Module]) -> None:
        super().__init__()
        self.members = nn.ModuleList(members)

    def forward(self, tensors: Tensor) -> Tensor:
        """Returns samples x 2 logits: that of all the parts, and that of the ResNets alone."""
        parts = torch.stack([member(tensors) for member in self.members]).mean(0)
        chances = torch.stack([parts.mean(1), parts[:, 0]], 1).clamp(1e-6, 1 - 1e-6)
        return (chances / (1 - chances)).log()


class Fitted(NamedTuple):
    ensemble: Ensemble
    # The customers that some member left out, and that member's logit for each.
    held_out: NDArray[np.int64]
    logits: NDArray[np.float32]


def theft_loss(logits: Tensor, thief: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits[:, 0], thief.float())


def fit_network(
    tensors: NDArray[np.uint8],
    thief: NDArray[np.int64],
    weeks: int,
    size: str,
    epochs: int | None,
    seed: int,
) -> CustomerNetwork:
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    network = CustomerNetwork(size, weeks)
    network.quantiles.fit(tensors[rng.permutation(len(tensors))[:_QUANTILE_SAMPLES]])
    network.prior.fill_(logit(thief.mean()))
    # A few weeks hold so little that a network soon learns the customers by heart.
    epochs, rate = epochs or (4 if weeks <= 8 else 8), 3e-3 if size == "small" else 5e-4
    batch = int(np.clip(len(thief) * epochs // _FEWEST_STEPS, 4, BATCH))
    fit(network, lambda: (tensors, thief), theft_loss, epochs, rng, rate, True, batch)
    return network


def ranked_context(network: CustomerNetwork, tensors: Tensor) -> Tensor:
    """The context as normal scores, but each dropout as 1."""
    scores = network.quantiles(tensors)[:, -CONTEXT : DROPOUTS - CONTEXT].clamp(-2.5, 2.5)
    return torch.cat([scores, (tensors[:, DROPOUTS - CONTEXT :] > 0).float()], 1)


def fit_kernel(
    network: CustomerNetwork, tensors: NDArray[np.uint8], thief: NDArray[np.int64], seed: int
) -> Resemblance:
    """Customers are alike in their dropouts, in their figures, or in the course of their days."""
    size = BRIDGED + MEDIAN_AT
    views = [
        View(np.r_[DROPOUTS:CONTEXT, size], np.r_[np.full(RECENT_DAYS, 0.8), 0.3], 1, 900),
        View(OVERALL, np.full(len(OVERALL), 0.1), 1, 400),
        View(np.r_[BRIDGED:STANDARD], np.full(STANDARD - BRIDGED, 0.1), 0.7, 200),
        View(np.r_[STANDARD:DROPOUTS, size], np.r_[np.full(RECENT_DAYS, 0.14), 0.35], 0.7, 500),
    ]
    values = ranked_context(network.cpu(), torch.from_numpy(tensors))
    return Resemblance(views, values, torch.from_numpy(thief).float(), np.random.default_rng(seed))


def fit_customers(
    tensors: NDArray[np.uint8],
    thief: NDArray[np.int64],
    weeks: int,
    size: str = "small",
    epochs: int | None = None,
    seed: int = 0,
) -> Fitted:
    count = int(np.clip(_BUDGET // (len(thief) * weeks), 1, FIFTHS)) if size == "small" else 1
    splits = StratifiedKFold(FIFTHS, shuffle=True, random_state=seed).split(thief, thief)
    wide = tensors[:, wide_columns(weeks).numpy()].astype(np.float32)
    members, held_out, logits = [], [], []
    for at, (fitting, held) in enumerate(islice(splits, count)):
        own_seed, known = FIFTHS * seed + at, (wide[fitting], thief[fitting])
        network = fit_network(tensors[fitting], thief[fitting], weeks, size, epochs, own_seed)
        member = Member(
            network,
            boosted_forest(boosting(own_seed).fit(*known)),
            bagged_forest(bagging(own_seed, _BAGGED_TREES // count).fit(*known)),
            fit_kernel(network, tensors[fitting], thief[fitting], own_seed),
        )
        members.append(member)
        held_out.append(held)
        logits.append(predict(Ensemble([member]), tensors[held])[:, 0])
    return Fitted(Ensemble(members), np.concatenate(held_out), np.concatenate(logits))


def save_customers(fitted: Fitted, customers: Customers, out: Path) -> None:
    """Write `out/customers`."""
    example = Customers(customers.meter_ids, customers.days[:2], customers.thief, 0).tensors()
    export_network(fitted.ensemble, torch.from_numpy(example), out / NAME)
    thief, prevalence = customers.thief[fitted.held_out] > 0, float(customers.thief.mean())
    line = platt(fitted.logits[~thief], fitted.logits[thief], prevalence)
    window = customers.weeks, customers.weekday
    write_model(out / NAME, Manifest(FORMAT, NAME, *window, round(prevalence, 6), *line))
