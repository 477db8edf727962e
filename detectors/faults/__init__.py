"""The GRU on daily tensors, for the five fault kinds."""
