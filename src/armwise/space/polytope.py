"""The numbers that meet a space's linear constraints, and how to move among them."""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from armwise.core.arrays import Indices, Mask, Matrix, Vector
from armwise.space.constraints import Constraint
from armwise.space.factors import Factor

# Steps of hit-and-run for each dimension, after which a walk from the centre has forgotten its start.
MIXING_STEPS = 10
LONG_WALKS = 1024
_FLAT = 1e-9
# A call of the solver costs more than a small program does.
_PROGRAMS_AT_ONCE = 32


@dataclass(frozen=True)
class Polytope:
    """The settings `centre + basis @ z` of the factors in `columns`, for all z with `faces @ z <= slack`.

    In z the equalities are solved, and each factor's reachable span is about 1.
    """

    columns: Indices
    centre: Vector
    basis: Matrix
    inverse: Matrix
    faces: Matrix
    slack: Vector

    def sample(self, count: int, rng: np.random.Generator) -> Matrix:
        """Nearly uniform points: short walks from the ends of long ones, which are made once."""
        starts = self._ends[np.resize(rng.permutation(LONG_WALKS), count)]
        return self.centre + self._walked(starts, 1, rng) @ self.basis.T

    @cached_property
    def _ends(self) -> Matrix:
        return self._walked(
            np.zeros((LONG_WALKS, self.basis.shape[1])), MIXING_STEPS, np.random.default_rng(0)
        )

    def _walked(self, places: Matrix, steps: int, rng: np.random.Generator) -> Matrix:
        """Hit-and-run, for so many steps in each dimension."""
        for _ in range(steps * places.shape[1]):
            heading = rng.standard_normal(places.shape)
            rates = (heading @ self.faces.T) / np.maximum(self.slack - places @ self.faces.T, 1e-300)
            places += heading * rng.uniform(1 / rates.min(axis=1), 1 / rates.max(axis=1))[:, None]
        return places

    def slide(self, starts: Matrix, targets: Matrix, held: Mask | None = None) -> Matrix:
        """From points inside, go towards the targets, and along each face that is met on the way.

        A far target thus ends on an edge or at a corner. The factors that are `held` do not move.
        """
        size = self.basis.shape[1]
        if not size:
            return np.tile(self.centre, (len(starts), 1))
        places = (starts - self.centre) @ self.inverse.T
        free = np.eye(size) if held is None else _projector(_unit(self.basis[held]))
        ahead = (targets - starts) @ self.inverse.T @ free
        rows, freedom = np.arange(len(places)), np.broadcast_to(free, (len(places), size, size))
        for _ in range(size + 1):
            rates = ahead @ self.faces.T
            room = np.maximum(self.slack - places[rows] @ self.faces.T, 0)
            times = np.divide(room, rates, out=np.full(room.shape, np.inf), where=rates > _FLAT)
            face, time = times.argmin(axis=1), np.minimum(times.min(axis=1), 1)[:, None]
            places[rows] += time * ahead
            stopped = time[:, 0] < 1
            rows, freedom, ahead = rows[stopped], freedom[stopped], (ahead * (1 - time))[stopped]
            if not len(rows):
                break
            normal = np.einsum("nij,nj->ni", freedom, self.faces[face[stopped]])
            normal /= np.maximum(np.linalg.norm(normal, axis=1, keepdims=True), _FLAT)
            freedom = freedom - normal[:, :, None] * normal[:, None, :]
            ahead -= normal * (ahead * normal).sum(axis=1, keepdims=True)
        return self.centre + places @ self.basis.T

    def pull_in(self, targets: Matrix) -> Matrix:
        """Points inside stay as they are; others come to the boundary near them."""
        return self.slide(np.broadcast_to(self.centre, targets.shape), targets)


@lru_cache(maxsize=16)
def polytope(factors: tuple[Factor, ...], required: tuple[Constraint, ...]) -> Polytope | None:
    """None if no numbers between the factors' ends meet the constraints."""
    from scipy import sparse
    from scipy.optimize import linprog

    weights = np.array([rule.weights for rule in required])
    columns = np.flatnonzero(weights.any(axis=0))
    low, high = np.array([(factors[column].low, factors[column].high) for column in columns]).T
    equal = np.array([rule.relation == "=" for rule in required])
    weights, bounds = weights[:, columns], np.array([rule.bound for rule in required])
    # In the unit box, with rows of length 1, the solver's tolerances mean the same for any units.
    span, box = np.where(high > low, high - low, 1.0), np.eye(len(columns))
    rows = np.vstack([weights * span, -(weights * span)[equal], box, -box])
    sides = bounds - weights @ low
    sides = np.concatenate([sides, -sides[equal], (high - low) / span, np.zeros(len(columns))])
    lengths = np.linalg.norm(rows, axis=1)
    rows, sides = rows / lengths[:, None], sides / lengths
    # The mean of the points furthest from each face lies on none, but for those that hold as equalities.
    furthest: list[Vector] = []
    for part in np.array_split(rows, 1 + len(rows) // _PROGRAMS_AT_ONCE):
        blocks = sparse.kron(sparse.eye(len(part)), rows, format="csr")
        solved = linprog(part.ravel(), A_ub=blocks, b_ub=np.tile(sides, len(part)), bounds=(None, None))
        if not solved.success:
            return None
        furthest.extend(solved.x.reshape(part.shape))
    centre, reach = np.mean(furthest, axis=0), np.ptp(furthest, axis=0)
    reach = np.where(reach > _FLAT, reach, 1.0)
    slack = sides - rows @ centre
    tight = slack < _FLAT
    values, vectors = np.linalg.eigh(_projector(rows[tight] * reach))
    null = vectors[:, values > 0.5]
    faces, scale = (rows[~tight] * reach) @ null, (span * reach)[:, None]
    return Polytope(columns, low + span * centre, null * scale, (null / scale).T, faces, slack[~tight])


def _projector(rows: Matrix) -> Matrix:
    """Onto the directions that change none of these rows."""
    return np.asarray(np.eye(rows.shape[1]) - np.linalg.pinv(rows, rcond=_FLAT) @ rows)


def _unit(rows: Matrix) -> Matrix:
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300))
