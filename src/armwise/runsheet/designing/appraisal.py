"""What a design can and cannot show: its confounding with omitted terms, and each term's power."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from armwise.core.arrays import Indices, Matrix
from armwise.optimal.layout import VARIANCE_RATIO
from armwise.optimal.targets import Pairs
from armwise.results.design import Confounding
from armwise.runsheet.regression import Regression, least_squares, with_random_blocks
from armwise.runsheet.terms import Terms
from armwise.space import Factor

ALPHA = 0.05
MOST_MAPPED = 45  # Omitted terms in the map of correlations. The most confounded are kept.
_MOST_RUNS = 5000  # Evenly spaced runs that stand for a larger design's correlations.


def correlations(model: Terms, omitted: Terms, runs: Matrix) -> tuple[pd.DataFrame, Confounding | None]:
    """The largest correlation of each model term's columns with each term's; and the worst omitted."""
    runs = runs[:: 1 + len(runs) // _MOST_RUNS]
    own, own_names, own_firsts = _standardised(model, runs)
    others, other_names, other_firsts = _standardised(omitted, runs)
    names, firsts = own_names + other_names, np.r_[own_firsts, own.shape[1] + other_firsts].astype(int)
    if not own_names:
        return pd.DataFrame(), None
    sizes = np.abs(own.T @ np.hstack([own, others])).round(9)
    sizes = np.maximum.reduceat(np.maximum.reduceat(sizes, own_firsts), firsts, axis=1)
    outside = sizes[:, len(own_names) :]
    shown = np.sort(np.argsort(-outside.max(axis=0), kind="stable")[:MOST_MAPPED]) + len(own_names)
    frame = pd.DataFrame(sizes, own_names, names).take(np.r_[: len(own_names), shown], axis=1)
    if not other_names:
        return frame, None
    term, other = np.unravel_index(outside.argmax(), outside.shape)
    return frame, Confounding(own_names[term], other_names[other], float(outside[term, other]))


def _standardised(terms: Terms, runs: Matrix) -> tuple[Matrix, list[str], Indices]:
    """The columns that vary, with unit length; their terms; and where each term's columns begin."""
    columns = terms.polynomial(runs)
    centred = columns - columns.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    varies = lengths > 1e-9 * np.linalg.norm(columns, axis=0)
    names = np.array(terms.terms, dtype=object)[varies]
    firsts = np.flatnonzero(names != np.r_[[""], names[:-1]][: len(names)])
    return centred[:, varies] / lengths[varies], names[firsts].tolist(), firsts


def unseen_curves(factors: Sequence[Factor], modelled: Sequence[str], runs: Matrix) -> tuple[str, ...]:
    """The numbers that could take more settings, but are run at only two."""
    return tuple(
        factor.name
        for factor, settings in zip(factors, runs.T, strict=True)
        if factor.name in modelled and not factor.categorical and factor.count > 2 == len(np.unique(settings))
    )


def planned_regression(X: Matrix, blocks: Indices, random: bool) -> Regression:
    """The analysis that `fit` will make, for noise of variance 1. Fixed blocks' columns come last."""
    nothing = np.zeros(len(X))
    if random:
        return with_random_blocks(X, nothing, blocks, np.array([1, VARIANCE_RATIO]))
    return least_squares(X, nothing, noise=1.0)


def power(model: Terms, regression: Regression, region: Matrix, size: float) -> pd.DataFrame:
    """Each term's power, if it moves the outcome by `size` standard deviations across the region.

    A term of several columns can do that in many ways, and is given the one that is hardest to detect: its
    noncentrality is size² over the largest variance of a difference that the term makes.
    """
    from scipy.special import fdtri, ncfdtr

    rows, table = model.polynomial(region), []
    for term, contrasts in model.hypotheses().items():
        columns = np.flatnonzero(contrasts.any(axis=0))
        padded = np.pad(contrasts, ((0, 0), (0, len(regression.coefficients) - contrasts.shape[1])))
        df, chance = regression.test(padded)[1], np.nan
        if np.isfinite(df):
            root = np.linalg.cholesky(regression.covariance[np.ix_(columns, columns)]).astype(float)
            variance = Pairs(np.unique(rows[:, columns], axis=0)).above(root, 0.0)[1].max()
            critical = fdtri(len(contrasts), df, 1 - ALPHA)
            chance = 1 - np.nan_to_num(ncfdtr(len(contrasts), df, min(size**2 / variance, 1e8), critical))
        table.append((term, len(contrasts), df, float(chance)))
    return pd.DataFrame(table, columns=["term", "df", "error_df", "power"])
