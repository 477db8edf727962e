"""Simulated homes with known thefts and faults, for the demo, `feed --simulate` and tests."""

from producers.simulator.events import Planted
from producers.simulator.scoring import Score, score
from producers.simulator.simulation import Simulation

__all__ = ["Planted", "Score", "Simulation", "score"]
