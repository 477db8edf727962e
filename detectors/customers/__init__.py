"""The theft model that learns from labelled customers: thief or not, with no onset."""
