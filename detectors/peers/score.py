"""A meter's signs against its peers': the probability of a bypass, the loss, and the basis."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from onnxruntime import InferenceSession
from scipy.special import expit, logit

from detectors.days import DAILY, NO_DATA
from detectors.peers.signs import COUNT, DIRECTIONS, SIGNS, USE, Figures, Profiles, in_units
from detectors.runtime import open_network, run_network

FEWEST_PEERS = 8
# The share of meters that were bypassed before their first reading, which the score assumes.
PREVALENCE = 0.005
SHIPPED = Path(__file__).parent / "shipped"
_STRONGEST = 6


@dataclass(frozen=True)
class Comparison:
    """A meter with no peers has NaN for `usual`, and PREVALENCE as its probability."""

    own: Figures
    usual: Figures  # the median of its peers
    strengths: Figures  # in the peers' spreads, towards suspicion
    peers: NDArray[np.int64]
    daily: NDArray[np.bool_]

    def probabilities(self) -> NDArray[np.float64]:
        evidence = np.where(self.peers > 0, log_ratios(self.strengths, self.daily), 0)
        return np.asarray(expit(logit(PREVALENCE) + evidence))

    def hidden_kwh(self) -> NDArray[np.float64]:
        """A day's loss if it is bypassed: as much again as it records, or a tenth of its peers'.

        The gap to its peers is no nearer the truth, and would send the visits to small homes.
        """
        own, theirs = in_units(self.own[:, USE], USE), in_units(self.usual[:, USE], USE)
        return np.asarray(np.fmax(own, theirs / 10))


def compare(found: Profiles, among: NDArray[np.bool_] | None = None) -> Comparison:
    """A meter's peers are the others of its resolution, or those of them that are `among`."""
    usual, spread = np.full((2, *found.figures.shape), np.nan, np.float32)
    peers = np.zeros(len(usual), np.int64)
    for resolution in np.unique(found.resolution[found.resolution != NO_DATA]):
        group = found.resolution == resolution
        reference = found.figures[group if among is None else group & among]
        if len(reference) > FEWEST_PEERS:
            usual[group], spread[group] = _norms(reference)
            peers[group] = len(reference) - 1
    strengths = np.nan_to_num((found.figures - usual) * DIRECTIONS / spread).clip(-2, _STRONGEST)
    return Comparison(found.figures, usual, strengths, peers, found.resolution == DAILY)


def _norms(figures: Figures) -> tuple[Figures, Figures]:
    """Each sign's median, and its spread on the suspect side, which a few thieves do not move."""
    middle, edge = np.full((2, COUNT), np.nan, np.float32)
    for sign, values in enumerate((figures * DIRECTIONS).T):
        if len(known := values[values == values]):
            middle[sign], edge[sign] = np.quantile(known, [0.5, 0.84])
    return middle * DIRECTIONS, np.maximum(edge - middle, [sign.least_spread for sign in SIGNS])


@cache
def _network() -> InferenceSession:
    return open_network((SHIPPED / "model.onnx").read_bytes(), SHIPPED)


def log_ratios(strengths: Figures, daily: NDArray[np.bool_]) -> NDArray[np.float64]:
    """How much likelier the signs are on a bypassed meter than on an honest one."""
    both = run_network(_network(), strengths)
    return np.asarray(np.where(daily, both[:, 1], both[:, 0]), np.float64)


def basis(comparison: Comparison, rows: NDArray[np.int64]) -> list[str]:
    """For each of these meters, in words, the signs that do most to raise its probability."""
    strengths, daily = comparison.strengths[rows], comparison.daily[rows]
    without = [log_ratios(strengths * (np.arange(COUNT) != sign), daily) for sign in range(COUNT)]
    gains = (log_ratios(strengths, daily) - np.array(without)).T + 0.01 * strengths
    own, usual = (
        [_numbers(in_units(figures[rows, sign], sign)) for sign in range(COUNT)]
        for figures in (comparison.own, comparison.usual)
    )
    chosen = np.argsort(-np.where(strengths > 1, gains, -np.inf), axis=1)[:, :3].tolist()
    return [
        ", ".join(
            SIGNS[sign].words.format(own[sign][at], usual[sign][at])
            for sign in signs
            if strengths[at, sign] > 1
        )
        for at, signs in enumerate(chosen)
    ]


def _numbers(values: NDArray[np.float64]) -> list[str]:
    return [f"{value:.1f}" if 0 < value < 10 else f"{value:,.0f}" for value in values.tolist()]
