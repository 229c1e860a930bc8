"""Optimal experimental design on arrays: information matrices, the solver and exact designs."""

from armwise.core.threads import one_thread
from armwise.optimal.algebra import Span, information, span, squared_norms, variances, whitener
from armwise.optimal.exact import ExactDesign, exact_design
from armwise.optimal.solver import Design, solve

__all__ = [
    "Design",
    "ExactDesign",
    "Span",
    "exact_design",
    "information",
    "one_thread",
    "solve",
    "span",
    "squared_norms",
    "variances",
    "whitener",
]
