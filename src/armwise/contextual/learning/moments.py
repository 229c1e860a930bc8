"""The sums of squares and products that the shrinkage learner needs from a study's rows."""

from dataclasses import dataclass

import numpy as np

from armwise.contextual.features import Floats, Integers
from armwise.contextual.learning.groups import sums_by
from armwise.contextual.learning.terms import Terms


@dataclass(frozen=True, eq=False)
class Moments:
    """ZᵀZ, Zᵀy and yᵀy once each wave's intercept is absorbed, and the degrees of freedom left."""

    gram: Floats
    score: Floats
    squares: float
    freedom: float

    def less(self, effects: Floats) -> "Moments":
        """The moments of the outcomes once these effects are taken out of them."""
        score = self.score - self.gram @ effects
        return Moments(self.gram, score, self.squares - float(effects @ (self.score + score)), self.freedom)


def moments_of(
    terms: Terms,
    people: Floats,
    arms: Integers,
    outcomes: Floats,
    waves: Integers,
    clusters: Integers | None = None,
    correlation: float = 0.0,
) -> Moments:
    """`people` is `terms.people(values)`. With clusters these are generalised least squares' moments."""
    intercepts = waves[:, None] == np.unique(waves)
    columns = np.column_stack([people, outcomes, intercepts])
    person = np.concatenate([terms.person, np.arange(people.shape[1], columns.shape[1])])
    profiles = np.column_stack([terms.arm, np.ones((len(terms.arm), 1 + intercepts.shape[1]))])
    gram = np.zeros((len(person), len(person)))
    for arm, profile in enumerate(profiles):
        rows = columns[arms == arm]
        gram += ((rows.T @ rows)[:, person] * profile)[person] * profile[:, None]
    if clusters is not None and correlation > 0:
        sizes = np.bincount(clusters)
        sums = sum(
            sums_by(clusters[arms == arm], columns[arms == arm], len(sizes))[:, person] * profile
            for arm, profile in enumerate(profiles)
        )
        shared = sums * np.sqrt(correlation / (1 + correlation * np.maximum(sizes - 1, 0)))[:, None]
        gram = (gram - shared.T @ shared) / (1 - correlation)
    last = len(terms.person)
    kept, flat = slice(last + 1), slice(last + 1, None)
    gram = gram[kept, kept] - gram[kept, flat] @ np.linalg.solve(gram[flat, flat], gram[flat, kept])
    return Moments(gram[:last, :last], gram[:last, last], gram[last, last], len(arms) - intercepts.shape[1])
