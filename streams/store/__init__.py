"""The edge with Redis, which mirrors the state of each partition at one offset."""
