"""Spreads a few inspection outcomes over a fleet, through an L0 sparse hypergraph.

After Guo, Yuan and Sun, "Abnormal electricity consumption behaviour recognition based on L0 sparse
hypergraph semi-supervised learning". docs/models/hypergraph.md lists the departures.
"""
