"""One batch of runs: choose them for a model, and fit the model to their results."""

from armwise.runsheet.designing.design import design
from armwise.runsheet.fitting.fit import fit

__all__ = ["design", "fit"]
