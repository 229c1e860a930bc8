"""The learner's own coordinates, in which one prior scale means the same for every covariate and arm.

Whatever the user's coding, the model is rewritten as person effects, arm effects that sum to zero over the
arms, and their products. So units, reference levels and the order of columns play no part.
"""

from dataclasses import dataclass

import numpy as np

from armwise.contextual.features import Product
from armwise.contextual.inference.groups import sums_by
from armwise.contextual.learning.covariates import Covariate, covariates_of
from armwise.contextual.learning.curves import COSINES, Curves
from armwise.contextual.learning.orientation import in_fixed_order, oriented
from armwise.core.arrays import Indices, Matrix, Vector

# Past this many interaction terms, curves would cost more time than they could repay.
MOST_CURVED_TERMS = 1000


@dataclass(frozen=True, eq=False)
class Block:
    """The terms that one covariate adds, as a `straight` effect and as a `curved` departure from it."""

    covariate: int
    straight: Indices
    curved: Indices


@dataclass(frozen=True, eq=False)
class Terms:
    """Term j is `people(values)[:, person[j]] * arm[:, j]`, and person column 0 is the constant.

    `modelled` are the arm effects that the model has, and `stray` the rest of the differences between arms.
    The interactions, listed in `moderators`, come last, from position `base`.
    """

    curves: Curves
    transform: Matrix
    person: Indices
    arm: Matrix
    common: list[Block]
    modelled: Indices
    stray: Indices
    base: int
    moderators: list[Block]

    def people(self, values: Matrix) -> Matrix:
        return self.curves.expand(values) @ self.transform

    def slopes(self, effects: Vector) -> Matrix:
        """From one effect per term to a (person columns, arms) matrix."""
        return sums_by(self.person, effects[:, None] * self.arm.T, self.transform.shape[1])


def terms_of(features: Product, covariates: Indices, flexible: bool) -> Terms:
    """The terms of the model in `features`; if `flexible`, also curves and stray arm effects."""
    found = covariates_of(features.values, covariates)
    # Curves need a number's own column to stay first, and nothing is drawn from a posterior that has them.
    found = found if flexible else in_fixed_order(found, features.values)
    contrasts = {each.code: arm_contrasts(features.loadings[:, each.columns]) for each in found}
    width = sum(
        (each.coding.shape[1] + COSINES * each.number) * contrasts[each.code].shape[1] for each in found
    )
    numbers = [each.columns[0] for each in found if each.number and flexible and width <= MOST_CURVED_TERMS]
    curves = Curves.of(features.values, np.array(numbers, dtype=np.int64))
    transform, parts = _person_columns(features.values, found, curves)

    person: list[Indices] = []
    arm: list[Matrix] = []

    def add(columns: Indices, profiles: Matrix) -> Indices:
        first = sum(map(len, person))
        person.append(np.repeat(columns, profiles.shape[1]))
        arm.append(np.tile(profiles, len(columns)))
        return first + np.arange(len(person[-1]))

    def block(part: Block, profiles: Matrix) -> Block:
        return Block(part.covariate, add(part.straight, profiles), add(part.curved, profiles))

    constant = np.zeros(1, dtype=np.int64)
    common = [block(part, np.ones((features.arms, 1))) for part in parts]
    inside = arm_contrasts(features.loadings)
    modelled = add(constant, inside)
    stray = add(constant, _complement(inside) if flexible else inside[:, :0])
    base = sum(map(len, person))
    moderators = [block(part, contrasts[part.covariate]) for part in parts if contrasts[part.covariate].size]
    return Terms(
        curves, transform, np.concatenate(person), np.hstack(arm), common, modelled, stray, base, moderators
    )


def _person_columns(
    values: Matrix, covariates: list[Covariate], curves: Curves
) -> tuple[Matrix, list[Block]]:
    """The map from `curves.expand` to centred person columns, and which of those belong to each covariate."""
    expanded = curves.expand(values)
    centre = expanded.mean(axis=0)
    identity = np.eye(len(centre))
    identity[0, 1:] = -centre[1:]
    first_cosine = {
        column: 1 + values.shape[1] + COSINES * i for i, column in enumerate(curves.columns.tolist())
    }
    pieces, parts, count = [identity[:, :1]], [], 1
    for covariate in covariates:
        straight, curved = identity[:, 1 + covariate.columns] @ covariate.coding, identity[:, :0]
        if first := first_cosine.get(covariate.columns[0]):
            # Amplitudes that fall as 1/k are those of a random walk along the ranks.
            curved = identity[:, first : first + COSINES] * 2 / np.arange(1, COSINES + 1)
            line = expanded @ straight[:, 0]
            curved = curved - np.outer(straight[:, 0], line @ expanded @ curved / (line @ line))
        middle, end = count + straight.shape[1], count + straight.shape[1] + curved.shape[1]
        parts.append(Block(covariate.code, np.arange(count, middle), np.arange(middle, end)))
        pieces += [straight, curved]
        count = end
    return np.hstack(pieces), parts


def arm_contrasts(loadings: Matrix) -> Matrix:
    """The differences between arms that `loadings` can express; unit coefficients give them unit variance."""
    profiles = loadings.reshape(len(loadings), -1)
    profiles = profiles[:, np.ptp(profiles, axis=0) > 1e-12 * np.abs(profiles).max(axis=0)]
    profiles = profiles - profiles.mean(axis=0)
    profiles = profiles / np.linalg.norm(profiles, axis=0)
    sizes, directions = np.linalg.eigh(profiles @ profiles.T)
    return _unit_variance(oriented(directions[:, sizes > 1e-12 * sizes[-1]]))


def _complement(contrasts: Matrix) -> Matrix:
    taken = np.column_stack([np.ones(len(contrasts)), contrasts])
    return _unit_variance(np.linalg.svd(taken)[0][:, taken.shape[1] :])


def _unit_variance(orthonormal: Matrix) -> Matrix:
    scaled: Matrix = orthonormal * np.sqrt(len(orthonormal) / max(orthonormal.shape[1], 1))
    return scaled
