"""The ResNet paper's experiment: ranking customers, beside its baselines and LightGBM."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.preprocessing import QuantileTransformer
from sklearn.svm import SVC

from detectors.customers.forest import boosting
from detectors.customers.model import CustomerModel
from detectors.customers.network import wide_columns
from detectors.customers.samples import Customers, labelled_customers
from detectors.customers.tensor import FEWEST_DAYS, whole_days, whole_kwh
from detectors.customers.train import fit_customers, theft_loss
from detectors.experiments.baselines import WideAndDeep
from detectors.experiments.metrics import ranking_metrics
from detectors.labels import Verdict
from detectors.theft.injection import THEFTS, pick_family
from detectors.theft.samples import Metering
from detectors.training.fitting import BATCH, fit, predict
from detectors.training.homes import Home
from detectors.training.lives import another_life
from meterwatch.errors import InputError
from meterwatch.progress import console

OURS, RESNET = "ResNet ensemble", "ResNet-DSCAttention"
_INJECTED_WEEKS, _INJECTED_SHARE = 12, 0.1
# An SVM's cost grows with the square of its samples.
_SVM_SAMPLES = 3000


@dataclass(frozen=True)
class Outcome:
    customers: Customers
    thief: NDArray[np.int64]  # of the customers that were scored
    scores: dict[str, NDArray[np.float64]]

    def rows(self) -> list[dict[str, object]]:
        return [
            {"model": name, **ranking_metrics(self.thief, s)} for name, s in self.scores.items()
        ]


def injected_customers(homes: Sequence[Home], weeks: int | None, seed: int) -> Customers:
    """Windows of the homes' other lives. In a tenth, a theft begins within the first two thirds."""
    rng = np.random.default_rng(seed)
    weeks = min(
        weeks or _INJECTED_WEEKS, int(np.median([len(home.wh) for home in homes] or [0])) // 7
    )
    homes = [home for home in homes if len(home.wh) >= 7 * weeks]
    found: list[tuple[str, NDArray[np.uint8], int]] = []
    count = int(np.clip(40 * len(homes), 600, 4000))
    for _ in range(count if weeks >= 3 else 0):
        life = another_life(homes[int(rng.integers(len(homes)))], rng)
        meter, end = Metering(life, life.resolution, 1), rng.integers(7 * weeks, len(life.wh) + 1)
        # Honest windows pass the same test, so that nothing but the theft sets the two apart.
        onset = end - rng.integers(7 * weeks // 3, 7 * weeks + 1)
        robbed = meter.rob(int(onset), int(end), pick_family(rng, tuple(THEFTS)), rng)
        thief = rng.random() < _INJECTED_SHARE
        days = (robbed[0] if robbed and thief else meter.summaries)[end - 7 * weeks : end]
        if robbed and whole_days(days).sum() >= FEWEST_DAYS:
            found.append((life.meter_id, days.copy(), int(thief)))
    if len({meter_id for meter_id, _, thief in found if thief}) < 10:
        raise InputError(
            "injecting thefts needs ten meters or more with three weeks of readings and over"
            " 1 kWh a day"
        )
    ids, windows, thieves = (np.array(column) for column in zip(*found, strict=True))
    console.print(f"No labels, so {thieves.sum():,} of {len(ids):,} windows get an injected theft.")
    return Customers(ids, windows, thieves, 0)


def theft_experiment(
    customers: Customers, folds: int, size: str, epochs: int | None, seed: int
) -> Outcome:
    """With one fold, a fifth of the customers is held out, as in the paper's single split."""
    tensors, kwh, thief = customers.tensors(), whole_kwh(customers.days), customers.thief
    wide = tensors[:, wide_columns(customers.weeks).numpy()].astype(np.float32)
    folding = StratifiedGroupKFold(5 if folds == 1 else folds, shuffle=True, random_state=seed)
    splits = list(folding.split(thief, thief, customers.meter_ids))[:folds]
    parts = []
    for at, (known, held) in enumerate(splits):
        console.print(f"Fold {at + 1} of {folds}")
        fitted = fit_customers(tensors[known], thief[known], customers.weeks, size, epochs, seed)
        ours, resnet = predict(fitted.ensemble, tensors[held]).T
        boosted = boosting(seed).fit(wide[known], thief[known]).booster_.predict(wide[held])
        others = _baselines(kwh[known], thief[known], kwh[held], seed)
        parts.append({OURS: ours, RESNET: resnet, "LightGBM": np.asarray(boosted), **others})
    scores = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return Outcome(customers, thief[np.concatenate([held for _, held in splits])], scores)


def judge_trained(homes: Sequence[Home], verdicts: Mapping[str, Verdict], models: Path) -> Outcome:
    model = CustomerModel.find(models)
    if model is None:
        raise InputError(f"{models} holds no model that was trained on labels; try --injected")
    customers = labelled_customers(homes, verdicts, model.manifest.weeks, model.manifest.weekday)
    logits = model.logits(customers.tensors()).astype(np.float64)
    return Outcome(customers, customers.thief, {str(models): logits})


def _baselines(
    kwh: NDArray[np.float32], thief: NDArray[np.int64], unseen_kwh: NDArray[np.float32], seed: int
) -> dict[str, NDArray[np.float64]]:
    """On daily totals, as in the paper: quantiles of the training values, and 0 for a gap."""
    rng = np.random.default_rng(seed)
    torch.manual_seed(seed)
    ranks = QuantileTransformer(random_state=seed).fit(kwh.reshape(-1, 1))
    days, unseen = (
        np.nan_to_num(ranks.transform(part.reshape(-1, 1)).reshape(part.shape)).astype(np.float32)
        for part in (kwh, unseen_kwh)
    )
    forest = RandomForestClassifier(min_samples_leaf=5, max_samples=0.5, random_state=seed)
    each = [rng.permutation(np.flatnonzero(thief == label)) for label in (0, 1)]
    some = np.concatenate([rows[: _SVM_SAMPLES // 2] for rows in each])
    machine = SVC(class_weight="balanced").fit(days[some], thief[some])
    network = WideAndDeep(days.shape[1] // 7)
    epochs = max(10, 300 * BATCH // len(days))
    fit(network, lambda: (4 * days - 2, thief), theft_loss, epochs, rng, 3e-3)
    return {
        "Wide & Deep CNN": predict(network, 4 * unseen - 2)[:, 0].astype(np.float64),
        "random forest": forest.fit(days, thief).predict_proba(unseen)[:, 1],
        "SVM": machine.decision_function(unseen),
    }
