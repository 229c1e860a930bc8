"""One batch of runs: a table of candidates and a formula in, a randomised run sheet out."""

from armwise.runsheet.planning import design

__all__ = ["design"]
