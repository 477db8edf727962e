import hashlib
import io

import numpy as np
import polars as pl
import pytest
import torch

from detectors.codes import UNKNOWN
from detectors.histories import read_homes
from detectors.households.model import FORMAT, HouseholdModel, Manifest
from detectors.households.network import Eigenvectors, HouseholdNetwork
from detectors.households.survey import Survey, levels_of, survey_of
from detectors.households.tensor import heaviest_weeks, week_tensors
from detectors.households.train import best_share, fit_households, fit_wide, save_households
from detectors.households.verdicts import against_declared
from detectors.households.wide import inputs_of
from detectors.labels import trait_labels
from detectors.training.fitting import predict
from meterwatch.errors import InputError
from meterwatch.settings import load_settings
from producers.files import ReadOptions, read
from streams.scan import scan
from streams.worker.app import connect_services
from tests.detectors.commanding import meterwatch, table
from tests.streams.engine.driving import home, series

OPTIONS = ReadOptions(quiet=True)


def street(path, numbers):
    """Three weeks of homes. Those with odd numbers charge storage heaters at night."""
    night = 2.0 * (np.arange(48) < 12)
    frames = [series(home(21, n) + night * (n % 2), meter_id=f"H{n:02d}") for n in numbers]
    pl.concat(frames).write_parquet(path)
    return path


def classify(*arguments):
    return pl.read_csv(io.StringIO(meterwatch("classify", *arguments).stdout))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("households")
    street(folder / "known.parquet", range(22))
    street(folder / "others.parquet", range(30, 34))
    rows = "".join(f"H{n:02d},{'Storage' if n % 2 else 'gas'},flat\n" for n in range(18))
    (folder / "survey.csv").write_text(f"meter_id,heating,dwelling\n{rows}H18,peat,flat\n")
    labels = "--labels", folder / "survey.csv", "--column", "heating", "--steps", 20
    result = meterwatch("train", "households", folder / "known.parquet", *labels, "--out", folder)
    assert "Left out for having under 8 homes: 1 'peat'." in result.stderr
    return folder


@pytest.fixture(scope="module")
def homes(folder):
    return read_homes([folder / "known.parquet"], OPTIONS, load_settings())


def test_a_survey_teaches_the_classes_of_other_homes(folder):
    found = classify(folder / "others.parquet", "--models", folder)
    assert found.columns == ["meter_id", "class", "probability", "p(gas)", "p(storage)"]
    assert found["class"].to_list() == ["gas", "storage", "gas", "storage"]


def test_declared_classes_that_disagree_come_first(folder, tmp_path):
    declared = tmp_path / "declared.csv"
    declared.write_text("meter_id,tariff,heating\nH30,a,Gas\nH31,a,=peat\nH33,b,gas\n")
    found = classify(folder / "others.parquet", "--models", folder, "--declared", declared)
    assert found.select("meter_id", "declared", "disagrees").rows() == [
        ("H33", "gas", True),
        ("H30", "gas", False),
        ("H31", "'=peat", None),
        ("H32", None, None),
    ]


def test_a_near_miss_is_no_disagreement_and_synonyms_count():
    manifest = Manifest(1, "households", "heating", ["a", "b"], 7, {"bee": "b"})
    chances = {"p(a)": [0.7, 0.9], "p(b)": [0.3, 0.1]}
    found = pl.DataFrame({"meter_id": ["1", "2"], "class": "a", **chances})
    found = against_declared(found, manifest, {"1": "b", "2": "bee"})
    assert found.select("meter_id", "disagrees").rows() == [("2", True), ("1", False)]


def test_daily_meters_and_short_histories_get_no_class(tmp_path):
    daily = series(home(30).sum(1), minutes=1440, meter_id="daily")
    pl.concat([daily, series(home(6), meter_id="new")]).write_parquet(tmp_path / "few.parquet")
    result = meterwatch("classify", tmp_path / "few.parquet")
    assert result.stdout.splitlines()[1:] == ["daily,,,,,", "new,,,,,"]
    assert "so no class: 2." in result.stderr


