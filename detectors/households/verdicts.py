"""Each meter's class as a table, set against what its household declared."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import polars as pl

from detectors.households.model import HouseholdModel, Manifest
from detectors.households.tensor import Levels

# A declared class disagrees with the meter's use when it is not the likeliest, and is below this.
DOUBT = 0.2


def classes_of(
    model: HouseholdModel, batches: Iterable[tuple[Sequence[str], Sequence[Levels]]]
) -> pl.DataFrame:
    """`class` and `probability` are null for a meter without a week of hourly or finer readings."""
    names, ids = model.manifest.classes, list[str]()
    parts = [np.zeros((0, len(names)), np.float32)]
    for meter_ids, homes in batches:
        ids += meter_ids
        parts.append(model.probabilities(homes))
    chances = np.concatenate(parts)
    likeliest = pl.Series(names).gather(chances.argmax(1))
    columns = {
        "meter_id": pl.Series(ids, dtype=pl.String),
        "class": likeliest.set(pl.Series(np.isnan(chances[:, 0])), None),
        "probability": chances.max(1),
        **{f"p({name})": chances[:, at] for at, name in enumerate(names)},
    }
    return pl.DataFrame(columns).fill_nan(None).sort("meter_id")


def against_declared(
    table: pl.DataFrame, manifest: Manifest, declared: Mapping[str, str]
) -> pl.DataFrame:
    """Adds `declared` and `disagrees`, with the plainest disagreements first.

    `disagrees` is null where nothing was declared, or something that the model has no class for.
    """
    said = pl.col("meter_id").replace_strict(dict(declared), default=None, return_dtype=pl.String)
    meant = said.replace(manifest.synonyms)
    chance = pl.coalesce(pl.when(meant == name).then(f"p({name})") for name in manifest.classes)
    disagrees = pl.when(chance.is_not_null()).then((chance < DOUBT) & (meant != pl.col("class")))
    table = table.with_columns(declared=said, disagrees=disagrees)
    return table.sort(pl.when("disagrees").then(chance), nulls_last=True, maintain_order=True)


def summary(table: pl.DataFrame, manifest: Manifest) -> list[str]:
    counts = ", ".join(f"{(table['class'] == name).sum():,} {name!r}" for name in manifest.classes)
    lines = [f"Meters by {manifest.trait}: {counts}."]
    if unclassed := table["class"].null_count():
        lines.append(f"Without a week of hourly or finer readings, so no class: {unclassed:,}.")
    if "declared" in table.columns:
        doubted, checked = table["disagrees"].sum(), table["disagrees"].count()
        lines.append(f"Declared classes that disagree with use: {doubted:,} of {checked:,}.")
        strange = set(table["declared"].drop_nulls()) - {*manifest.classes, *manifest.synonyms}
        if strange:
            named = ", ".join(map(repr, sorted(strange)[:5]))
            lines.append(f"Not checked, since the model has no such class: {named}.")
    return lines
