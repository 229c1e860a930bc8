"""What `fit` will have to work with: degrees of freedom, and each term's power."""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtri, ncfdtr

from armwise.core.arrays import Matrix
from armwise.core.errors import ArmwiseError
from armwise.optimal import span
from armwise.optimal.coordinate.lines import Lines
from armwise.optimal.coordinate.plan import Request
from armwise.optimal.coordinate.ranges import outline
from armwise.optimal.layout import VARIANCE_RATIO, fixed_blocks
from armwise.optimal.targets import Pairs
from armwise.regression.estimation import Regression, least_squares, with_random_blocks
from armwise.regression.terms import Terms

ALPHA = 0.05


class Power(NamedTuple):
    term: str
    df: int
    error_df: float
    power: float


class Outlook(NamedTuple):
    noise_runs: int
    block_runs: int | None
    power: list[Power] | None


def outlook(
    request: Request, model: Terms, runs: Matrix, size: float | None, rng: np.random.Generator
) -> Outlook:
    """`runs` are the chosen points and then the decided ones. `size` is the effect in standard deviations."""
    X, nothing, chosen = model.polynomial(runs), np.zeros(len(runs)), len(request.blocks)
    if not request.held:
        X = fixed_blocks(request.blocks, X[chosen:], request.places).rows(X[:chosen])
    if (seen := span(X)).null.size:
        if size:
            raise ArmwiseError(
                "These runs serve the targets only, so terms have no power. Leave out --effect."
            )
        X = X @ seen.basis
    if request.held:
        blocks = np.r_[request.blocks, request.places]
        regression = with_random_blocks(X, nothing, blocks, np.array([1, VARIANCE_RATIO]))
    else:
        regression = least_squares(X, nothing, noise=1.0)
    between = len(X) - X.shape[1] - regression.df if request.held else None
    if size is None:
        return Outlook(regression.df, between, None)
    region = request.points
    if not request.space.complete:
        region = np.vstack([runs, outline(Lines(request.space, model.polynomial, region), rng)])
    return Outlook(regression.df, between, _power(model, regression, region, size))


def _own_parts(model: Terms, region: Matrix) -> Matrix:
    """The model's columns. A mixture's products cannot be centred, and mostly repeat its shorter terms when
    the parts have narrow ranges, so each counts only for its departure from those."""
    rows = model.polynomial(region)
    if model.blend is None:
        return rows
    degrees, parts = np.array(list(map(len, model.polynomial.columns))), rows.copy()
    for degree in range(2, degrees.max() + 1):
        shorter, own = rows[:, degrees < degree], degrees == degree
        parts[:, own] -= shorter @ np.linalg.lstsq(shorter, rows[:, own])[0]
    return parts


def _power(model: Terms, regression: Regression, region: Matrix, size: float) -> list[Power]:
    """Each term's power, if it moves the outcome by `size` standard deviations across the region.

    A term of several columns can do that in many ways, and is given the one that is hardest to detect: its
    noncentrality is size² over the largest variance of a difference that the term makes.
    """
    rows, table = _own_parts(model, region), []
    for term, contrasts in model.hypotheses().items():
        columns = np.flatnonzero(contrasts.any(axis=0))
        df, chance = regression.test(contrasts)[1], np.nan
        if np.isfinite(df):
            root = np.linalg.cholesky(regression.covariance[np.ix_(columns, columns)]).astype(float)
            variance = Pairs(np.unique(rows[:, columns], axis=0)).above(root, 0.0)[1].max()
            critical = fdtri(len(contrasts), df, 1 - ALPHA)
            chance = 1 - np.nan_to_num(ncfdtr(len(contrasts), df, min(size**2 / variance, 1e8), critical))
        table.append(Power(term, len(contrasts), df, float(chance)))
    return table
