"""A linear model: items and probes are vectors, and a measurement of one says something of the others."""

from collections.abc import Callable
from functools import partial

import numpy as np

from armwise import optimal
from armwise.bestarm.race.geometry import Contrasts
from armwise.bestarm.race.posterior import Belief, shrink
from armwise.core.arrays import Indices, Mask, Matrix, Vector
from armwise.core.errors import ArmwiseError

SHORTLIST = 128  # Rivals are sought among this many leaders, and as many spread down the ranking.


class OutsideSpan(ArmwiseError):
    """No measurements of the probes can compare the items in rows `first` and `second`."""

    def __init__(self, first: int, second: int) -> None:
        super().__init__(first, second)
        self.first, self.second = first, second

    def __str__(self) -> str:
        return (
            f"The probes cannot tell items[{self.first}] from items[{self.second}]: their difference is "
            "outside the probes' span. Add a probe that measures it, or leave one of the two out."
        )


class Linear:
    """The `Geometry` of a linear model, in coordinates in which the probes have unit covariance.

    Under `drift` the coordinates are centred, and the constant is a parameter apart.
    """

    def __init__(self, items: Matrix, probes: Matrix, direct: Indices, seek_drift: bool) -> None:
        whole, relative = optimal.span(probes), optimal.span(probes - probes[0])
        comparable = whole.contains(items - items[0])
        if not comparable.all():
            raise OutsideSpan(0, int(comparable.argmin()))
        free = relative.rank < whole.rank
        self.drift = bool(relative.contains(items - items[0]).all()) and (
            free or (seek_drift and _affords_intercept(probes, whole))
        )
        space, origin = (relative, probes[0]) if self.drift else (whole, np.zeros(probes.shape[1]))
        self.anchored = space.contains(items - origin)
        items, probes = (items - origin) @ space.basis, (probes - origin) @ space.basis
        centre = probes.mean(0) * self.drift
        basis = optimal.whitener(optimal.information(probes - centre) / len(probes))
        self.items, self.probes = (items - centre) @ basis, (probes - centre) @ basis
        self.direct = direct
        self.size, self.rank = len(probes), space.rank + self.drift
        # A design rests on guessed gaps, so a close solution buys little, and for a large one it is slow.
        self.slack = 0.3 if self.rank > 16 and self.size > 10 * self.rank else 0.05

    def believe(self, means: Vector, precisions: Vector) -> Belief:
        return self._regress(means, precisions, partial(shrink, outliers=False))

    def fit(self, means: Vector, precisions: Vector, origin: int | None = None) -> Belief:
        def invert(scores: Vector, sizes: Vector) -> tuple[Vector, Vector]:
            variances = np.divide(1, sizes, out=np.zeros(len(sizes)), where=sizes > 1e-13 * sizes.max())
            return scores * variances, variances

        fit = self._regress(means, precisions, invert)
        measured = self._with_constant(self.probes[precisions > 0], 1.0)
        _, unseen = _split(measured)
        items = self._with_constant(self.items, 1.0)
        known = (
            self.anchored & _within(items, unseen)
            if origin is None
            else _within(items - items[origin], unseen)
        )
        fit.own[~known] = np.inf
        return fit

    def _regress(
        self, means: Vector, precisions: Vector, solve: Callable[[Vector, Vector], tuple[Vector, Vector]]
    ) -> Belief:
        seen = np.flatnonzero(precisions)
        rows, means, precisions = self.probes[seen], means[seen], precisions[seen]
        centre, level, doubt = np.zeros(rows.shape[1]), 0.0, 0.0
        if self.drift and len(seen):
            doubt = 1 / precisions.sum()
            centre, level = precisions @ rows * doubt, precisions @ means * doubt
        rows = rows - centre
        sizes, axes = np.linalg.eigh(optimal.information(rows, precisions))
        sizes[sizes < 1e-15 * precisions.sum()] = 0
        effects, variances = solve((precisions * (means - level)) @ rows @ axes * (sizes > 0), sizes)
        items, probes = (self.items - centre) @ axes, (self.probes - centre) @ axes
        shared = np.column_stack([items * np.sqrt(variances), np.full(len(items), np.sqrt(doubt))])
        own = np.zeros(len(items))
        return Belief(
            level + items @ effects, own, shared, level + probes @ effects, doubt + probes**2 @ variances
        )

    def rivals(self, belief: Belief, items: Indices, ranking: Indices) -> Indices:
        """The most surely better item: often a neighbour, whose lead is small but easy to measure."""
        rest = ranking[SHORTLIST:]
        shortlist = np.concatenate([ranking[:SHORTLIST], rest[:: len(rest) // SHORTLIST + 1]])
        rivals = np.empty_like(items)
        for first in range(0, len(items), 512):
            block = items[first : first + 512]
            scores = belief.values[shortlist] - belief.values[block, None]
            scores /= belief.spreads_between(block, shortlist)
            scores[block[:, None] == shortlist] = -np.inf
            rivals[first : first + 512] = shortlist[_rounded(scores).argmax(1)]
        return rivals

    def survey(self, items: Indices, costs: Vector, usable: Mask, runs: int) -> Vector:
        targets = self._with_constant(self.items[items] - self.items[items].mean(0), 0.0)
        probes = self._with_constant(self.probes, 1.0)
        design = optimal.solve(probes[usable], "I", targets, self.slack, costs=costs[usable])
        return self._runs(design, runs, usable)

    def design(
        self,
        items: Indices,
        rivals: Indices,
        precisions: Vector,
        variances: Vector,
        costs: Vector,
        usable: Mask,
        resize: Callable[[float], float],
    ) -> Vector:
        unit = variances.mean()
        targets = _rounded((self.items[rivals] - self.items[items]) * np.sqrt(precisions * unit)[:, None])
        probes = self._with_constant(self.probes, 1.0) / _rounded(np.sqrt(variances / unit))[:, None]
        prices = costs[usable]
        design = optimal.solve(
            probes[usable], "G", self._with_constant(targets, 0.0), self.slack, costs=prices
        )
        return self._runs(design, resize(design.value / float(design.shares @ prices)), usable)

    def _runs(self, design: optimal.Design, total: float, usable: Mask) -> Vector:
        runs = np.zeros(self.size)
        runs[usable] = design.counts(max(round(total), self.rank), exchange=False)
        return runs

    def pair_design(self, items: Indices, usable: Mask) -> optimal.Design:
        """The XY design for these items, over the usable probes."""
        probes, targets = self._with_constant(self.probes, 1.0), self._with_constant(self.items[items], 1.0)
        return optimal.solve(probes[usable], "XY", targets, tol=1e-3)

    def contrasts(self, items: Indices, rivals: Indices, probes: Indices, precisions: Matrix) -> Contrasts:
        """Weighted least squares."""
        rows = np.broadcast_to(self.probes[probes], (*precisions.shape, self.probes.shape[1]))
        if self.drift:
            shares = precisions / np.maximum(precisions.sum(1, keepdims=True), 1e-300)
            rows = rows - (shares @ self.probes[probes])[:, None]
        roots = np.sqrt(precisions / max(precisions.max(), 1e-300)).reshape(-1, 1)
        inverse, unseen = _split(roots * rows.reshape(len(roots), -1))
        targets = self.items[rivals] - self.items[items]
        weights = (targets * _within(targets, unseen)[:, None]) @ (inverse * roots.T)
        return Contrasts(weights.reshape(-1, *precisions.shape).swapaxes(0, 1), np.arange(len(probes))[None])

    def _with_constant(self, rows: Matrix, constant: float) -> Matrix:
        return np.column_stack([rows, np.full(len(rows), constant)]) if self.drift else rows


def _rounded(values: Matrix) -> Matrix:
    """Grids of factors tie exactly. Rounding keeps the outcome's units from breaking those ties."""
    return values.astype(np.float32).astype(np.float64)


def _affords_intercept(probes: Matrix, whole: optimal.Span) -> bool:
    """Whether there is a blank control, or an intercept at most doubles any variance under equal shares."""
    leverage = len(probes) * np.square(probes.mean(0) @ whole.basis).sum()
    return bool(leverage <= 0.5 or not probes.any(1).all())


def _split(rows: Matrix) -> tuple[Matrix, Matrix]:
    """The pseudo-inverse of rows whose scale is about 1, and the projector on what they leave unseen.

    `optimal.span` would not do: it rescales columns, and so takes a column of rounding errors for a
    direction.
    """
    left, sizes, right = np.linalg.svd(rows, full_matrices=False)
    kept = sizes > 1e-10
    right = right[kept]
    return (right.T / sizes[kept]) @ left[:, kept].T, np.eye(rows.shape[1]) - right.T @ right


def _within(targets: Matrix, unseen: Matrix) -> Mask:
    within: Mask = optimal.squared_norms(targets, unseen) <= 1e-16 * np.einsum("ij,ij->i", targets, targets)
    return within
