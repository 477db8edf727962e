"""Two Grafana dashboards. `python -m dashboards.generate` writes them to json/."""
