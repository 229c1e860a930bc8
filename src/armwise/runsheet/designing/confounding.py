"""What a design cannot tell apart: its terms' correlations with each other and with omitted terms."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from armwise.core.arrays import Indices, Matrix
from armwise.results.design import Confounding
from armwise.runsheet.terms import Terms
from armwise.space import Factor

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
