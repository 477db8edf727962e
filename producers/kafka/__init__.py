"""Kafka through kafka-python: reaching the brokers, creating topics and sending readings."""
