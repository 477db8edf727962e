"""The Flower server: FedAvg, weighted by samples, over whichever homes answer."""

import random
import socket
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from flwr.common import Parameters, ndarrays_to_parameters, parameters_to_ndarrays
from flwr.server import ClientManager, ServerConfig, start_server
from flwr.server.strategy import FedAvg

from detectors.nilm.federation.plan import Plan, fit_together, from_arrays, to_arrays
from detectors.nilm.gan import Networks
from meterwatch.errors import ServiceError
from meterwatch.progress import console


class Averaging(FedAvg):
    """`expected` gives the number of homes to wait for."""

    def __init__(self, networks: Networks, plan: Plan, expected: Callable[[], int]) -> None:
        def instructions(number: int) -> dict[str, Any]:
            local = {"epochs": plan.epochs, "batch_size": plan.batch_size, "seed": plan.seed}
            return {"round": number} | local

        super().__init__(
            fraction_fit=plan.fraction,
            min_fit_clients=1,
            min_evaluate_clients=0,
            # Flower would wait a day for this many. `configure_fit` does the waiting instead.
            min_available_clients=0,
            on_fit_config_fn=instructions,
            on_evaluate_config_fn=instructions,
            initial_parameters=ndarrays_to_parameters(to_arrays(networks)),
        )
        self.networks, self.averaged_rounds = networks, 0
        self._plan, self._expected = plan, expected

    def configure_fit(
        self, server_round: int, parameters: Parameters, client_manager: ClientManager
    ) -> Any:
        deadline = time.monotonic() + self._plan.timeout_s
        while time.monotonic() < deadline:
            wanted = self._expected() if server_round == 1 else min(self._expected(), 1)
            if client_manager.wait_for(wanted, 1):
                break
        if not client_manager.num_available():
            raise ServiceError(f"no home is connected for round {server_round}")
        return super().configure_fit(server_round, parameters, client_manager)

    def aggregate_fit(self, server_round: int, results: Any, failures: Any) -> Any:
        like = to_arrays(self.networks)
        sound = [(client, result) for client, result in results if _is_sound(result, like)]
        lost = len(failures) + len(results) - len(sound)
        console.print(
            f"Round {server_round} of {self._plan.rounds}: averaged {len(sound)} of"
            f" {len(sound) + lost} homes."
        )
        # Sums of floats depend on their order, and the homes answer in any.
        sound.sort(key=lambda answer: answer[1].parameters.tensors)
        parameters, metrics = super().aggregate_fit(server_round, sound, failures)
        if parameters:
            from_arrays(self.networks, parameters_to_ndarrays(parameters))
            self.averaged_rounds += 1
        return parameters, metrics

    def configure_evaluate(
        self, server_round: int, parameters: Parameters, client_manager: ClientManager
    ) -> Any:
        if server_round < self._plan.rounds:
            return []
        return super().configure_evaluate(server_round, parameters, client_manager)


def _is_sound(result: Any, like: Any) -> bool:
    """One home's NaN would otherwise ruin the model for all."""
    try:
        arrays = parameters_to_ndarrays(result.parameters)
    except (ValueError, EOFError):
        return False
    return result.num_examples > 0 and fit_together(arrays, like)


def serve(
    networks: Networks,
    plan: Plan,
    address: str,
    expected: Callable[[], int],
    pems: tuple[Path, Path, Path] | None = None,
) -> Networks:
    """Run every round. For TLS, `pems` is the authority, the server's certificate and its key."""
    random.seed(plan.seed)
    strategy = Averaging(networks, plan, expected)
    _check_free(address)
    try:
        start_server(
            server_address=address,
            config=ServerConfig(plan.rounds, plan.timeout_s),
            strategy=strategy,
            certificates=pems
            and (pems[0].read_bytes(), pems[1].read_bytes(), pems[2].read_bytes()),
        )
    except ServiceError as error:
        if not strategy.averaged_rounds:
            raise
        console.print(f"Stopping with the model so far: {error}.")
    except RuntimeError as error:
        raise ServiceError(f"cannot serve at {address}; check any TLS files: {error}") from None
    if not strategy.averaged_rounds:
        raise ServiceError("no home finished a round")
    return networks


def _check_free(address: str) -> None:
    """Flower would exit without naming the cause."""
    host, _, port = address.rpartition(":")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host.strip("[]"), int(port)), family=family).close()
    except (OSError, ValueError, OverflowError) as error:
        raise ServiceError(
            f"cannot listen at {address}, which must be HOST:PORT: {error}"
        ) from None
