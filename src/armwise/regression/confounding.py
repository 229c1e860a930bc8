"""What a design cannot tell apart: its terms' correlations with each other and with omitted terms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from armwise.core.arrays import Indices, Matrix
from armwise.regression.terms import Terms
from armwise.space import Factor

_MOST_RUNS = 5000  # Evenly spaced runs that stand for a larger design's correlations.


class Correlations(NamedTuple):
    """The largest correlation of each term's columns (a row) with each term's, the omitted ones last."""

    sizes: Matrix
    terms: list[str]
    omitted: list[str]


def correlations(model: Terms, omitted: Terms, runs: Matrix) -> Correlations:
    runs = runs[:: 1 + len(runs) // _MOST_RUNS]
    own, own_names, own_firsts = _standardised(model, runs)
    if not own_names:
        return Correlations(np.empty((0, 0)), [], [])
    others, other_names, other_firsts = _standardised(omitted, runs)
    firsts = np.r_[own_firsts, own.shape[1] + other_firsts].astype(int)
    sizes = np.abs(own.T @ np.hstack([own, others])).round(9)
    sizes = np.maximum.reduceat(np.maximum.reduceat(sizes, own_firsts), firsts, axis=1)
    return Correlations(sizes, own_names, other_names)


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
