"""Federated training on Flower: FedAvg across homes, then a personal model for each."""

import os

# Flower reads both when it is first imported.
os.environ["FLWR_TELEMETRY_ENABLED"] = "0"
os.environ.setdefault("FLWR_LOG_LEVEL", "CRITICAL")
