"""The analysis of variance: each term given all the others, and lack of fit against pure error."""

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from armwise.core.arrays import Indices, Matrix, Vector
from armwise.optimal.algebra import triangle
from armwise.runsheet.fitting.model import Model
from armwise.runsheet.regression import centred_within

RESIDUAL, LACK_OF_FIT, PURE_ERROR = "residual", "lack of fit", "pure error"


def anova(model: Model, points: Matrix, y: Vector, blocks: Indices, block: str | None) -> pd.DataFrame:
    """With random blocks a term has no one sum of squares, and lack of fit is judged within the blocks."""
    regression, terms = model.regression, model.terms.take(model.kept)
    hypotheses = {name: model.padded(rows) for name, rows in terms.hypotheses().items()}
    shifts = np.eye(len(regression.coefficients))[len(model.kept) :]
    table = []
    for name, rows in [*hypotheses.items(), *([(block, shifts)] if len(shifts) else [])]:
        statistic, df = regression.test(rows)
        squares = statistic * len(rows) * regression.noise if regression.between is None else np.nan
        table.append((name, len(rows), squares, statistic, df))

    X = terms.polynomial(points)
    df, squares = regression.df, regression.noise * regression.df
    if regression.between is not None:
        squares = _residual(np.column_stack([X, y]), blocks)[1]
    table.append((RESIDUAL, df, squares, np.nan, np.nan))
    # Pure error is what is left when each setting has a mean of its own, and each block its shift.
    settings = np.unique(
        points[:, sorted({own.factor for column in terms.polynomial.columns for own in column})],
        axis=0,
        return_inverse=True,
    )[1]
    pure_df, pure = _residual(np.column_stack([np.eye(blocks.max() + 1)[blocks], y]), settings)
    if 0 < pure_df < df:
        lack = max(squares - pure, 0.0)
        # Replicates that agree to the last digit, of a model that fits to the last digit, show nothing.
        statistic = (lack / (df - pure_df)) / (max(pure, 1e-24 * float(y @ y), 1e-200) / pure_df)
        table.append((LACK_OF_FIT, df - pure_df, lack, statistic, pure_df))
        table.append((PURE_ERROR, pure_df, pure, np.nan, np.nan))
    frame = pd.DataFrame(table, columns=["term", "df", "ss", "f", "error_df"]).astype({"error_df": float})
    frame.insert(3, "ms", frame["ss"] / frame["df"].where(frame["df"] > 0))
    return frame.assign(
        p=fdtrc(frame["df"].to_numpy(float), frame["error_df"].to_numpy(), frame["f"].to_numpy())
    )


def _residual(values: Matrix, groups: Indices) -> tuple[int, float]:
    """The degrees of freedom and squares left in the last column by the others and the groups' means."""
    reduced = triangle(centred_within(values, groups)[0])
    directions, singular, _ = np.linalg.svd(reduced[:, :-1], full_matrices=False)
    directions = directions[:, singular > 1e-9]
    left = reduced[:, -1] - directions @ (directions.T @ reduced[:, -1])
    return len(values) - int(groups.max()) - 1 - directions.shape[1], float(left @ left)
