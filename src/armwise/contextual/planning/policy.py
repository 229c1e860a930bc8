"""A fixed rule for randomising people: plain arrays that can be stored, audited and applied to anyone."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from armwise.contextual.features import Features, as_features, equal_shares
from armwise.core.arrays import Mask, Matrix, Vector
from armwise.core.errors import ArmwiseError
from armwise.core.threads import one_thread

# Scores this close, relative to the larger, are tied: they differ only by rounding.
TIE = 1e-9
# The offset of an arm with no places. It is finite, so that someone with no other arm still has
# probabilities.
CLOSED = -1e9
# People whose probabilities are worked out at once.
CHUNK = 16_384


@dataclass(frozen=True, eq=False)
class Policy:
    """Each arm open to a person gets its floor. The rest follows a mixture of scoring rules.

    Rule c, with probability weights[c], scores arm a as xᵀ·forms[c]·x + offsets[c, a], where x is φ(s, a) for
    forms (rules, d, d) and the person's values for forms (rules, arms, p, p). Forms of 0 may have no columns.
    A greedy policy takes the highest score and shares ties evenly; otherwise chances go as exp(score). Arm
    a's floor is floors[a] + spreads[a] / (the number of arms open to the person).
    """

    forms: Matrix
    weights: Vector
    offsets: Matrix
    floors: Vector
    spreads: Vector
    greedy: bool = False

    @property
    def is_equal(self) -> bool:
        """Whether this is plain equal randomisation."""
        return not self.forms.any() and not np.ptp([*self.offsets, self.floors, self.spreads], axis=1).any()

    def lowest(self, available: Mask) -> Matrix:
        """(people, arms): the floors."""
        equal = equal_shares(available)
        lowest: Matrix = np.minimum(self.floors + self.spreads * equal, equal)
        return lowest

    @one_thread()
    def probabilities(self, features: Features | ArrayLike) -> Matrix:
        """(people, arms): each person's chance of each arm. Rows sum to 1, and a masked arm gets 0."""
        people = as_features(features, "features")
        self._check(people)
        probabilities = np.empty((len(people), people.arms))
        for start in range(0, len(people), CHUNK):
            chunk = people.take(slice(start, start + CHUNK))
            probabilities[start : start + CHUNK] = above(self.lowest(chunk.available), self._mixture(chunk))
        # Rounding can leave a certain arm just above 1, which samplers refuse.
        return probabilities.clip(0, 1, out=probabilities)

    def _mixture(self, people: Features) -> Matrix:
        choose = highest if self.greedy else softmax
        barred = np.asfortranarray(np.where(people.available, 0.0, -np.inf))
        mixture = np.zeros_like(barred)
        for weight, forms, offsets in zip(self.weights, self.forms, self.offsets, strict=True):
            mixture += weight * choose(barred + offsets + (people.scores(forms) if forms.any() else 0.0))
        return mixture

    def _check(self, people: Features) -> None:
        if people.arms != len(self.floors):
            raise ArmwiseError(f"features has {people.arms} arms, but the policy has {len(self.floors)}.")
        width = people.values.shape[-1]
        if self.forms.size and (width, people.values.ndim) != (self.forms.shape[-1], 6 - self.forms.ndim):
            raise ArmwiseError(
                f"features has {width} columns, but the policy was planned on {self.forms.shape[-1]}. "
                "Build them in the same way as the pool's."
            )


def equal_policy(arms: int) -> Policy:
    """Equal randomisation among the arms open to each person."""
    return Policy(np.empty((1, 0, 0)), np.ones(1), np.zeros((1, arms)), np.zeros(arms), np.zeros(arms))


def above(lowest: Matrix, shares: Vector) -> Matrix:
    """The floors, plus what they leave divided by `shares`."""
    probabilities: Matrix = lowest + np.maximum(1 - lowest.sum(axis=1, keepdims=True), 0.0) * shares
    return np.minimum(probabilities, 1.0, out=probabilities)


def softmax(scores: Matrix) -> Matrix:
    shares: Vector = np.exp(scores - scores.max(axis=1, keepdims=True))
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


def highest(scores: Matrix) -> Matrix:
    """All of each row's chance on its highest score, shared evenly among ties."""
    best = scores.max(axis=1, keepdims=True)
    tied = scores >= best - TIE * np.abs(best)
    shares: Vector = tied / tied.sum(axis=1, keepdims=True)
    return shares
