"""What people look at: Grafana, Prometheus rules, the lead list and the report."""
