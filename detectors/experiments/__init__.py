"""The papers' experiments, with their baselines, metrics and plots."""
