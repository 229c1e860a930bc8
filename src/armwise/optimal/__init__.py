"""Optimal experimental design on arrays: information matrices, the solver and exact designs."""

from armwise.optimal.algebra import Span, information, span, squared_norms, variances, whitener
from armwise.optimal.arrays import (
    Counts,
    Indices,
    Mask,
    Matrix,
    Vector,
    as_amount,
    as_count,
    as_fraction,
    as_generator,
    as_matrix,
    as_positive,
    as_vector,
)
from armwise.optimal.exact import ExactDesign, exact_design
from armwise.optimal.solver import Design, solve
from armwise.optimal.threads import one_thread

__all__ = [
    "Counts",
    "Design",
    "ExactDesign",
    "Indices",
    "Mask",
    "Matrix",
    "Span",
    "Vector",
    "as_amount",
    "as_count",
    "as_fraction",
    "as_generator",
    "as_matrix",
    "as_positive",
    "as_vector",
    "exact_design",
    "information",
    "one_thread",
    "solve",
    "span",
    "squared_norms",
    "variances",
    "whitener",
]
