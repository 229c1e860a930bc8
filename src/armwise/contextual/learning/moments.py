"""The sums of squares and products that the shrinkage learner needs from a study's rows."""

from dataclasses import dataclass

import numpy as np

from armwise.contextual.inference.groups import ranks, sums_by
from armwise.contextual.learning.noise import Noise
from armwise.contextual.learning.rows import Rows
from armwise.contextual.learning.terms import Terms
from armwise.core.arrays import Indices, Matrix, Vector
from armwise.optimal import information


@dataclass(frozen=True, eq=False)
class Moments:
    """ZᵀZ, Zᵀy and yᵀy once each wave's intercept is absorbed, and the degrees of freedom left."""

    gram: Matrix
    score: Vector
    squares: float
    freedom: float

    def less(self, effects: Vector) -> "Moments":
        """The moments of the outcomes once these effects are taken out of them."""
        score = self.score - self.gram @ effects
        return Moments(self.gram, score, self.squares - float(effects @ (self.score + score)), self.freedom)


def moments_of(terms: Terms, people: Matrix, outcomes: Vector, rows: Rows, noise: Noise) -> Moments:
    """The moments of generalised least squares under `noise`. `people` is `terms.people(values)`."""
    columns, person = np.column_stack([people, outcomes]), np.append(terms.person, people.shape[1])
    scales = 1 / np.array(noise.sds)
    profiles = np.column_stack([terms.arm, np.ones(len(scales))]) * scales[:, None]
    members = [rows.arms == arm for arm in range(len(profiles))]

    def totals(codes: Indices, weights: Vector) -> Matrix:
        """The terms and the outcome, summed within each code, with a weight for each arm."""
        count = int(codes.max(initial=-1)) + 1
        parts = zip(members, profiles * weights[:, None], strict=True)
        sums: Matrix = np.sum(
            [sums_by(codes[own], columns[own], count)[:, person] * row for own, row in parts], axis=0
        )
        return sums

    gram = np.zeros((len(person), len(person)))
    for own, profile in zip(members, profiles, strict=True):
        gram += (information(columns[own])[:, person] * profile)[person] * profile[:, None]
    waves = ranks(rows.waves)
    cross, sizes = totals(waves, scales), np.bincount(waves, scales[rows.arms] ** 2)
    if correlation := noise.correlation:
        shared = correlation / (1 + correlation * (np.bincount(rows.units) - 1))
        sums, levels = totals(rows.units, np.ones(len(scales))), np.zeros((len(shared), len(sizes)))
        np.add.at(levels, (rows.units, waves), scales[rows.arms])
        cross -= (levels.T * shared) @ sums
        absorbed = cross.T @ np.linalg.solve(np.diag(sizes) - information(levels, shared), cross)
        gram = (gram - information(sums, shared) - absorbed) / (1 - correlation)
    else:
        gram -= information(cross, 1 / sizes)
    return Moments(gram[:-1, :-1], gram[:-1, -1], gram[-1, -1], len(rows) - len(sizes))
