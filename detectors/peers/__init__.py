"""Scores a meter that has no honest past against the fleet's other meters."""
