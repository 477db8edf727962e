import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import roc_auc_score

from detectors.customers.forest import bagged_forest, bagging, boosted_forest, boosting
from detectors.customers.model import CustomerModel
from detectors.customers.network import CustomerNetwork
from detectors.customers.resemblance import Resemblance, View
from detectors.customers.samples import labelled_customers
from detectors.customers.tensor import (
    BRIDGED,
    CHANNELS,
    CONTEXT,
    DROPOUTS,
    customer_tensors,
    window_end,
)
from detectors.customers.train import fit_customers, save_customers
from detectors.days import DAILY, SUMMARY_BYTES
from detectors.histories import read_homes
from detectors.labels import Verdict, theft_labels
from detectors.training.fitting import predict
from detectors.training.homes import Home, observe
from meterwatch.errors import InputError
from meterwatch.settings.detection import DetectionSettings
from producers.files import ReadOptions, read
from streams.scan import scan
from tests.detectors.commanding import meterwatch, sgcc_file, table

OPTIONS, SETTINGS = ReadOptions(quiet=True), DetectionSettings()


def customers_in(path):
    homes = read_homes([path], OPTIONS, SETTINGS)
    return labelled_customers(homes, theft_labels([path], None, OPTIONS))


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """The models folder, what training printed, and a file of other customers."""
    folder = tmp_path_factory.mktemp("customers")
    known = sgcc_file(folder / "known.csv", 240, 1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("detectors.customers.train._BUDGET", 2 * 240 * 4)
        result = meterwatch("train", "theft", known, "--out", folder / "models")
    return folder / "models", result.stdout, sgcc_file(folder / "others.csv", 120, 2)


def test_a_flag_column_trains_a_model_that_ranks_other_customers(trained):
    models, printed, others = trained
    assert [path.name for path in models.iterdir()] == ["customers"]
    assert float(table(printed)["96"]["AUC"]) > 0.95
    judged = table(meterwatch("evaluate", "theft", others, "--models", models).stdout)
    assert float(judged[str(models)]["AUC"]) > 0.95


def test_leads_ranks_by_the_model_and_scan_accepts_the_folder(trained, tmp_path):
    models, _, others = trained
    meterwatch("leads", others, "--all", "--models", models, "--out", tmp_path / "leads.csv")
    leads = pl.read_csv(tmp_path / "leads.csv")
    leads = leads.join(pl.read_csv(others), left_on="meter_id", right_on="CONS_NO")
    assert len(leads) == 120
    assert roc_auc_score(leads["FLAG"], leads["probability"]) > 0.95
    assert (
        meterwatch("scan", others, "--models", models).stdout == meterwatch("scan", others).stdout
    )


def test_a_fleet_is_scored_as_training_saw_it_whoever_is_beside_it(trained):
    models, _, others = trained
    model, customers = CustomerModel.find(models), customers_in(others)
    fleet = scan(read([others], OPTIONS), SETTINGS).fleet
    meters = fleet.meters.records[fleet.find(customers.meter_ids.tolist())]
    inputs = meters["summaries"], meters["first_day"], meters["newest_day"]
    found = model.probabilities(*inputs)
    odds = model.manifest.slope * model.logits(customers.tensors()) + model.manifest.intercept
    assert found.tolist() == expit(odds).tolist()
    assert model.probabilities(*(column[77:78] for column in inputs)) == found[77]
    assert found.mean() == pytest.approx(0.25, abs=0.06)
    assert np.isnan(model.probabilities(inputs[0], inputs[2] - 12, inputs[2])).all()


def test_onnx_equals_torch_and_a_seed_repeats(trained, tmp_path, monkeypatch):
    monkeypatch.setattr("detectors.customers.train._BUDGET", 1)
    customers = customers_in(trained[2])
    tensors = customers.tensors()
    first, second = (fit_customers(tensors, customers.thief, 4, epochs=3) for _ in range(2))
    assert first.logits.tolist() == second.logits.tolist()
    save_customers(first, customers, tmp_path)
    served = CustomerModel.find(tmp_path).logits(tensors)
    assert served == pytest.approx(predict(first.ensemble, tensors)[:, 0], abs=1e-4)


def test_the_forests_give_what_their_libraries_give():
    rng = np.random.default_rng(0)
    cells = rng.integers(0, 256, (400, 9)).astype(np.uint8)
    thief = cells[:, 0] + rng.normal(0, 60, 400) > cells[:, 1]
    boosted, bagged = (m.fit(cells.astype("f4"), thief) for m in (boosting(0, 20), bagging(0, 9)))
    ours = expit(predict(boosted_forest(boosted), cells)), predict(bagged_forest(bagged), cells)
    assert ours[0][:, 0] == pytest.approx(boosted.booster_.predict(cells), abs=1e-5)
    assert ours[1][:, 0] == pytest.approx(bagged.predict_proba(cells)[:, 1], abs=1e-5)


def test_the_paper_size_is_as_large_as_resnet18():
    network = CustomerNetwork("paper", 4).eval()
    assert 11e6 < sum(weights.numel() for weights in network.parameters()) < 13e6
    assert network(torch.zeros(2, 28 * CHANNELS + CONTEXT, dtype=torch.uint8)).shape == (2, 1)


def test_serving_needs_no_training_package():
    modules = "detectors.customers.model, detectors.adapting.calibration, streams.levels"
    check = f"import sys, {modules}; sys.exit(bool({{'torch', 'sklearn'}} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0


def test_an_unknown_format_is_refused(trained, tmp_path):
    shutil.copytree(trained[0], tmp_path, dirs_exist_ok=True)
    manifest = tmp_path / "customers/model.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format": 99}))
    with pytest.raises(InputError, match=r"holds format 99 .* up to format 2"):
        CustomerModel.find(tmp_path)
    assert CustomerModel.find(None) is CustomerModel.find(tmp_path / "customers") is None


