"""Pure array code: day grids, tensors, episode rules and the models."""
