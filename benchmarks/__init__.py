"""Speed and size on real Kafka and Redis. See docs/benchmarks.md."""
