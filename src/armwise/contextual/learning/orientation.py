"""One choice among equivalent bases, so that random draws do not depend on how a model was written down.

The prior is the same in every rotation of a covariate's coding and every order of the covariates, but a
seeded draw is not. Fixed random numbers, one to a row, tell the bases apart whatever their origin.
"""

from dataclasses import replace

import numpy as np

from armwise.contextual.learning.covariates import Covariate
from armwise.core.arrays import Matrix


def oriented(basis: Matrix) -> Matrix:
    """The same columns for `basis` and for any rotation or reflection of it."""
    return basis @ _turn(basis)[0]


def in_fixed_order(covariates: list[Covariate], values: Matrix) -> list[Covariate]:
    """The covariates, each oriented, in an order that only the people's values decide."""
    centred = values - values.mean(axis=0)
    turns = [_turn(centred[:, each.columns] @ each.coding) for each in covariates]
    order = np.argsort([key for _, key in turns])
    return [replace(covariates[i], coding=covariates[i].coding @ turns[i][0]) for i in order]


def _turn(basis: Matrix) -> tuple[Matrix, float]:
    """The rotation that orients `basis`, and a number that no rotation changes."""
    marks = np.random.default_rng(0).standard_normal(basis.shape[::-1]) @ basis
    rotation, triangle = np.linalg.qr(marks.T)
    return rotation * np.where(triangle.diagonal() < 0, -1, 1), float(np.linalg.norm(marks))
