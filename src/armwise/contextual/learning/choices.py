"""The competing ways to give people arms, each as a (people, arms) table of shares that can be scored."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from armwise.contextual.features import Features
from armwise.contextual.learning.allocation import best_effort
from armwise.contextual.learning.rule import Rule
from armwise.core.arrays import Indices, Mask, Matrix, Vector


@dataclass(frozen=True, eq=False)
class Choices:
    """`ranking` lists the arms from the best single one down; `capacity` is each one's largest share."""

    scores: Matrix
    available: Mask
    known: Mask
    ranking: Indices
    capacity: Vector

    @classmethod
    def of(cls, rule: Rule, features: Features, weights: Vector, capacity: Vector) -> Self:
        """Arms rank by what they add to the average arm, so having healthier people earns no credit."""
        scores = rule.scores(features)
        eligible = weights[:, None] * features.available
        totals = (eligible * (scores - scores.mean(axis=1, keepdims=True))).sum(axis=0)
        merit = np.divide(
            totals, eligible.sum(axis=0), out=np.full(len(totals), -np.inf), where=eligible.any(axis=0)
        )
        return cls(scores, features.available, rule.known, np.lexsort([-merit, ~rule.known]), capacity)

    def room(self) -> Vector:
        """Whole places, the same for the rule and its rivals."""
        places: Vector = np.ceil(np.minimum(self.capacity, 1) * len(self.scores))
        return places

    def personal(self) -> Matrix:
        """The rule itself."""
        return np.eye(len(self.known))[best_effort(self.scores, self.available, self.room(), self.known)]

    def plain(self, arms: int | Indices) -> Matrix:
        """One arm for all, or one named for each.

        Whoever cannot have it takes the best single arm that they can. Scarce places go by lot.
        """
        count = len(self.known)
        room = self.room()
        shares, left = np.zeros(self.scores.shape), np.ones(len(self.scores))
        turns = [(arm, arms == arm) for arm in np.unique(arms).tolist()]
        for arm, asking in [*turns, *((arm, True) for arm in self.ranking.tolist())]:
            wanted = left * (self.available[:, arm] & asking)
            given = wanted if wanted.sum() <= room[arm] else wanted * (room[arm] / wanted.sum())
            shares[:, arm] += given
            left, room[arm] = left - given, max(room[arm] - given.sum(), 0)
            if not left.any():
                return shares
        # Filling arms in turn can strand someone whose only arms are full.
        return shares + left[:, None] * self.available / (self.available @ np.ones(count))[:, None]

    def best(self) -> Matrix:
        return self.plain(int(self.ranking[0]))
