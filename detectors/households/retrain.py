"""Retrains the shipped heating model: `python -m detectors.households.retrain DATA`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import typer
from sklearn.metrics import confusion_matrix

from detectors.days import HOURLY
from detectors.histories import read_homes
from detectors.households.model import NAME
from detectors.households.survey import Survey, survey_of
from detectors.households.train import fit_households, home_logits, save_households
from detectors.runtime import model_folder
from detectors.training.homes import Home, split
from meterwatch.settings.detection import DetectionSettings
from producers.files import ReadOptions

WEEKS = 7
OTHER = "other"
SYNONYMS = {
    "heat pump and boiler": "heat pump",
    **dict.fromkeys(["electric", "storage heaters"], "electric heating"),
    **dict.fromkeys(["gas", "oil", "wood", "pellets", "district heating"], OTHER),
}
# A London home is taken to heat with something else when winter raises its use by less than this.
_WINTER_RISE = 1.5


def heats_otherwise(home: Home) -> bool:
    daily = home.wh.sum(1)
    months = (home.first_day + np.arange(len(daily))).astype("M8[D]").astype("M8[M]").astype(int)
    winter, summer = (
        daily[np.isin(months % 12, own) & np.isfinite(daily)] for own in ([11, 0, 1], [5, 6, 7])
    )
    enough = min(len(winter), len(summer)) >= 60
    return enough and bool(np.median(winter) < _WINTER_RISE * np.median(summer))


def heating_survey(homes: list[Home], values: dict[str, str]) -> Survey:
    return replace(survey_of(homes, "heating", values, weeks=WEEKS), synonyms=SYNONYMS)


def _with_hourly(homes: list[Home]) -> list[Home]:
    return [*homes, *(home.coarsened(HOURLY) for home in homes)]


def retrain(data: Path, seed: int = 0) -> None:
    """Print the confusion matrices of a held-out third, then fit to all the homes."""
    files = data / "swiss/quarter_hourly.parquet", data / "london/half_hourly.parquet"
    homes = read_homes(files, ReadOptions(quiet=True), DetectionSettings())
    surveyed = pl.read_csv(data / "swiss/households.csv", infer_schema=False)
    london = set(pl.read_csv(data / "london/households.csv").filter(split="train")["meter_id"])
    values = {meter: SYNONYMS.get(v, v) for meter, v in surveyed["meter_id", "heating"].rows()}
    values |= {h.meter_id: OTHER for h in homes if h.meter_id in london and heats_otherwise(h)}
    homes = [home for home in homes if home.meter_id in values]

    fitting, held_out = split(homes, 1 / 3, seed)
    trial = fit_households(heating_survey(_with_hourly(fitting), values), seed=seed)
    for meters in held_out, [home.coarsened(HOURLY) for home in held_out]:
        unseen = heating_survey(meters, values)
        guesses = home_logits(trial, unseen)[:, 0].argmax(1)
        print(unseen.names, confusion_matrix(unseen.classes, guesses), sep="\n")

    survey = heating_survey(_with_hourly(homes), values)
    save_households(fit_households(survey, seed=seed), survey, model_folder(NAME, None))


if __name__ == "__main__":
    typer.run(retrain)
