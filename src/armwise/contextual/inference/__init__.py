"""Estimates of the arms' effects, with their intervals and tests."""
