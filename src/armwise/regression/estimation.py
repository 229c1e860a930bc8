"""Least squares, and its generalisation to blocks with random shifts.

Within each block, rotate the runs into their mean and the contrasts among them. The rows are then
independent: a mean of n runs, times √n, has the variance σ² + nτ², and a contrast has σ².
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import qr

from armwise.core.arrays import Indices, Matrix, Vector
from armwise.optimal.algebra import dots, information, triangle

# The variance of the largest block's mean, as a multiple of what the noise alone would give it.
_INFLATIONS = (1e-3, 1e12)
_CAUTION = 0.3  # The least of those, as a multiple of the imbalance.
_GRID = 101
_DUST = 1e-26  # Of the outcomes' sum of squares: less than this is rounding, not noise.


@dataclass(frozen=True)
class Regression:
    """Coefficients and their covariance. Variances that cannot be estimated are NaN.

    The rows that its methods take may stop short. Later coefficients, such as fixed blocks', are left out.
    """

    coefficients: Vector
    covariance: Matrix
    noise: float
    """The variance within blocks (σ²)."""
    df: int
    """The degrees of freedom for the noise."""
    between: "_Between | None" = None

    def errors(self, rows: Matrix) -> tuple[Vector, Vector]:
        """The standard error of each row's combination of the coefficients, and its degrees of freedom."""
        rows = self._padded(rows)
        errors = np.sqrt(np.maximum(dots(rows @ self.covariance, rows), 0))
        if self.between is None:
            return errors, np.full(len(rows), float(self.df or np.nan))
        variances = np.maximum(dots(rows @ self.between.plain, rows), 1e-300)
        shares = (
            np.column_stack([dots(rows @ slope, rows) for slope in self.between.slopes]) / variances[:, None]
        )
        df = self.between.df(dots(shares @ self.between.doubt, shares), shares[:, 1])
        return np.where(np.isnan(df), np.nan, errors), df

    def test(self, rows: Matrix) -> tuple[float, float]:
        """Wald's F that all these combinations are zero, and its denominator's degrees of freedom."""
        if not self.df:
            return np.nan, np.nan
        rows = self._padded(rows)
        values, df = rows @ self.coefficients, float(self.df)
        statistic = float(values @ np.linalg.solve(rows @ self.covariance @ rows.T, values)) / len(rows)
        if self.between is not None:
            shares = np.linalg.solve(rows @ self.between.plain @ rows.T, rows @ self.between.slopes @ rows.T)
            spread = np.einsum("ij,iab,jba->", self.between.doubt, shares, shares) / len(rows)
            df = float(self.between.df(spread, np.trace(shares[1])))
        return np.nan if np.isnan(df) else statistic, df

    def _padded(self, rows: Matrix) -> Matrix:
        return np.pad(rows, ((0, 0), (0, len(self.coefficients) - rows.shape[1])))


class _Between(NamedTuple):
    """What the blocks add: their variance (τ²), and what Satterthwaite's degrees of freedom need.

    `plain` is the covariance if both variances were known, `slopes` its derivatives in them,
    and `doubt` the covariance of their estimates.
    """

    variance: float
    fewest: int
    plain: Matrix
    slopes: Matrix
    doubt: Matrix

    def df(self, spread: Vector, exposure: Vector) -> Vector:
        """Never fewer than the smaller stratum's. With no block to spare, what depends on τ² has none."""
        df = np.maximum(2 / np.maximum(spread, 1e-300), self.fewest)
        return np.asarray(df if self.fewest else np.where(exposure > 1e-8, np.nan, df))


def least_squares(X: Matrix, y: Vector, noise: float | None = None) -> Regression:
    """X has independent columns. A `noise` that is given is taken as estimated."""
    reduced, df = triangle(np.column_stack([X, y])), len(X) - X.shape[1]
    coefficients, factor, squares = _solve(reduced)
    if noise is None:
        noise = _above_dust(squares, y) / df if df else np.nan
    return Regression(coefficients, noise * factor @ factor.T, noise, df)


