"""The space: its factors and rules, and the points that are known so far."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from armwise.core import limits
from armwise.core.arrays import Indices, Mask, Matrix, Vector, as_vector
from armwise.core.errors import ArmwiseError, listing
from armwise.space.constraints import TOLERANCE, Rules
from armwise.space.factors import Factor
from armwise.space.polytope import Polytope, polytope
from armwise.space.rounding import round_within, typed_rounding

MOST_FACTORS = 200
MOST_RULED = 50
# A sample is drawn again, each time twice as large, while the rules leave less than this share of it.
ENOUGH = 0.5
SAMPLING_ROUNDS = 5
# The points tried before a space that is too large to list is called empty.
PROOF_POINTS = 64
# How far a point is thrown, in spans of the space, to land on a face (the least) or in a corner (the most).
THROWS = (0.5, 50.0)


@dataclass(frozen=True, eq=False)
class Space:
    """What can be run. Results refer to `points` by row, so rows are only ever appended."""

    factors: tuple[Factor, ...]
    points: Matrix
    """(points, factors): a number, or the index of a label."""
    allowed: Mask
    """Which points may be run or picked: not those dropped, nor those known only from a result outside it."""
    costs: Vector
    complete: bool = True
    """Whether the allowed points are all there is. If not, `sample` and `step` find others."""
    rules: Rules = Rules()  # noqa: RUF009

    @classmethod
    def plain(cls, count: int, costs: ArrayLike | None = None) -> Self:
        """Items that have nothing in common."""
        return cls.of_rows((), np.empty((count, 0)), costs)

    @classmethod
    def of_rows(
        cls,
        factors: Iterable[Factor],
        points: Matrix,
        costs: ArrayLike | None = None,
        rules: Rules | None = None,
    ) -> Self:
        """These points and no others. Those that break a rule keep their rows, and are not allowed."""
        rules = rules or Rules()
        prices = np.ones(len(points)) if costs is None else as_vector(costs, "costs", len(points))
        if (prices <= 0).any():
            raise ArmwiseError(f"costs must be positive, but row {prices.argmin()} is {prices.min():g}.")
        space = cls(
            tuple(factors),
            points,
            rules.met(points, typed_rounding(points) if rules else None),
            prices,
            True,
            rules,
        )
        if not space.allowed.any():
            raise space._empty()
        return space

    @classmethod
    def of_factors(cls, factors: Iterable[Factor], rules: Rules | None = None, most: int = 0) -> Self:
        """Every combination that meets the rules: listed if there are at most `most`, or else left open."""
        factors = tuple(factors)
        limits.check(len(factors), MOST_FACTORS, "factors", "List the candidates as rows instead.")
        space = cls(
            factors, np.empty((0, len(factors))), np.empty(0, bool), np.empty(0), False, rules or Rules()
        )
        points = space.listed(most)
        if points is not None:
            return cls.of_rows(factors, points, rules=rules)
        return space.under(space.rules)

    def __len__(self) -> int:
        return len(self.points)

    @property
    def names(self) -> list[str]:
        return [factor.name for factor in self.factors]

    @property
    def numeric(self) -> list[int]:
        return [column for column, factor in enumerate(self.factors) if not factor.categorical]

    def find(self, settings: Matrix) -> Indices:
        """The row of each of these points, or -1. Of equal rows it is the first that is allowed."""
        rows = np.concatenate([np.flatnonzero(self.allowed), np.flatnonzero(~self.allowed)])
        for column, values in enumerate(settings.T if len(self) > 10 * len(settings) else ()):
            rows = rows[np.isin(self.points[rows, column], values)]
        firsts = _first_equal(np.vstack([self.points[rows], settings]))[len(rows) :]
        return np.append(rows, -1)[np.minimum(firsts, len(rows))]

    def with_points(self, settings: Matrix) -> tuple[Self, Indices]:
        """The space that knows these points too, and their rows. New ones are allowed if `check` passes."""
        rows = self.find(settings)
        new = settings[rows < 0]
        if not len(new):
            return self, rows
        firsts, which = np.unique(_first_equal(new), return_inverse=True)
        rows[rows < 0], new = len(self) + which, new[firsts]
        return replace(
            self,
            points=np.vstack([self.points, new]),
            allowed=np.append(self.allowed, np.zeros(len(new), bool) if self.complete else self._legal(new)),
            costs=np.append(self.costs, self._costs_of(new)),
        ), rows

    def without(self, rows: ArrayLike) -> Self:
        """With these points dropped. They keep their rows and their results."""
        allowed = self.allowed.copy()
        allowed[np.asarray(rows, dtype=np.int64)] = False
        return replace(self, allowed=allowed)

    def with_constant(self, factor: Factor) -> Self:
        """With one more factor, which every point has at its lowest level."""
        points = np.column_stack([self.points, np.full(len(self), factor.low)])
        return replace(
            self,
            factors=(*self.factors, factor),
            points=points,
            rules=self.rules.on_first(len(self.factors) + 1),
        )

    def under(self, rules: Rules) -> Self:
        """An open space under other rules, which drop the points that break them. Something must be left."""
        limits.check(len(rules.columns) if rules else 0, MOST_RULED, "factors in --require and --avoid")
        space = replace(self, rules=rules)
        space = replace(space, allowed=self.allowed & space._legal(self.points))
        if rules and not len(space.sample(PROOF_POINTS, np.random.default_rng(0), edges=0.5)):
            raise space._empty()
        return space

    def check(self, settings: Matrix) -> Mask:
        """Which of these points may be run."""
        if self.complete:
            return np.asarray(np.append(self.allowed, False)[self.find(settings)])
        return self._legal(settings) & ~self._dropped(settings)

    def listed(self, most: int = limits.ITEMS) -> Matrix | None:
        """Every point that may be run, the last factor changing fastest. None if there are over `most`."""
        if self.complete:
            return self.points[self.allowed] if self.allowed.sum() <= most else None
        counts = [factor.count for factor in self.factors]
        room = min(limits.CELLS // 10 // len(counts), 50 * most) if self.rules else most
        if max(counts) > room or (not self.rules and math.prod(counts) > most):
            return None
        points = np.empty((1, 0))
        for factor in self.factors:
            if len(points) * factor.count > room:
                return None
            levels = factor.grid()
            points = np.column_stack([points.repeat(len(levels), axis=0), np.tile(levels, len(points))])
            points = points[self._within_reach(points)]
        points = points[self.rules.met(points) & ~self._dropped(points)]
        return points if len(points) <= most else None

    def sample(self, count: int, rng: np.random.Generator, edges: float = 0.0) -> Matrix:
        """Up to `count` distinct points that may be run, rounded and spread evenly, in random order.

        About the share `edges` of them lie on faces and in corners.
        """
        if self.complete:
            return np.asarray(self.points[rng.permutation(np.flatnonzero(self.allowed))[:count]])
        found = self.points[:0]
        if self.rules.required and self._polytope is None:
            return found
        for attempt in range(SAMPLING_ROUNDS):
            size = (2 * count if self.rules.avoided else count) << attempt
            drawn = self._spread(size, rng)
            thrown = rng.random(size) < edges
            drawn[thrown] = self._thrown(drawn[thrown], rng)
            # Moved out of an avoided region, points would crowd its border: that is the last resort.
            if attempt < SAMPLING_ROUNDS - 1:
                drawn = drawn[thrown | Rules(avoided=self.rules.avoided).met(drawn)]
            points, legal = self._rounded(drawn)
            found = _distinct(np.vstack([found, points[legal]]))
            if len(found) >= ENOUGH * count:
                break
        return found[:count]

    def step(
        self,
        starts: Matrix,
        rng: np.random.Generator,
        sizes: ArrayLike = 0.1,
        hold: Sequence[int] = (),
        moving: Mask | None = None,
    ) -> tuple[Matrix, Mask]:
        """A random step from each start, rounded and inside the bounds, and which of the ends may be run.

        A size (one, or one for each start) is the step's sd as a share of each range, and the chance that a
        level is drawn anew. From 1 up, a step forgets its start. The factors in `hold` keep their settings.
        With `moving` (starts, factors), the others move only as far as a constraint needs.
        """
        sizes = np.broadcast_to(np.asarray(sizes, dtype=float), len(starts))
        targets = starts.copy()
        for column, factor in enumerate(self.factors):
            if column in hold:
                continue
            own = starts[:, column]
            if not factor.categorical:
                own = factor.from_unit(factor.to_unit(own) + np.minimum(sizes, 1) * rng.normal(size=len(own)))
            anew = sizes >= 1 if factor.ranged else rng.random(len(own)) < sizes
            targets[:, column] = np.where(anew, factor.quantile(rng.random(len(own))), own)
        if moving is not None:
            targets = np.where(moving, targets, starts)
        if shape := self._polytope:
            inside = shape.pull_in(starts[:, shape.columns])
            held = np.isin(shape.columns, hold)
            targets[:, shape.columns] = shape.slide(inside, targets[:, shape.columns], held)
        return self._rounded(targets, hold)

    def round(self, settings: Matrix, hold: Sequence[int] = ()) -> tuple[Matrix, Mask]:
        """Nearby points that a person can make, with sums kept exact, and which of them may be run."""
        if shape := self._polytope:
            settings = settings.copy()
            settings[:, shape.columns] = shape.pull_in(settings[:, shape.columns])
        return self._rounded(settings, hold)

    @property
    def _polytope(self) -> Polytope | None:
        return polytope(self.factors, self.rules.required) if self.rules.required else None

    def _costs_of(self, settings: Matrix) -> Vector:
        """A point that nobody priced costs as much as the nearest that is known."""
        if not len(self) or not np.ptp(self.costs):
            return np.full(len(settings), self.costs[0] if len(self) else 1.0)
        spans = [0.5 if factor.categorical else factor.high - factor.low or 1.0 for factor in self.factors]
        gaps = (np.minimum(np.abs(self.points - point) / spans, 1).sum(axis=1) for point in settings)
        return np.array([self.costs[own.round(9).argmin()] for own in gaps])

    def _legal(self, settings: Matrix) -> Mask:
        inside = [factor.allows(values) for factor, values in zip(self.factors, settings.T, strict=True)]
        return np.asarray(self.rules.met(settings) & np.all(inside, axis=0))

    def _dropped(self, settings: Matrix) -> Mask:
        if self.allowed.all():
            return np.zeros(len(settings), dtype=bool)
        return np.asarray(~np.append(self.allowed, True)[self.find(settings)])

    def _rounded(self, settings: Matrix, hold: Sequence[int] = ()) -> tuple[Matrix, Mask]:
        points, legal = round_within(self.factors, self.rules, settings, hold)
        return points, self.check(points) if self.complete else legal & ~self._dropped(points)

    def _spread(self, count: int, rng: np.random.Generator) -> Matrix:
        """A Latin hypercube, in which points that break a constraint give way to ones in the polytope."""
        shares = ((rng.permutation(count) + rng.random(count)) / count for _ in self.factors)
        drawn = np.column_stack([f.quantile(own) for f, own in zip(self.factors, shares, strict=True)])
        if shape := self._polytope:
            outside = np.flatnonzero(~Rules(self.rules.required).met(drawn))
            drawn[np.ix_(outside, shape.columns)] = shape.sample(len(outside), rng)
            for column in shape.columns:
                drawn[:, column] = self.factors[column].round_by_chance(drawn[:, column], rng)
        return drawn

    def _thrown(self, points: Matrix, rng: np.random.Generator) -> Matrix:
        spans = np.array([0.0 if f.categorical else f.high - f.low for f in self.factors])
        lengths = np.exp(rng.uniform(math.log(THROWS[0]), math.log(THROWS[1]), size=(len(points), 1)))
        targets = points + lengths * spans * rng.standard_normal(points.shape)
        if shape := self._polytope:
            headings = rng.standard_normal((len(points), shape.basis.shape[1])) @ shape.basis.T
            starts = shape.pull_in(points[:, shape.columns])
            targets[:, shape.columns] = shape.slide(starts, starts + lengths * headings)
        return np.asarray(targets)

    def _within_reach(self, beginnings: Matrix) -> Mask:
        """Which settings of the first factors can still meet the constraints, whatever the others' are."""
        done, possible = beginnings.shape[1], np.ones(len(beginnings), dtype=bool)
        for rule in self.rules.required:
            ends = np.array([(f.low, f.high) for f in self.factors]) * np.array(rule.weights)[:, None]
            left, slack = rule.bound - beginnings @ rule.weights[:done], TOLERANCE * np.abs(ends).sum()
            possible &= ends[done:].min(axis=1).sum() <= left + slack
            if rule.relation == "=":
                possible &= ends[done:].max(axis=1).sum() >= left - slack
        return possible

    def _empty(self) -> ArmwiseError:
        texts = dict.fromkeys(clause[0].text for clause in self.rules.clauses)
        if not texts:
            return ArmwiseError("There is nothing to run. Give at least one item.")
        return ArmwiseError(
            f"No setting of the factors is left by {listing(texts)}. Loosen --require or --avoid, or widen "
            "the levels."
        )


def _first_equal(points: Matrix) -> Indices:
    """For each row, the first that equals it."""
    if not points.size:
        return np.zeros(len(points), dtype=np.int64)
    keys = np.ascontiguousarray(points + 0.0).view(f"V{8 * points.shape[1]}")[:, 0]
    _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
    return firsts[which]


def _distinct(points: Matrix) -> Matrix:
    return np.asarray(points[_first_equal(points) == np.arange(len(points))])
