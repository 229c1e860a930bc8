"""Choosing the next round."""
