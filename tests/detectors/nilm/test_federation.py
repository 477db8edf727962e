import json
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
import torch

from detectors.nilm import folders
from detectors.nilm.federation.client import HomeClient, join
from detectors.nilm.federation.labelling import self_labelled, withheld
from detectors.nilm.federation.local import home_folder
from detectors.nilm.federation.member import Member
from detectors.nilm.federation.plan import to_arrays
from detectors.nilm.homes import Home, gridded_homes
from detectors.runtime import model_folder
from meterwatch.errors import ServiceError
from producers.simulator import Simulation
from tests.services.server import free_port, listening, wait_for

SHIPPED = model_folder("nilm", None)
FEDERATE = [sys.executable, "-m", "meterwatch", "federate"]
# Four homes that need no training: two shift the weights, one sends NaN and one drops out.
SCRIPTED = """
import os, pathlib, sys, threading
os.environ["FLWR_TELEMETRY_ENABLED"] = "0"
from flwr.client import NumPyClient, start_client

class Home(NumPyClient):
    def __init__(self, shift, samples):
        self.shift, self.samples = shift, samples
    def fit(self, weights, config):
        return [array + self.shift for array in weights], self.samples, {}
    def evaluate(self, weights, config):
        return 0.0, 1, {}

def take_part(home):
    authority = pathlib.Path(sys.argv[2]).read_bytes()
    start_client(server_address=sys.argv[1], client=home.to_client(), root_certificates=authority)

for home in Home(1, 30), Home(5, 10), Home(float("nan"), 10), Home(None, 10):
    threading.Thread(target=take_part, args=[home]).start()
# Flower needs the interpreter to be alive while its threads start.
[thread.join() for thread in threading.enumerate()[1:5]]
"""


@pytest.fixture(scope="module")
def frame():
    return Simulation(2, 1, seed=4).power_frame(range(2), range(1))


@pytest.fixture(scope="module")
def home(frame):
    return gridded_homes([frame], 1e6)[0]


def test_rounds_over_tls_average_by_samples_and_survive_bad_homes(tmp_path, certificates, home):
    port = free_port()
    address, authority = f"127.0.0.1:{port}", certificates.authority
    flags = ["--clients", "4", "--rounds", "2", "--listen", address, "--out", tmp_path]
    flags += ["--tls-ca", authority, "--tls-cert", certificates.certificate]
    flags += ["--tls-key", certificates.key]
    with subprocess.Popen([*FEDERATE, *flags], stderr=subprocess.PIPE, text=True) as server:
        try:
            wait_for(lambda: listening(port), "the server")
            with pytest.raises(ServiceError, match="do both sides agree on TLS"):
                join(home, address, tmp_path / "plain", None, 0, 1)
            subprocess.run([sys.executable, "-c", SCRIPTED, address, authority], timeout=300)
            notes = server.communicate(timeout=300)[1]
        finally:
            server.kill()
    assert "Round 1 of 2: averaged 2 of 4 homes.\nRound 2 of 2: averaged 2 of 3 homes." in notes
    before, after = (
        folders.load(f).generator.readout.detach() for f in (SHIPPED, tmp_path / "nilm")
    )
    np.testing.assert_allclose(after - before, 2 * (30 * 1 + 10 * 5) / 40, atol=1e-5)


def test_one_machine_runs_a_process_for_each_home_even_one_without_labels(tmp_path, frame):
    first, second = frame["meter_id"].unique().sort()
    frame.filter(pl.col("meter_id") == first).write_parquet(tmp_path / "a.parquet")
    bare = frame.filter(pl.col("meter_id") == second).select("meter_id", "start", "watts")
    bare.write_parquet(tmp_path / "b.parquet")
    flags = "a.parquet b.parquet --out out --rounds 2 --epochs 1 --tuning-steps 2 --compare"
    run = subprocess.run([*FEDERATE, *flags.split()], cwd=tmp_path, capture_output=True, text=True)
    assert "Round 2 of 2: averaged 2 of 2 homes." in run.stderr
    kinds = ["pre-trained", "local-only", "federated", "personalised", "centralised"]
    assert run.stdout.splitlines()[0].split()[2:] == kinds
    figures = json.loads((tmp_path / "out/figures.json").read_text())
    assert [len(figures[name]["personalised"]) for name in (first, second)] == [5, 0]
    own = home_folder(tmp_path / "out", first)
    assert list(json.loads((own / "rounds.json").read_text())) == ["0", "1", "2"]
    assert (tmp_path / "out/rounds.png").read_bytes().startswith(b"\x89PNG")


