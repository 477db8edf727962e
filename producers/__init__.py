"""Readings in: file readers, the simulator and the Kafka producer."""
