"""The sums of squares and products that the shrinkage learner needs from a study's rows."""

from dataclasses import dataclass

import numpy as np

from armwise.contextual.features import Floats
from armwise.contextual.inference.groups import sums_by
from armwise.contextual.learning.noise import Noise
from armwise.contextual.learning.rows import Rows
from armwise.contextual.learning.terms import Terms
from armwise.optimal import information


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


def moments_of(terms: Terms, people: Floats, outcomes: Floats, rows: Rows, noise: Noise) -> Moments:
    """The moments of generalised least squares under `noise`. `people` is `terms.people(values)`."""
    intercepts = rows.waves[:, None] == np.unique(rows.waves)
    columns = np.column_stack([people, outcomes, intercepts])
    person = np.concatenate([terms.person, np.arange(people.shape[1], columns.shape[1])])
    profiles = np.column_stack([terms.arm, np.ones((len(terms.arm), 1 + intercepts.shape[1]))])
    profiles /= np.array(noise.sds)[:, None]
    members = [rows.arms == arm for arm in range(len(profiles))]
    gram = np.zeros((len(person), len(person)))
    for own, profile in zip(members, profiles, strict=True):
        gram += (information(columns[own])[:, person] * profile)[person] * profile[:, None]
    if correlation := noise.correlation:
        sizes = np.bincount(rows.units)
        sums = np.zeros((len(sizes), len(person)))
        for own, profile in zip(members, profiles, strict=True):
            sums += sums_by(rows.units[own], columns[own], len(sizes))[:, person] * profile
        gram = (gram - information(sums, correlation / (1 + correlation * (sizes - 1)))) / (1 - correlation)
    last = len(terms.person)
    kept, flat = slice(last + 1), slice(last + 1, None)
    gram = gram[kept, kept] - gram[kept, flat] @ np.linalg.solve(gram[flat, flat], gram[flat, kept])
    return Moments(gram[:last, :last], gram[:last, last], gram[last, last], len(rows) - intercepts.shape[1])