def test_a_model_in_format_1_gives_the_scores_that_it_gave_then(trained):
    model = CustomerModel.find(Path(__file__).parents[2] / "stored/format_1")
    logits = model.logits(customers_in(trained[2]).tensors())[[0, 1, 2, 60, 118, 119]]
    assert logits == pytest.approx([6.5101, -7.5587, -7.6858, 3.0637, -6.3706, -6.7446], abs=1e-3)


def test_dropouts_are_marked_and_bridged():
    kwh = np.array([5, 0, 7, np.nan, 7, 0, 0, 0, *[7] * 20], np.float32)
    bridged = np.array([5, 6, 7, np.nan, *[7] * 24], np.float32)
    days = np.stack([observe(k[:, None] * 1000 / 48, None, DAILY)[0] for k in (kwh, bridged)])
    ours, theirs = customer_tensors(days)[:, -CONTEXT:]
    assert np.flatnonzero(ours[DROPOUTS:]).tolist() == [1, 3, 5, 7]
    assert ours[BRIDGED:DROPOUTS].tolist() == theirs[BRIDGED:DROPOUTS].tolist()


def test_the_kernel_machine_learns_what_no_single_column_shows():
    rng = np.random.default_rng(0)
    values = torch.tensor(rng.integers(2, size=(900, 4))).float()
    thief = values[:, :3].sum(1) % 2
    view = View(np.arange(4), np.ones(4), 1, 100)
    machine = Resemblance([view], values[:600], thief[:600], rng)
    assert ((machine(values[600:])[:, 0] > 0) == thief[600:]).all()


def test_what_follows_an_inspection_is_not_learnt_from():
    wh = np.full((60, 1), 100, np.float32)
    mended = np.where(np.arange(60)[:, None] < 40, wh, 3 * wh)
    homes = [Home(str(n), 700, mended if n % 2 else wh, None, DAILY) for n in range(30)]
    verdicts = {str(n): Verdict(bool(n % 2), 740) for n in range(30)}
    assert len(np.unique(labelled_customers(homes, verdicts).tensors(), axis=0)) == 1
    with pytest.raises(InputError, match=r"needs 15 thieves .* there are 14 and 15"):
        labelled_customers(homes[:-1], verdicts)


def test_a_gap_differs_from_a_zero():
    wh = np.array([np.nan, 0, *[100] * 19], np.float32)[:, None]
    tensor = customer_tensors(observe(wh, None, DAILY)[0][None])[0]
    assert (tensor[:3] > 0).tolist() == [False, True, True]
    assert not customer_tensors(np.zeros((1, 21, SUMMARY_BYTES), np.uint8))[
        0, : 21 * CHANNELS
    ].any()


@given(st.integers(7000, 40_000), st.integers(0, 6))
def test_a_window_ends_on_its_weekday_near_the_newest_day(newest, weekday):
    (end,) = window_end(np.array([newest]), weekday)
    assert end % 7 == weekday
    assert -4 <= end - newest <= 2
