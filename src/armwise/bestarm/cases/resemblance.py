"""How far items share a rival's surprises, as variants of one prompt do. The model leaves that out."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from armwise.bestarm.cases.cells import Cells
from armwise.bestarm.cases.model import Model
from armwise.core.arrays import Vector

# A slope is shrunk as if this many more cases had shown none, and is never taken for more than this.
PRIOR_CASES, STEEPEST = 10, 0.95


@dataclass(frozen=True)
class Resemblance:
    slopes: Vector
    """Of each item's residuals on the rival's."""
    luck: Vector
    """The error in each item's estimated lead, from being run where the rival did unusually well."""
    residuals: Vector
    """The rival's, by case; 0 where it has no result."""

    @classmethod
    def of(cls, cells: Cells, outcome: int, model: Model, rival: int | None) -> Self:
        size, cases = cells.shape
        residuals, has = np.zeros(cases), np.zeros(cases, bool)
        known = ~np.isnan(cells.values[:, outcome])

        def surprises(rows: np.ndarray) -> Vector:
            expected = np.einsum(
                "ij,ij->i", model.levels[cells.cases[rows]], model.fractions[cells.items[rows]]
            )
            return np.asarray(cells.values[rows, outcome] - model.origin - model.span * expected)

        theirs = np.flatnonzero(known & (cells.items == rival))
        residuals[cells.cases[theirs]], has[cells.cases[theirs]] = surprises(theirs), True
        both = np.flatnonzero(known & has[cells.cases])
        items, shared = cells.items[both], residuals[cells.cases[both]]
        counts, sums, squares, products = (
            np.bincount(items, terms, size) for terms in (None, shared, shared**2, shared * surprises(both))
        )
        slopes = np.clip(
            products / (squares + PRIOR_CASES * model.dispersion * model.span**2 / 8), 0, STEEPEST
        )
        unusual, runs = sums - counts * residuals.sum() / max(len(theirs), 1), cells.claimed
        luck = slopes * unusual / (runs + PRIOR_CASES) * (1 - runs / cases)
        return cls(slopes, luck, residuals)
