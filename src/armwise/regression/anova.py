"""The analysis of variance: each term given all the others, and lack of fit against pure error."""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc, stdtr

from armwise.core.arrays import Indices, Matrix, Vector
from armwise.optimal.algebra import span, triangle
from armwise.regression.estimation import Regression, centred_within
from armwise.regression.model import Model

RESIDUAL, CURVATURE, LACK_OF_FIT, PURE_ERROR = "residual", "curvature", "lack of fit", "pure error"
_OUTLIER_P = 0.002  # The chance of naming an outlier on a sheet whose noise is normal.
_NEAR_MIDDLE = 0.1  # How far a centre point's setting may be from mid-range, as a share of the range.


class Line(NamedTuple):
    term: str
    df: int
    ss: float
    ms: float
    f: float
    error_df: float
    p: float


def anova(model: Model) -> list[Line]:
    """With random blocks a term has no one sum of squares, and lack of fit is judged within the blocks."""
    regression, (points, y, blocks, *_) = model.regression, model.runs
    hypotheses = list(model.terms.take(model.kept).hypotheses().items())
    if len(shifts := np.eye(len(regression.coefficients))[len(model.kept) :]):
        hypotheses.append((model.runs.grouping, shifts))
    table = [_tested(name, regression, rows) for name, rows in hypotheses]

    X, df, squares = model.rows(points), regression.df, regression.noise * regression.df
    if regression.between is not None:
        squares = _residual(np.column_stack([X, y]), blocks)[1]
    table.append(_line(RESIDUAL, df, squares))
    table += _curvature(model, X)
    # Pure error is what is left when each setting has a mean of its own, and each block its shift.
    modelled = sorted({own.factor for column in model.terms.polynomial.columns for own in column})
    settings = np.unique(points[:, modelled], axis=0, return_inverse=True)[1]
    pure_df, pure = _residual(np.column_stack([np.eye(blocks.max() + 1)[blocks], y]), settings)
    if 0 < pure_df < df:
        lack = max(squares - pure, 0.0)
        # Replicates that agree to the last digit, of a model that fits to the last digit, show nothing.
        statistic = (lack / (df - pure_df)) / (max(pure, 1e-24 * float(y @ y), 1e-200) / pure_df)
        table += [
            _line(LACK_OF_FIT, df - pure_df, lack, statistic, pure_df),
            _line(PURE_ERROR, pure_df, pure),
        ]
    return table


def overall_p(model: Model) -> float:
    """Against no term having any effect. Correlated terms can be clear together and unclear one by one."""
    hypotheses = list(model.terms.take(model.kept).hypotheses().values())
    return _tested("", model.regression, np.vstack(hypotheses)).p if hypotheses else np.nan


def outlier(model: Model) -> int | None:
    """The run that the others of its block and the model contradict, by its studentised deleted residual."""
    runs = model.runs
    within = centred_within(np.column_stack([model.rows(runs.points), runs.values]), runs.blocks)[0]
    directions, residuals = _projected(within)
    room = 1 - 1 / np.bincount(runs.blocks)[runs.blocks] - np.square(directions).sum(axis=1)
    own = np.square(residuals) / np.where(room > 1e-9, room, np.inf)
    worst, df = int(own.argmax()), round(room.sum()) - 1
    others = max(residuals @ residuals - own[worst], 1e-20 * float(runs.values @ runs.values), 1e-200)
    clear = df > 0 and 2 * len(own) * stdtr(df, -np.sqrt(own[worst] * df / others)) < _OUTLIER_P
    return worst if clear else None


def _curvature(model: Model, X: Matrix) -> list[Line]:
    """Whether centre points depart from the model, if the other runs have its numbers only at their ends.

    Lack of fit would spread this over all its degrees of freedom, and test it against the few replicates.
    """
    runs, columns = model.runs, model.terms.polynomial.columns
    numbers = {own for column in columns for own in column if own.codes is None}
    settings = np.array([own(runs.points[:, own.factor]) for own in numbers]).reshape(-1, len(X))
    settings = settings[np.ptp(settings, axis=1) > 0]
    shares = (settings - settings.min(axis=1, keepdims=True)) / np.ptp(settings, axis=1, keepdims=True)
    middle, end = np.abs(shares - 0.5) <= _NEAR_MIDDLE, shares % 1 == 0
    centres = middle.any(axis=0)
    wider = np.column_stack([X, centres])
    if not (middle | end).all() or (middle[middle.any(axis=1)] != centres).any():
        return []
    if span(np.hstack([wider, runs.shifts])).null.size:
        return []
    line = _tested(CURVATURE, runs.regress(wider), np.eye(wider.shape[1])[-1:])
    return [] if np.isnan(line.p) else [line]


def _tested(name: str, regression: Regression, rows: Matrix) -> Line:
    statistic, df = regression.test(rows)
    squares = statistic * len(rows) * regression.noise if regression.between is None else np.nan
    return _line(name, len(rows), squares, statistic, df)


def _line(name: str, df: int, squares: float, statistic: float = np.nan, error_df: float = np.nan) -> Line:
    mean, p = squares / df if df else np.nan, float(fdtrc(df, error_df, statistic))
    return Line(name, df, squares, mean, statistic, float(error_df), p)


def _residual(values: Matrix, groups: Indices) -> tuple[int, float]:
    """The degrees of freedom and squares left in the last column by the others and the groups' means."""
    directions, left = _projected(triangle(centred_within(values, groups)[0]))
    return len(values) - int(groups.max()) - 1 - directions.shape[1], float(left @ left)


def _projected(values: Matrix) -> tuple[Matrix, Vector]:
    """An orthonormal basis of all columns but the last, and what they leave of the last."""
    directions, singular, _ = np.linalg.svd(values[:, :-1], full_matrices=False)
    directions = directions[:, singular > 1e-9]
    return directions, values[:, -1] - directions @ (directions.T @ values[:, -1])
