"""Experiments whose truth is known: test instances, the papers' experiments, and a user's own."""
