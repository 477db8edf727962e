"""A home as a Flower client. It sends weights and its number of samples, and nothing else."""

import zlib
from pathlib import Path
from typing import Any

import grpc  # type: ignore[import-untyped]
import msgspec
from flwr.client import NumPyClient, start_client

from detectors.nilm import folders
from detectors.nilm.federation.member import Member
from detectors.nilm.federation.plan import Arrays, fit_together, from_arrays, to_arrays
from detectors.nilm.gan import Networks
from detectors.nilm.homes import Home
from meterwatch.errors import ServiceError
from meterwatch.progress import console


class HomeClient(NumPyClient):
    def __init__(self, member: Member, name: str) -> None:
        self.member, self.networks, self.finished = member, Networks(), False
        self.history: dict[int, Any] = {}
        self.seed = zlib.crc32(name.encode())

    def fit(self, parameters: Arrays, config: dict[str, Any]) -> tuple[Arrays, int, dict[str, Any]]:
        self._receive(parameters, config["round"] - 1)
        seed = self.seed + 1000 * config["seed"] + config["round"]
        self.member.learn(self.networks, config["epochs"], config["batch_size"], seed)
        return to_arrays(self.networks), self.member.samples, {}

    def evaluate(
        self, parameters: Arrays, config: dict[str, Any]
    ) -> tuple[float, int, dict[str, Any]]:
        """The server sends this once, to hand over the final weights."""
        self._receive(parameters, config["round"])
        self.finished = True
        return 0.0, self.member.samples, {}

    def _receive(self, parameters: Arrays, rounds_done: int) -> None:
        if not fit_together(parameters, to_arrays(self.networks)):
            raise ServiceError("the server's model has another shape: run the same release on both")
        from_arrays(self.networks, parameters)
        self.history[rounds_done] = self.member.receive(self.networks)


def join(
    home: Home, address: str, out: Path, authority: Path | None, withhold: float, tuning_steps: int
) -> None:
    """Take part until the last round, then write the home's own model and its scores by round."""
    out.mkdir(parents=True, exist_ok=True)
    client = HomeClient(Member(home, withhold), home.name)
    try:
        start_client(
            server_address=address,
            client=client.to_client(),
            root_certificates=authority.read_bytes() if authority else None,
            insecure=authority is None,
        )
    except grpc.RpcError as error:
        raise ServiceError(
            f"no federation at {address} (is it running, and do both sides agree on TLS?):"
            f" {' '.join(str(error.details()).split())}"
        ) from None
    if not client.finished:
        raise ServiceError(f"the federation at {address} ended before it sent its final model")
    (out / "rounds.json").write_bytes(msgspec.json.encode(client.history) + b"\n")
    folders.save(
        client.member.personalise(client.networks, tuning_steps, client.seed), out / "nilm"
    )
    console.print(f"Wrote the personal model of {home.name!r} to {out}.")