def test_a_client_sends_only_weights_and_a_count(home):
    client, sent = HomeClient(Member(home), home.name), to_arrays(folders.load(SHIPPED))
    config = {"round": 1, "epochs": 1, "batch_size": 6, "seed": 0}
    arrays, samples, extras = client.fit(sent, config)
    assert ([a.shape for a in arrays], samples, extras) == ([a.shape for a in sent], 6, {})
    assert not np.array_equal(arrays[0], sent[0])
    assert client.evaluate(sent, config) == (0, 6, {})


def test_a_seed_decides_what_a_home_learns(home):
    def learnt(seed):
        member, networks = Member(home), folders.load(SHIPPED)
        member.receive(networks)
        member.learn(networks, 3, 6, seed)
        return np.concatenate([array.ravel() for array in to_arrays(networks)])

    first = learnt(1)
    assert (np.array_equal(first, learnt(1)), np.array_equal(first, learnt(2))) == (True, False)


def test_telemetry_is_off_whatever_the_environment_says():
    code = "import os; os.environ['FLWR_TELEMETRY_ENABLED'] = '1'; import detectors.nilm.federation"
    code += "; from flwr.supercore.telemetry import FLWR_TELEMETRY_ENABLED as on; print(on)"
    assert subprocess.check_output([sys.executable, "-c", code]) == b"0\n"


def test_self_labelling_keeps_real_labels_and_only_runs_that_the_classifier_accepts(home):
    few, networks = withheld(home, 0.5), folders.load(SHIPPED)
    hidden = np.isnan(few.labels[0])
    assert hidden.mean() == 0.5
    last = networks.discriminator.verdicts[-1]
    with torch.no_grad():
        last.weight.zero_()
        last.bias.copy_(torch.tensor([0, 9, 0, 0, 0, 0]))
    labels = self_labelled(few, networks).labels
    assert np.array_equal(labels[:, ~hidden], home.labels[:, ~hidden])
    assert not np.isnan(labels[0]).any()
    assert (labels[0, hidden].max() > 50, np.nanmax(labels[1:, hidden])) == (True, 0)


def test_a_home_without_labels_keeps_the_shared_model(home):
    member = Member(Home("A", home.mains, np.full_like(home.labels, np.nan)))
    networks = folders.load(SHIPPED)
    before = to_arrays(networks)
    assert all(map(np.array_equal, to_arrays(member.personalise(networks, 5, 0)), before))


@pytest.mark.parametrize(("spoilt_round", "withhold"), [(0, 0), (1, 0), (1, 1)])
def test_a_personal_model_is_no_worse_than_the_best_shared_one(home, spoilt_round, withhold):
    member, networks = Member(home, withhold), folders.load(SHIPPED)
    good, errors = networks.weights(), []
    for number in range(2):
        networks.set_weights(good)
        networks.generator.readout.data *= -1 if number == spoilt_round else 1
        errors.append(sum(found.mae_watts for found in member.receive(networks).values()))
    personal = Member(home).receive(member.personalise(networks, 2, 0))
    assert sum(found.mae_watts for found in personal.values()) <= min(errors) < max(errors)


def test_a_meter_id_cannot_leave_the_output_folder(tmp_path):
    assert home_folder(tmp_path, "../..") == tmp_path / "homes" / "%2E%2E%2F%2E%2E"
