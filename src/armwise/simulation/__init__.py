"""Experiments whose truth is known: test instances, the papers' experiments, and rehearsals of a user's own."""
