"""The engine, the Faust agents around it, Redis state and metrics."""
