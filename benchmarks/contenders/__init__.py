"""Other runtimes around the same engine. Each runs as `python -m`, in the peers' environment."""
