"""The Python API. Each function loads the other folders when it is called."""
