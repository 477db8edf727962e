"""A whole federation on one machine, with a process for each home, and what it is compared with."""

import os
import socket
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import quote

import msgspec
import polars as pl

from detectors.nilm import folders
from detectors.nilm.evaluate import Scores, held_out_scores
from detectors.nilm.federation.member import Member, practise
from detectors.nilm.federation.plan import Plan
from detectors.nilm.federation.server import serve
from detectors.nilm.homes import Home
from detectors.nilm.model import Disaggregator
from meterwatch.progress import console, track


def home_folder(out: Path, name: str) -> Path:
    """A meter id may hold anything, a path's separators and dots included."""
    return out / "homes" / (quote(name, safe="").replace(".", "%2E") or "%")


def run_federation(
    frames: list[pl.DataFrame], start: Path, plan: Plan, out: Path, flags: list[str]
) -> dict[str, dict[int, Scores]]:
    """Serve from this process, and give each client only its own home's readings and `flags`.

    Returns the scores by round of the homes that stayed to the end.
    """
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    clients: dict[str, subprocess.Popen[bytes]] = {}
    with TemporaryDirectory(prefix="meterwatch-") as scratch, ExitStack() as running:

        def expected() -> int:
            # Flower calls this once it listens, so no client can be too early.
            for (name,), frame in pl.concat(frames).group_by("meter_id") if not clients else ():
                file = Path(scratch) / f"{len(clients)}.parquet"
                frame.write_parquet(file)
                own = ["--join", address, "--out", str(home_folder(out, name)), *flags]
                clients[name] = client = subprocess.Popen(
                    [sys.executable, "-m", "meterwatch", "federate", str(file), *own],
                    env=os.environ | {"OMP_NUM_THREADS": "1"},
                )
                running.enter_context(client)
                running.callback(client.kill)
            return sum(client.poll() is None for client in clients.values())

        folders.save(serve(folders.load(start), plan, address, expected), out / "nilm")
        stayed = [name for name, client in clients.items() if client.wait() == 0]
    for name in sorted(clients.keys() - stayed):
        console.print(f"{name!r} dropped out, and has no personal model.")
    histories = {
        name: (home_folder(out, name) / "rounds.json").read_bytes() for name in sorted(stayed)
    }
    return {
        name: msgspec.json.decode(text, type=dict[int, Scores]) for name, text in histories.items()
    }


def held_out_figures(
    homes: Sequence[Home], stayed: Sequence[str], start: Path, out: Path, hop: int
) -> dict[str, dict[str, Scores]]:
    """By home, then kind of training."""
    figures = {}
    for home in homes:
        models = {"pre-trained": start, "federated": out / "nilm"}
        if home.name in stayed:
            models["personalised"] = home_folder(out, home.name) / "nilm"
        figures[home.name] = {
            title: held_out_scores(Disaggregator.load(folder), home, hop)
            for title, folder in models.items()
        }
    return figures


def rival_figures(
    homes: Sequence[Home], start: Path, plan: Plan, withhold: float, hop: int
) -> dict[str, dict[str, Scores]]:
    """Each home alone, and all of them pooled, from the same start and for as many steps."""
    figures, pooled, total = {}, [], 0
    for home in track(homes, "Training each home alone", len(homes)):
        member, networks = Member(home, withhold), folders.load(start)
        for number in range(plan.rounds):
            member.receive(networks)
            if number == 0 and member.labelled:
                pooled.append(member.labelled)
            member.learn(networks, plan.epochs, plan.batch_size, 1000 * plan.seed + number)
        total += plan.rounds * member.steps(plan.epochs, plan.batch_size)
        alone = folders.in_torch(networks.generator)
        figures[home.name] = {"local-only": held_out_scores(alone, home, hop)}
    networks = folders.load(start)
    practise(networks, pooled, total, plan.batch_size, plan.seed)
    central = folders.in_torch(networks.generator)
    for home in homes:
        figures[home.name]["centralised"] = held_out_scores(central, home, hop)
    return figures
