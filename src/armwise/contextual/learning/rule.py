"""A learned rule: each arm's predicted outcome for any person, and the arm that follows from them."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from armwise.contextual.features import BLOCK, Features
from armwise.contextual.learning.allocation import allocate
from armwise.contextual.learning.curves import Curves
from armwise.contextual.learning.rows import Rows
from armwise.contextual.learning.terms import arm_contrasts
from armwise.core.arrays import Indices, Mask, Matrix, Vector


@dataclass(frozen=True, eq=False)
class Rule:
    """Predictions are `curves.expand(values) @ coefficients`, with one column per arm.

    An arm is `known` if the data bear on it: it has two outcomes, or the model ties it to arms that have.
    """

    curves: Curves
    coefficients: Matrix
    known: Mask

    def scores(self, features: Features) -> Matrix:
        """(people, arms): the predicted outcomes."""
        scores = np.empty(features.available.shape)
        for start in range(0, len(scores), BLOCK):
            block = slice(start, start + BLOCK)
            scores[block] = self.curves.expand(features.values[block]) @ self.coefficients
        return scores

    def recommend(self, features: Features, room: Vector | None = None) -> Indices:
        """The arms with the highest predicted total, given who may have what and each arm's `room`."""
        return allocate(self.scores(features), features.available, room, self.known)

    def levelled(self, rows: Rows) -> Self:
        """The same rule, shifted so that its predictions for `rows` average to their outcomes."""
        coefficients = self.coefficients.copy()
        coefficients[0] += np.mean(rows.outcomes - rows.received(self.scores(rows.features)))
        return replace(self, coefficients=coefficients)


def known_arms(rows: Rows) -> Mask:
    counts = np.bincount(rows.arms, minlength=rows.features.arms)
    # One person's outcome is no ground for advice, unless there is nothing better.
    tried: Mask = counts >= np.clip(counts.max(), 1, 2)
    if tried.all():
        return tried
    profiles = np.column_stack([np.ones(len(tried)), arm_contrasts(rows.features.loadings)])
    outside = profiles - profiles @ np.linalg.pinv(profiles[tried], rcond=1e-9) @ profiles[tried]
    known: Mask = np.abs(outside).max(axis=1) < 1e-6
    return known
