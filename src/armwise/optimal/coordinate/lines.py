"""The region of a space that is not listed: a run moves one factor, or a few that the rules tie together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from armwise.core.arrays import Indices, Matrix, Vector
from armwise.optimal.coordinate.regions import MOST_MOVES, SHORT_STEP, sample_of, staying
from armwise.optimal.layout import first_in_block
from armwise.optimal.polynomial import Polynomial
from armwise.space import Constraint, Factor, Space
from armwise.space.rounding import round_within

STEPS = np.array([-1, -SHORT_STEP, SHORT_STEP, 1])  # The moves along each line, in a sweep's steps.
MOST_CIRCUITS = 400  # The sets of factors tried for each set of constraints.
FEW, FINE = 2, 3
MOST_GRID = 750
MOST_EDGES = 15  # The pairs of faces along which runs may slide.
_INSIDE = 1e-8  # How far a run keeps from a face that it may not touch, as a share of the region's width.


@dataclass(frozen=True)
class _Moves:
    """Factors that move `alone`; and the `directions` of the others, with faces @ x ≤ bounds in the way."""

    alone: list[int]
    directions: Matrix
    faces: Matrix
    bounds: Vector


class Lines:
    """`sample` holds points that may be run. With `inside`, a linear factor may leave its ends."""

    def __init__(
        self, space: Space, model: Polynomial, sample: Matrix, held: Sequence[int] = (), inside: bool = False
    ) -> None:
        self.space, self.sample, self.held = space, sample, held
        factors, clauses = space.factors, space.rules.clauses
        self.rules = [own[0] for own in clauses if len(own) == 1 and _is_linear(own[0], factors)]
        self.tied = sorted({int(at) for rule in self.rules for at in np.flatnonzero(rule.weights)})
        shapes = [model.shapes(at) for at in range(len(factors))]
        # With few factors, leaps between finer levels cost next to nothing.
        fineness = FINE if len(factors) <= FEW else 1
        self.levels = [_levels(space, at, own * fineness if own > 1 else 1) for at, own in enumerate(shapes)]
        ruled = set(space.rules.columns) if clauses else set()
        self.curved = [
            at
            for at, factor in enumerate(factors)
            if not factor.categorical and factor.count > len(self.levels[at])
            if inside or shapes[at] > 1 or at in ruled
        ]
        self.shares = np.linspace(0, 1, 1 + max(1, model.degree(self.tied), *map(model.shapes, self.tied)))
        self.discrete = [at for at in self.tied if not factors[at].continuous]
        self.unsure = bool(self.discrete) or len(self.rules) < len(clauses)
        self.free = self._moves([at for at in range(len(factors)) if at not in held], self.rules)
        # A rule that joins held factors to free ones is met afterwards, by moving the free ones.
        self.whole = self._moves(
            list(held), [own for own in self.rules if not np.delete(own.weights, held).any()]
        )

    def grid(self) -> Matrix | None:
        """Every combination of the levels that runs leap between, if they are few."""
        if self.tied:
            return None
        factors = map(Factor.with_levels, self.space.factors, self.levels)
        return replace(self.space, factors=tuple(factors)).listed(MOST_GRID)

    def starts(self, pins: Matrix, blocks: Indices, count: int, rng: np.random.Generator) -> Matrix:
        drawn = self.sample[rng.integers(len(self.sample), size=(len(blocks), count))]
        points = drawn.copy()
        for at, levels in enumerate(self.levels):
            if at not in self.tied:
                points[..., at] = rng.choice(levels, points.shape[:-1])
        points = self._legal(drawn, points[..., None, :])[..., 0, :]
        if not self.held:
            return points
        leaders = points[first_in_block(blocks)]
        leaders = np.where(np.isnan(pins[:, None]), leaders, pins[:, None])
        points[..., self.held] = leaders[..., self.held]
        return self._mended(leaders, points[..., None, :])[..., 0, :]

    def neighbours(self, points: Matrix, rng: np.random.Generator, step: float | None = None) -> Matrix:
        near = self._near(points, self.free, rng, step)
        return self._legal(points, near) if self.unsure else near

    def block_neighbours(self, points: Matrix, rng: np.random.Generator, step: float | None = None) -> Matrix:
        return self._mended(points, self._near(points, self.whole, rng, step))

    def mirrored(self, points: Matrix) -> Matrix:
        ends = np.array([factor.low + factor.high for factor in self.space.factors])
        opposite = [own.round(x) for own, x in zip(self.space.factors, (ends - points).T, strict=True)]
        return self._legal(points, np.array(opposite).T[..., None, :])[..., 0, :]

    def _near(self, points: Matrix, moves: _Moves, rng: np.random.Generator, step: float | None) -> Matrix:
        alone = moves.alone if step is None else [at for at in moves.alone if at in self.curved]
        settings = [self._settings(at, points[..., at], rng, step) for at in alone]
        near = np.repeat(points[..., None, :], 1 + sum(own.shape[-1] for own in settings), axis=-2)
        first = 1
        for at, own in zip(alone, settings, strict=True):
            near[..., first : first + own.shape[-1], at] = own
            first += own.shape[-1]
        if not len(moves.directions):
            return near
        return np.concatenate([near, self._along(points, moves, rng, step)], axis=-2)

    def _settings(self, at: int, now: Matrix, rng: np.random.Generator, step: float | None) -> Matrix:
        """Other settings of a factor that moves alone."""
        factor, levels = self.space.factors[at], self.levels[at]
        if step is None:
            shifts = np.arange(1, len(levels))
            places = np.searchsorted(levels, now)[..., None] + shifts[sample_of(shifts, MOST_MOVES, rng)]
            return np.asarray(levels[places % len(levels)])
        moved = factor.from_unit(factor.to_unit(now)[..., None] + step * STEPS)
        return moved.clip(factor.low, factor.high) if factor.continuous else factor.round(moved)

    def _along(self, points: Matrix, moves: _Moves, rng: np.random.Generator, step: float | None) -> Matrix:
        """Points on the stretch of each line that lies within the faces."""
        directions = moves.directions[sample_of(moves.directions, 2 * len(self.tied), rng)]
        room = np.maximum(moves.bounds - points @ moves.faces.T, 0)
        ends = np.empty((2, *points.shape[:-1], len(directions), 1))
        for line, rates in enumerate(directions @ moves.faces.T):
            back, ahead = rates < -1e-9, rates > 1e-9
            ends[0, ..., line, 0] = (room[..., back] / rates[back]).max(axis=-1)
            ends[1, ..., line, 0] = (room[..., ahead] / rates[ahead]).min(axis=-1)
        low, high = ends
        lengths = low + (high - low) * self.shares if step is None else np.clip(step * STEPS, low, high)
        factors = self.space.factors
        for line, direction in enumerate(directions):
            # The coarsest factor sets the length, so that the others can keep the sum.
            if coarse := [at for at in self.discrete if direction[at]]:
                at = min(coarse, key=lambda at: factors[at].count)
                now = points[..., at, None]
                moved = factors[at].round(now + lengths[..., line, :] * direction[at])
                lengths[..., line, :] = (moved - now) / direction[at]
        near = points[..., None, None, :] + lengths[..., None] * directions[:, None]
        for at in self.discrete:
            near[..., at] = factors[at].round(near[..., at])
        return np.reshape(near, (*points.shape[:-1], -1, points.shape[-1]))

    def _legal(self, points: Matrix, near: Matrix) -> Matrix:
        return staying(
            points, near, self.space.rules.met(near.reshape(-1, near.shape[-1])).reshape(near.shape[:-1])
        )

    def _mended(self, points: Matrix, near: Matrix) -> Matrix:
        """With the free factors moved as far as the rules need, now that held ones have changed."""
        flat = near.reshape(-1, near.shape[-1]).copy()
        broken = ~self.space.rules.met(flat)
        if not broken.any():
            return near
        mended = round_within(self.space.factors, self.space.rules, flat[broken], self.held)[0]
        mended[:, self.held] = flat[broken][:, self.held]
        flat[broken] = mended
        return self._legal(points, flat.reshape(near.shape))

    def _moves(self, movable: list[int], rules: list[Constraint]) -> _Moves:
        factors = self.space.factors
        low, high = np.array([(factor.low, factor.high) for factor in factors]).T
        spans = np.where(high > low, high - low, 1.0)
        weights = np.array([rule.weights for rule in rules]).reshape(len(rules), len(factors))
        widths = np.abs(weights) @ spans
        bounds = np.array([rule.bound for rule in rules]) / widths
        bounds -= _INSIDE * np.array([rule.relation == "<" for rule in rules])
        weights /= widths[:, None]
        equal = np.array([rule.relation == "=" for rule in rules], dtype=bool)
        tied = [at for at in movable if weights[:, at].any() and high[at] > low[at]]
        scaled, box = (weights * spans)[:, tied], (np.eye(len(factors)) / spans)[tied]
        circuits = _directions(scaled[equal], scaled[~equal])
        directions = np.zeros((len(circuits), len(factors)))
        directions[:, tied] = circuits * spans[tied]
        return _Moves(
            [at for at in movable if not weights[:, at].any()],
            directions,
            np.vstack([weights[~equal], box, -box]),
            np.r_[bounds[~equal], box @ high, -box @ low],
        )


def _is_linear(rule: Constraint, factors: Sequence[Factor]) -> bool:
    return rule.relation != "!=" and not any(
        factors[at].categorical for at in np.flatnonzero(rule.weights).tolist()
    )


def _levels(space: Space, at: int, shapes: int) -> Vector:
    """As few as the model needs, and the last settings before each combination that is avoided."""
    factor = space.factors[at]
    if factor.categorical:
        return np.sort(factor.grid())
    levels = [factor.round(factor.from_unit(np.linspace(0, 1, 1 + shapes)))]
    if len(np.unique(levels)) <= shapes and not factor.continuous:
        levels.append(factor.grid(4 * shapes))
    for group in space.rules.avoided:
        for part in group:
            if part.weights[at] and np.count_nonzero(part.weights) == 1:
                edge = factor.round(np.array([part.bound / part.weights[at]]))
                beside = np.r_[factor.next_to(edge, -1), factor.next_to(edge, 1)]
                within = part.holds(edge[:, None] * np.eye(len(part.weights))[at])[0]
                levels.append(beside if within else edge)
    return np.unique(np.concatenate(levels))


def _directions(equalities: Matrix, faces: Matrix) -> Matrix:
    """The ways to move the fewest factors and keep the equalities: freely, along a face, or along an edge."""
    edges = list(combinations(range(len(faces)), 2))[:MOST_EDGES]
    kept = [[], *([at] for at in range(len(faces))), *map(list, edges)]
    found = np.vstack([_circuits(np.vstack([equalities, faces[own]])) for own in kept])
    if not found.size:
        return found
    found[np.abs(found) < 1e-9] = 0
    found /= np.abs(found).max(axis=1, keepdims=True)
    found *= np.sign(found[np.arange(len(found)), (found != 0).argmax(axis=1), None])
    return found[np.unique(found.round(7) + 0.0, axis=0, return_index=True)[1]]


def _circuits(rows: Matrix) -> Matrix:
    """Vectors that these rows send to zero, each on one more factor than their rank."""
    width, rank = rows.shape[1], int(np.linalg.matrix_rank(rows)) if rows.size else 0
    if rank in (0, width):
        return np.eye(width)[: width - rank]
    if math.comb(width, rank + 1) <= MOST_CIRCUITS:
        sets = np.array(list(combinations(range(width), rank + 1)))
    else:
        sets = np.random.default_rng(0).random((MOST_CIRCUITS, width)).argsort(axis=1)[:, : rank + 1]
    _, singular, vectors = np.linalg.svd(rows[:, sets].transpose(1, 0, 2))
    circuits = np.zeros((len(sets), width))
    np.put_along_axis(circuits, sets, vectors[:, -1], axis=1)
    return np.asarray(circuits[singular[:, rank - 1] > 1e-9])
