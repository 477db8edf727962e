"""Training data: the mains of homes that do not exist, with every appliance labelled."""
