"""The edge with Kafka: record batches in, transactions out, and readers of the output topics."""