def test_the_live_fleet_gets_the_classes_of_its_files(folder, redis, prefix, kafka):
    settings = load_settings(redis=redis.url, prefix=prefix, brokers=kafka.brokers, partitions=1)
    fleet = scan(read([folder / "others.parquet"], OPTIONS), settings).fleet
    services, streams = connect_services(settings)
    services.mirror(streams[0], 0).replace(fleet, 0)
    live = classify("--redis", redis.url, "--prefix", prefix)
    assert live.equals(classify(folder / "others.parquet"))


def test_the_shipped_model_tells_three_plain_cases_apart(tmp_path):
    rng = np.random.default_rng(0)
    loads = {
        "a: heaters on their own meter": 0.03
        + 4 * (np.arange(4, 52) % 48 < rng.integers(8, 18, (21, 1))),
        "b: a cycling compressor": home(21) + 1.2 * (rng.random((21, 48)) < 0.5),
        "c: no heating": home(21),
    }
    frames = [series(kwh, meter_id=name) for name, kwh in loads.items()]
    pl.concat(frames).write_parquet(tmp_path / "three.parquet")
    found = classify(tmp_path / "three.parquet")
    assert found["class"].to_list() == ["electric heating", "heat pump", "other"]


def test_onnx_equals_torch_whoever_is_scored_beside_a_home(folder, homes, tmp_path):
    survey = survey_of(homes, *trait_labels(folder / "survey.csv", "heating", OPTIONS), ["gas"])
    assert survey.names == ["gas", "not gas"]
    pair = fit_households(survey, 5)
    save_households(pair, survey, tmp_path / "households")
    model, tensors = HouseholdModel(tmp_path), week_tensors(survey.homes[0])
    assert model.logits(tensors) == pytest.approx(predict(pair, tensors)[:, 0], abs=1e-4)
    levels = [levels_of(each) for each in homes]
    assert (
        model.probabilities(levels)[17].tolist() == model.probabilities(levels[17:18])[0].tolist()
    )


def test_one_class_or_an_absent_value_is_refused(folder, homes):
    labels = trait_labels(folder / "survey.csv", "dwelling", OPTIONS)
    with pytest.raises(InputError, match=r"needs two classes .* there are: 19 'flat'"):
        survey_of(homes, *labels)
    with pytest.raises(InputError, match="no home has 'villa' as its dwelling"):
        survey_of(homes, *labels, ["villa"])


def test_evaluate_compares_the_papers_baselines(folder, tmp_path):
    labels = "--labels", folder / "survey.csv", "--column", "heating"
    flags = "--folds", 2, "--steps", 15, "--out", tmp_path
    rows = table(
        meterwatch("evaluate", "households", folder / "known.parquet", *labels, *flags).stdout
    )
    assert list(rows) == ["AEW-GCN with wide part", "AEW-GCN", "wide part", "CNN", "PCA+SVM", "SVM"]
    assert rows["AEW-GCN with wide part"]["balanced accuracy"] == rows["SVM"]["F1"] == "1.000"
    assert {path.name for path in tmp_path.iterdir()} == {"metrics.csv", "confusion.png"}


def test_the_signs_of_the_eigenvectors_do_not_matter():
    torch.manual_seed(0)
    network = HouseholdNetwork(3).eval()
    nodes, laplacian = network.graph(torch.randint(200, (2, 7, 48)))
    assert torch.allclose(laplacian, laplacian.mT)
    basis, signs = Eigenvectors.apply(laplacian), torch.tensor([1, -1, -1, 1, 1, -1, 1])
    logits = [network.classifier(nodes, laplacian, each) for each in (basis, basis * signs)]
    assert torch.allclose(*logits, atol=1e-6)


