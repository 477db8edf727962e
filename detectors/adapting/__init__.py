"""Fits the fault and theft detectors, and their sensitivity, to a user's own meters."""
