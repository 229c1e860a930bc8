"""A fitted model: what it predicts, and its coefficients in the user's units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import helmert
from scipy.special import stdtr, stdtrit

from armwise.core.arrays import Indices, Mask, Matrix, Vector
from armwise.core.errors import ArmwiseError
from armwise.optimal import Span, span
from armwise.regression.estimation import Regression, centred_within, least_squares, with_random_blocks
from armwise.regression.terms import Aliases, Terms
from armwise.space import Factor

CONFIDENCE = 0.95
_DRIFT = 0.05  # The share of a held number's sum of squares that may lie within blocks.


def held_factors(factors: Sequence[Factor], points: Matrix, blocks: Indices) -> Mask:
    """Which vary between blocks but not within them. A number may drift a little, as a recorded one does."""
    within, total = (np.square(centred_within(points, own)[0]).sum(axis=0) for own in (blocks, 0 * blocks))
    allowed = np.array([1e-12 if factor.categorical else _DRIFT for factor in factors])
    return np.asarray((within <= allowed * total) & (np.ptp(points, axis=0) > 0))


class Runs(NamedTuple):
    """The runs that have a result. Each of the `groups` has a fixed shift, which the term `grouping` tests.

    They are the `blocks`, unless those are `random`.
    """

    points: Matrix
    values: Vector
    blocks: Indices
    random: bool
    groups: Indices
    grouping: str

    def regress(self, X: Matrix) -> Regression:
        """The coefficients of these columns, and then those of the shifts."""
        X = np.hstack([X, self.shifts])
        return (
            with_random_blocks(X, self.values, self.blocks) if self.random else least_squares(X, self.values)
        )

    @property
    def shifts(self) -> Matrix:
        """Their columns, which average to zero over the groups."""
        return np.asarray(helmert(self.groups.max() + 1).T[self.groups])


@dataclass(frozen=True)
class Model:
    """The regression's first coefficients are those of the `kept` columns; any others are fixed shifts'.

    `seen` is the span of the runs' rows, over all the terms' columns.
    """

    runs: Runs
    terms: Terms
    kept: Indices
    aliases: Aliases
    seen: Span
    regression: Regression

    @classmethod
    def fit(cls, terms: Terms, runs: Runs) -> Self:
        X, shifts = terms.polynomial(runs.points), runs.shifts
        kept, aliases = terms.separable(np.hstack([shifts, X]), [runs.grouping] * shifts.shape[1])
        if not len(kept):
            raise ArmwiseError("No term of the model varies among the runs with a result. Check the model.")
        return cls(runs, terms, kept, aliases, span(X), runs.regress(X[:, kept]))

    def rows(self, points: Matrix) -> Matrix:
        """The kept columns. They are NaN where the results cannot tell, because a lost term matters there."""
        rows = self.terms.polynomial(points)
        if len(self.kept) == rows.shape[1]:
            return rows
        return np.where(self.seen.contains(rows)[:, None], rows[:, self.kept], np.nan)

    def means(self, points: Matrix) -> Vector:
        """In the average block."""
        return self.rows(points) @ self.regression.coefficients[: len(self.kept)]

    def predictions(self, points: Matrix) -> tuple[Vector, Vector, Vector]:
        """The mean outcome at each point, and the ends of its confidence interval."""
        figures = self._figures(self.rows(points))
        return figures["estimate"], figures["low"], figures["high"]

    def coefficients(self) -> dict[str, Vector]:
        """The figures of the kept columns, per unit of each factor."""
        return self._figures(_to_units(self.terms.take(self.kept)))

    def effects(self) -> dict[str, Vector]:
        """The figures of what each kept column adds, from its lowest in these runs to its highest."""
        spans = np.ptp(self.rows(self.runs.points), axis=0)
        return self._figures(np.diag(np.where(self.terms.unit[self.kept], np.nan, spans)))

    def residuals(self) -> Vector:
        """Within the blocks, if anything is left there."""
        left = self.runs.values - self.means(self.runs.points)
        if self.runs.blocks.any() and self.regression.df:
            return centred_within(left[:, None], self.runs.blocks)[0][:, 0]
        return left

    def _figures(self, rows: Matrix) -> dict[str, Vector]:
        estimates = rows @ self.regression.coefficients[: len(self.kept)]
        errors, df = self.regression.errors(rows)
        reach = errors * stdtrit(df, (1 + CONFIDENCE) / 2)
        figures = {"estimate": estimates, "se": errors, "low": estimates - reach, "high": estimates + reach}
        return figures | {"p": 2 * stdtr(df, -np.abs(estimates) / np.maximum(errors, 1e-300)), "df": df}


def _to_units(terms: Terms) -> Matrix:
    """From coded coefficients to the user's. A main effect is not centred, which moves only the constant."""
    columns, unit = terms.polynomial.columns, terms.unit
    shifts = np.zeros(len(columns))
    for at, (variable, *others) in ((at, column) for at, column in enumerate(columns) if column):
        if not others:
            shifts[at] = variable.centre / variable.scale if variable.codes is None else -min(variable.codes)
    scales = np.array([math.prod(variable.scale for variable in column) for column in columns])
    return np.asarray((np.eye(len(columns)) - np.outer(unit, shifts)) / scales[:, None])
