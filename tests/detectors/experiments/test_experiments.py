import numpy as np
import polars as pl
import pytest

from detectors.experiments.metrics import class_metrics, ranking_metrics
from detectors.experiments.theft import injected_customers
from detectors.training.homes import homes_from
from meterwatch.errors import InputError
from meterwatch.settings.detection import DetectionSettings
from producers.simulator import Simulation
from tests.detectors.commanding import meterwatch, sgcc_file, table


def test_map_divides_by_the_hits_so_precision_stands_beside_it():
    labels = np.zeros(300, int)
    labels[[0, 3, 149]] = 1
    assert ranking_metrics(labels, -np.arange(300.0)) == pytest.approx(
        {
            "AUC": 1 - (2 + 147) / (3 * 297),
            "MAP@100": (1 + 2 / 4) / 2,
            "MAP@200": (1 + 2 / 4 + 3 / 150) / 3,
            "PR-AUC": (1 + 2 / 4 + 3 / 150) / 3,
            "precision@100": 0.02,
        }
    )


def test_ties_do_not_profit_from_thieves_being_listed_first():
    assert ranking_metrics(np.arange(1000) < 100, np.zeros(1000))["precision@100"] < 0.2


def test_class_metrics_are_macro_averages():
    found = class_metrics(np.array([0, 0, 0, 1]), np.array([0, 0, 0, 0]))
    assert found == pytest.approx(
        {"accuracy": 0.75, "precision": 0.375, "recall": 0.5, "F1": 3 / 7}
    )


def test_evaluate_theft_ranks_beside_every_baseline(tmp_path, monkeypatch):
    monkeypatch.setattr("detectors.customers.train._BUDGET", 1)
    file, out = sgcc_file(tmp_path / "sgcc.csv", 300, 0), tmp_path / "out"
    rows = table(meterwatch("evaluate", "theft", file, "--folds", 1, "--out", out).stdout)
    assert list(rows) == [
        *("ResNet ensemble", "ResNet-DSCAttention"),
        *("LightGBM", "Wide & Deep CNN", "random forest", "SVM"),
    ]
    assert min(float(row["AUC"]) for row in rows.values()) > 0.9
    assert {path.name for path in out.iterdir()} == {"metrics.csv", "curves.png", "customers.png"}


def test_without_labels_a_tenth_of_the_windows_are_robbed():
    homes = homes_from([Simulation(15, 60, event_share=0).frame()], DetectionSettings())
    customers = injected_customers(homes, None, 0)
    assert (customers.weeks, len(set(customers.meter_ids))) == (8, 15)
    assert customers.thief.mean() == pytest.approx(0.1, abs=0.04)
    with pytest.raises(InputError, match="needs ten meters"):
        injected_customers(homes[:3], None, 0)


def test_evaluate_faults_crosses_ratios_with_methods(tmp_path, monkeypatch):
    monkeypatch.setattr("detectors.experiments.faults.RATIOS", (3, 1))
    Simulation(8, 120, event_share=0).frame().write_parquet(tmp_path / "homes.parquet")
    flags = "--days", 60, "--steps", 12, "--out", tmp_path / "out"
    meterwatch("evaluate", "faults", tmp_path / "homes.parquet", *flags)
    rows = pl.read_csv(tmp_path / "out/metrics.csv")
    assert rows["ratio"].to_list() == ["3:1"] * 5 + ["1:1"] * 5
    assert rows["classifier", "oversampling"][:5].rows() == [
        ("GRU", "none"),
        ("GRU", "GAN"),
        *((name, "Borderline-SMOTE") for name in ("GRU", "BiLSTM", "SVM")),
    ]
    assert rows["made"][:2].to_list() == [0, 5 * 15 * 3]
    assert rows["made"][2] > 0
    assert rows["recall"].min() > 1 / 6
    pictures = {path.name for path in (tmp_path / "out").glob("*.png")}
    assert pictures == {"days.png", "ratios.png", "confusion.png"}
