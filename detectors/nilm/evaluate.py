"""A model's scores on labelled homes, beside the baselines and its ablations."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from detectors.nilm.baselines import Classics
from detectors.nilm.grid import Watts
from detectors.nilm.homes import Home
from detectors.nilm.model import Disaggregator
from detectors.nilm.scores import Score, score
from meterwatch.power_messages import APPLIANCES, Appliance
from meterwatch.progress import track

Scores = dict[Appliance, Score]
# Subfolders of a model's `ablations`. All three train for the same, shorter, time.
ABLATIONS = {
    "light": "GAN, short run",
    "ordinary": "Trad-GAN, short run",
    "plain": "no adversarial loss, short run",
}


def evaluate(
    homes: Sequence[Home], folder: Path, hop: int, fitted_on: Sequence[Home]
) -> dict[str, dict[str, Scores]]:
    """By home, then method. The classic methods learn their levels from `fitted_on`."""
    folders = {"GAN": folder} | {
        title: folder / "ablations" / name
        for name, title in ABLATIONS.items()
        if (folder / "ablations" / name).is_dir()
    }
    classics = Classics(fitted_on)
    methods: dict[str, Callable[[Watts], Watts]] = {
        title: partial(Disaggregator.load(place).series, hop=hop)
        for title, place in folders.items()
    }
    methods |= {"combinatorial": classics.combinatorial, "FHMM": classics.factorial}
    return {
        home.name: {title: score(home.labels, run(home.mains)) for title, run in methods.items()}
        | _constants(home)
        for home in track(homes, "Evaluating", len(homes))
    }


def _constants(home: Home) -> dict[str, Scores]:
    """No constant has a smaller absolute error than the median."""
    known = [label[~np.isnan(label)] for label in home.labels]
    medians = np.array([[np.median(label) if len(label) else 0] for label in known], np.float32)
    return {
        "always zero": score(home.labels, np.zeros_like(home.labels)),
        "best constant": score(home.labels, np.broadcast_to(medians, home.labels.shape)),
    }


def held_out_scores(model: Disaggregator, home: Home, hop: int) -> Scores:
    """On the fifth of the home's time that training never sees."""
    return score(home.part("test").labels, model.series(home.mains, hop))


def mean_of(scores: Mapping[Appliance, Score], figure: str, lighting: bool = True) -> float | None:
    """Over the appliances that have that figure. The published means leave lighting out."""
    names = APPLIANCES if lighting else APPLIANCES[:-1]
    values = [getattr(scores[name], figure) for name in names if name in scores]
    found = [value for value in values if value is not None]
    return float(np.mean(found)) if found else None
