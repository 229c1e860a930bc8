"""A fitted model: what it predicts, and the table of its coefficients in the user's units."""

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from armwise.core.arrays import Indices, Matrix, Vector
from armwise.optimal import Span
from armwise.runsheet.regression import Regression
from armwise.runsheet.terms import Terms

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Model:
    """The regression's first coefficients are those of the `kept` columns; any others are fixed blocks'.

    `seen` is the span of the results' rows, over all the terms' columns.
    """

    terms: Terms
    kept: Indices
    seen: Span
    regression: Regression

    def padded(self, rows: Matrix) -> Matrix:
        """Rows over the kept columns, for the average block."""
        return np.pad(rows, ((0, 0), (0, len(self.regression.coefficients) - rows.shape[1])))

    def means(self, points: Matrix) -> Vector:
        """NaN where the results cannot tell, because a term that matters there has been lost."""
        rows = self.terms.polynomial(points)
        means = rows[:, self.kept] @ self.regression.coefficients[: len(self.kept)]
        return np.where(self.seen.contains(rows), means, np.nan)

    def predictions(self, points: Matrix, name: str) -> dict[str, Vector]:
        """The mean outcome at each point, and its confidence interval."""
        means = self.means(points)
        errors, df = self.regression.errors(self.padded(self.terms.polynomial(points)[:, self.kept]))
        reach = errors * stdtrit(df, (1 + CONFIDENCE) / 2)
        return {name: means, f"{name}_lower": means - reach, f"{name}_upper": means + reach}

    def table(self, coded: bool = False) -> pd.DataFrame:
        """Per unit of each factor, or as `coded`. A column that was lost keeps its row, empty."""
        rows = self.padded(np.eye(len(self.kept)) if coded else _to_units(self.terms.take(self.kept)))
        estimates = rows @ self.regression.coefficients
        errors, df = self.regression.errors(rows)
        reach = errors * stdtrit(df, (1 + CONFIDENCE) / 2)
        figures = {"estimate": estimates, "se": errors, "low": estimates - reach, "high": estimates + reach}
        figures |= {"p": 2 * stdtr(df, -np.abs(estimates) / errors), "df": df}
        frame = pd.DataFrame(figures, index=self.kept).reindex(range(len(self.terms.names)))
        frame.insert(0, "term", list(self.terms.names))
        return frame

    def effects(self, points: Matrix) -> pd.DataFrame:
        """What each column but the constant adds, from its lowest in these runs to its highest."""
        spans = np.ptp(self.terms.polynomial(points), axis=0)
        figures = self.table(coded=True).set_index("term")[["estimate", "low", "high"]].mul(spans, axis=0)
        return figures.take(np.flatnonzero(self.terms.unit == 0)).dropna(subset="estimate").reset_index()


def _to_units(terms: Terms) -> Matrix:
    """From coded coefficients to the user's. A main effect is not centred, which moves only the constant."""
    columns, unit = terms.polynomial.columns, terms.unit
    shifts = np.zeros(len(columns))
    for at, (variable, *others) in ((at, column) for at, column in enumerate(columns) if column):
        if not others:
            shifts[at] = variable.centre / variable.scale if variable.codes is None else -min(variable.codes)
    scales = np.array([math.prod(variable.scale for variable in column) for column in columns])
    return np.asarray((np.eye(len(columns)) - np.outer(unit, shifts)) / scales[:, None])