def test_the_eigenvectors_gradient_is_true_apart_and_finite_together():
    torch.manual_seed(0)
    weights, noise = torch.randn(2, 4, 4, dtype=torch.double)

    def gradient(vectors_of, matrix):
        matrix = matrix.double().requires_grad_()
        return torch.autograd.grad((vectors_of(matrix).square() * weights).sum(), matrix)[0]

    apart = 10 * torch.arange(4).diag() + noise + noise.T
    true = gradient(lambda matrix: torch.linalg.eigh(matrix).eigenvectors, apart)
    assert torch.allclose(gradient(Eigenvectors.apply, apart), (true + true.T) / 2, atol=1e-4)
    assert gradient(Eigenvectors.apply, torch.eye(4)).isfinite().all()


def test_the_heaviest_weeks_are_kept_in_order_and_gaps_passed_over():
    levels = np.repeat(np.array([90, UNKNOWN, 10, 70, 50], np.uint8), 7 * 48).reshape(-1, 48)
    assert heaviest_weeks(levels, 3)[:, 0, 0].tolist() == [90, 70, 50]


def test_format_1_keeps_the_tensors_that_stored_models_were_trained_on():
    levels = (np.arange(2 * 7 * 48) ** 2 % 251).astype(np.uint8).reshape(2, 7, 48)
    levels[0, 3, :9] = UNKNOWN
    digest = hashlib.sha256(week_tensors(levels).tobytes()).hexdigest()[:16]
    assert (FORMAT, digest) == (1, "a3dc4bf6cc2421e7")


def test_gaps_leave_the_time_in_each_band_as_it_was():
    whole = np.full((1, 7, 48), 90, np.uint8)
    gappy = np.where(np.arange(48) % 3 == 0, np.uint8(UNKNOWN), whole)
    found = [inputs_of(torch.from_numpy(week_tensors(weeks))) for weeks in (whole, gappy)]
    assert torch.allclose(*found, atol=1e-5)


def wide_chances(homes, classes, meter_ids, asked):
    """The wide part's probability of class 1, for each home that is `asked` about."""
    torch.manual_seed(0)
    survey = Survey("trait", ["a", "b"], meter_ids.astype(str), list(homes), classes, {})
    wide, _ = fit_wide(survey, np.random.default_rng(0))
    logits = np.array([predict(wide, week_tensors(weeks)).mean(0) for weeks in asked])
    return torch.from_numpy(logits).softmax(1)[:, 1].tolist()


def test_homes_with_one_week_each_teach_a_rare_class():
    classes = np.int64(np.arange(50) % 5 == 0)
    noise = np.random.default_rng(0).integers(40, 90, (50, 1, 7, 48))
    homes = np.uint8(noise + 40 * classes[:, None, None, None] * (np.arange(48) < 12))
    chances = wide_chances(homes[:45], classes[:45], np.arange(45), homes[45:])
    assert np.round(chances).tolist() == [1, 0, 0, 0, 0]


def test_homes_that_are_all_the_same_give_even_odds():
    homes = np.zeros((24, 2, 7, 48), np.uint8)
    chances = wide_chances(homes, np.int64(np.arange(24) < 8), np.arange(24), homes[:1])
    assert chances == pytest.approx([0.5], abs=0.02)


def test_a_home_shown_twice_does_not_make_meaningless_labels_look_sure():
    homes = np.uint8(np.random.default_rng(0).integers(40, 140, (40, 3, 7, 48)))
    twice = np.tile(np.arange(40), 2)
    chances = wide_chances(homes[twice], twice % 2, twice, homes)
    assert chances == pytest.approx([0.5] * 40, abs=0.25)


def test_the_part_that_is_right_on_held_out_homes_gets_most_of_the_vote_but_never_all():
    classes = np.arange(10) % 2
    right = np.eye(2)[classes]
    assert [best_share(right, -right, classes), best_share(-right, right, classes)] == [0.9, 0.1]
