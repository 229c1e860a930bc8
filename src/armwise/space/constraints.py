"""The rules of a space: linear constraints that every run meets, and combinations that none does."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from armwise.core import limits
from armwise.core.arrays import Indices, Mask, Matrix, Vector

Relation = Literal["<=", "<", "=", "!="]
MOST_CONSTRAINTS = 200
# Two sides are equal when they differ by less than this share of the terms in them.
TOLERANCE = 1e-10
# The share of a sum that rounding in a typed table may explain: 0.33 three times is 1.
MOST_ROUNDING = 0.0102


@dataclass(frozen=True)
class Constraint:
    """`weights · settings` in some relation to `bound`. A category is compared by the index of its label."""

    weights: tuple[float, ...]
    relation: Relation
    bound: float
    text: str = ""

    def holds(self, settings: Matrix, rounding: Matrix | None = None) -> Mask:
        """A sum may miss an equality by the `rounding` of its parts, as 0.333 three times misses 1."""
        excess, sizes = settings @ self.weights - self.bound, np.abs(self.weights)
        slack = TOLERANCE * (np.abs(settings) @ sizes + abs(self.bound))
        if rounding is not None and self.relation == "=" and np.count_nonzero(sizes) > 1:
            slack += np.minimum(rounding @ sizes, MOST_ROUNDING * (np.abs(settings) @ sizes))
        equal = np.abs(excess) <= slack
        if self.relation in ("=", "!="):
            return np.asarray(equal == (self.relation == "="))
        return np.asarray(np.where(equal, self.relation == "<=", excess < 0))

    def negated(self) -> "Constraint":
        if self.relation in ("=", "!="):
            return Constraint(self.weights, "!=" if self.relation == "=" else "=", self.bound, self.text)
        weights = tuple(-weight for weight in self.weights)
        return Constraint(weights, "<" if self.relation == "<=" else "<=", -self.bound, self.text)


@dataclass(frozen=True)
class Rules:
    """A run meets all that is `required`, which is on numbers, and never all of one group in `avoided`."""

    required: tuple[Constraint, ...] = ()
    avoided: tuple[tuple[Constraint, ...], ...] = ()

    def __post_init__(self) -> None:
        limits.check(
            sum(map(len, self.avoided)) + len(self.required),
            MOST_CONSTRAINTS,
            "comparisons in --require and --avoid",
        )

    def __bool__(self) -> bool:
        return bool(self.required or self.avoided)

    @cached_property
    def clauses(self) -> tuple[tuple[Constraint, ...], ...]:
        """The rules in one form: a run meets at least one constraint of each clause."""
        ways_out = (tuple(part.negated() for part in group) for group in self.avoided)
        return (*((constraint,) for constraint in self.required), *ways_out)

    @cached_property
    def columns(self) -> Indices:
        """The factors that some rule speaks of."""
        return np.flatnonzero(np.any([part.weights for clause in self.clauses for part in clause], axis=0))

    @property
    def mixtures(self) -> list[Indices]:
        """The factors of each required sum that is constant."""
        sums = (np.array(rule.weights) for rule in self.required if rule.relation == "=")
        return [np.flatnonzero(row) for row in sums if np.count_nonzero(row) > 1 == len(set(row[row != 0]))]

    def met(self, settings: Matrix, rounding: Matrix | None = None) -> Mask:
        met = np.ones(len(settings), dtype=bool)
        for clause in self.clauses:
            met &= np.any([part.holds(settings, rounding) for part in clause], axis=0)
        return met

    def on_first(self, count: int) -> "Rules":
        """The rules that speak only of the first `count` factors, for a space with that many."""

        def cut(groups: Iterable[tuple[Constraint, ...]]) -> Iterator[tuple[Constraint, ...]]:
            for group in groups:
                if not any(any(part.weights[count:]) for part in group):
                    yield tuple(
                        replace(part, weights=(*part.weights, *[0.0] * count)[:count]) for part in group
                    )

        return Rules(tuple(rule for (rule,) in cut(zip(self.required))), tuple(cut(self.avoided)))

    def broken(self, point: Vector) -> str | None:
        """The first rule that this point breaks, as the user wrote it."""
        failed = (clause for clause in self.clauses if not any(part.holds(point[None])[0] for part in clause))
        return next((clause[0].text for clause in failed), None)
