"""The power engine: readings onto the 3-second grid, and each finished window through the model."""