def with_random_blocks(X: Matrix, y: Vector, blocks: Indices, variances: Vector | None = None) -> Regression:
    """By restricted maximum likelihood, with Kenward and Roger's allowance for estimating the variances.

    The blocks' variance may come out negative, within what keeps the runs' covariance positive. That makes a
    balanced split plot's intervals exactly those of its analysis of variance.
    """
    strata = _Strata.of(X, y, blocks)
    if strata.sizes.max() == 1:
        return least_squares(X, y, None if variances is None else float(variances.sum()))
    df, spare, ratio = strata.df, len(strata.loadings), 1.0
    if variances is not None:
        ratio = variances[1] / variances[0]
    elif df and spare:
        ratio = strata.best_ratio()
    spreads = 1 + ratio * strata.sizes
    coefficients, factor, _ = _solve(triangle(strata.rows / np.sqrt(spreads)[:, None]))
    if not df:
        return Regression(coefficients, np.full(factor.shape, np.nan), np.nan, 0)
    noise = float((strata.noise(np.array([ratio])) if variances is None else variances)[0])

    # In units of the noise, and in coordinates where the information is the identity.
    rows = strata.rows[:, :-1] @ factor / np.sqrt(spreads)[:, None]
    shares = np.array([np.ones(len(spreads)), strata.sizes]) / spreads
    slopes = np.array([information(rows, share) for share in shares])
    bends = np.array([[information(rows, one * other) for other in shares] for one in shares])
    crossed = slopes[:, None] @ slopes
    fisher = shares @ shares.T + np.diag([len(X) - len(rows), 0]) + np.einsum("ijaa->ij", crossed - 2 * bends)
    doubt = 2 * np.linalg.inv(fisher) if spare else np.diag([2 / df, 0])
    adjusted = np.eye(len(factor)) + 2 * np.einsum("ij,ijab->ab", doubt, bends - crossed)
    factor = factor * np.sqrt(noise)
    between = _Between(
        ratio * noise if spare else np.nan,
        min(spare, df),
        factor @ factor.T,
        factor @ slopes @ factor.T,
        doubt,
    )
    return Regression(coefficients, factor @ adjusted @ factor.T, noise, df, between)


def centred_within(values: Matrix, groups: Indices) -> tuple[Matrix, Matrix]:
    """Each row less its group's mean, and those means."""
    means = np.zeros((groups.max() + 1, values.shape[1]))
    np.add.at(means, groups, values)
    means /= np.bincount(groups)[:, None]
    return values - means[groups], means


@dataclass(frozen=True)
class _Strata:
    """Independent rows of [X, y]: the blocks' means, of these `sizes`, then the contrasts, of size 0.

    The residuals have `df` directions of variance σ², with the sum of squares `within`. Each of the others
    has the variance σ² + λτ², for its λ in `loadings`, and its square in `between`.
    """

    rows: Matrix
    sizes: Vector
    df: int
    within: float
    loadings: Vector
    between: Vector

    @classmethod
    def of(cls, X: Matrix, y: Vector, blocks: Indices) -> Self:
        contrasts, means = centred_within(np.column_stack([X, y]), blocks)
        counts, contrasts = np.bincount(blocks), triangle(contrasts)
        rows, sizes = (
            np.vstack([means * np.sqrt(counts)[:, None], contrasts]),
            np.r_[counts, np.zeros(len(contrasts))],
        )
        others = np.column_stack([np.eye(len(rows), len(counts)) * np.sqrt(counts), rows[:, -1]])
        basis = qr(rows[:, :-1], mode="economic")[0]
        others -= basis @ (basis.T @ others)
        directions, singular, _ = np.linalg.svd(others[:, :-1], full_matrices=False)
        directions, loadings = directions[:, singular > 1e-7], np.square(singular[singular > 1e-7])
        along = directions.T @ others[:, -1]
        within = _above_dust(float(np.square(others[:, -1] - directions @ along).sum()), y)
        return cls(rows, sizes, len(X) - X.shape[1] - len(loadings), within, loadings, np.square(along))

    def noise(self, ratios: Vector) -> Vector:
        """The best σ² for each τ²/σ²."""
        squares = self.within + (self.between / (1 + ratios[:, None] * self.loadings)).sum(axis=1)
        return np.asarray(squares / (self.df + len(self.loadings)))

    def best_ratio(self) -> float:
        """The τ²/σ² of highest restricted likelihood, on a grid that closes in on it."""
        # In an unbalanced design, the likelihood can peak where some blocks' means would count as exact.
        imbalance = 1 - self.loadings.min() / self.sizes.max()
        low, high = np.log([max(_INFLATIONS[0], _CAUTION * imbalance), _INFLATIONS[1]])
        for _ in range(5):
            grid = np.linspace(low, high, _GRID)
            ratios = np.expm1(grid) / self.sizes.max()
            deviances = np.log1p(ratios[:, None] * self.loadings).sum(axis=1)
            best = int((deviances + (self.df + len(self.loadings)) * np.log(self.noise(ratios))).argmin())
            low, high = grid[max(best - 1, 0)], grid[min(best + 1, _GRID - 1)]
        return float(ratios[best])


def _above_dust(squares: float, y: Vector) -> float:
    """A model that fits to the last digit has tiny intervals, and tests that do not divide by zero."""
    return max(squares, _DUST * float(y @ y), 1e-200)


def _solve(reduced: Matrix) -> tuple[Vector, Matrix, float]:
    """From the triangle of [X, y]: the coefficients, a root of (XᵀX)⁻¹, and the residual squares."""
    triangular, width = qr(reduced, mode="r")[0], reduced.shape[1] - 1
    factor = np.linalg.inv(triangular[:width, :width])
    return factor @ triangular[:width, width], factor, float(np.square(triangular[width:, width]).sum())
