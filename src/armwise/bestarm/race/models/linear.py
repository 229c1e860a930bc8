"""A linear model: items and probes are vectors, and a measurement of one says something of the others."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from armwise import optimal
from armwise.bestarm.race.data.cells import Cells, Sample
from armwise.bestarm.race.data.two_way import within_sheets
from armwise.bestarm.race.models.geometry import NO_RIVAL
from armwise.bestarm.race.models.omitted_terms import Term
from armwise.bestarm.race.models.posterior import Posterior, shrink
from armwise.bestarm.race.models.regression import Regression
from armwise.bestarm.race.proof.bounds import Contrasts
from armwise.bestarm.race.rounds import Round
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
        self.omitted: list[Term] = []
        self.kept: tuple[str, ...] = ()
        self._larger: dict[int, Linear] = {}

    def omitting(self, terms: Sequence[Term]) -> Self:
        """Take note of what the model lacks of these terms, as far as the probes can estimate it."""
        probes, items = (self._with_constant(rows, 1.0) for rows in (self.probes, self.items))
        inverse = np.linalg.pinv(probes)
        for term in terms:
            aliases = inverse @ term.probes
            rest = term.probes - probes @ aliases
            sizes, axes = np.linalg.eigh(rest.T @ rest / len(rest))
            if (new := sizes > 1e-10).any():
                basis = axes[:, new] / np.sqrt(sizes[new])
                self.omitted.append(Term(term.name, (term.items - items @ aliases) @ basis, rest @ basis))
        return self

    def keeping(self, place: int) -> "Linear":
        """The model with one of its omitted terms added."""
        if place not in self._larger:
            term, larger = self.omitted[place], copy(self)
            larger.items, larger.probes = (
                np.hstack([self.items, term.items]),
                np.hstack([self.probes, term.probes]),
            )
            larger.rank, larger.kept = self.rank + term.probes.shape[1], (*self.kept, term.name)
            larger.omitted, larger._larger = [], {}
            self._larger[place] = larger.omitting(self.omitted)
        return self._larger[place]

    def regression(self, cells: Cells) -> Regression:
        return Regression(self.items, self.probes, self.drift, cells)

    def posterior(self, sample: Sample) -> Posterior:
        fit = self.regression(sample.cells)
        effects, variances = shrink(fit.scores, fit.sizes, outliers=False)
        return Posterior(fit.level + fit.items @ effects, np.zeros(len(self.items)), fit.root_of(variances))

    def fit(self, cells: Cells, aligned: Vector, origin: int | None = None) -> Posterior:
        fit = self.regression(cells)
        targets = fit.items if origin is None else fit.items - fit.items[origin]
        unseen = np.square(targets[:, ~fit.measured]).sum(1) > 1e-10 * np.square(targets).sum(1)
        unseen |= ~self.anchored & (origin is None)
        return Posterior(fit.values, np.where(unseen, np.inf, 0.0), fit.root_of(fit.variances * fit.measured))

    def lengths(self, targets: Matrix) -> Vector:
        """How long these differences of items are, beside one of as many plain arms as the rank."""
        lengths: Vector = np.sqrt(np.einsum("ij,ij->i", targets, targets) / (2 * self.rank)) + 1e-150
        return lengths

    def planned_contrasts(self, sample: Sample, rounds: Sequence[Round]) -> Contrasts:
        """Least squares within each round, weighted by the runs."""
        none, freedom = np.empty(0), sample.noise.pooled_freedom / 2
        parts: list[tuple[NDArray[Any], ...]] = [(*[np.arange(0)] * 3, *[none] * 7)]
        for number, round in enumerate(rounds):
            if not len(round.items) or not len(
                (cells := sample.counted[sample.counted.rounds == number]).points
            ):
                continue
            step = max(1, (1 << 20) // len(cells.points))
            for first in range(0, len(round.items), step):
                items, rivals = round.items[first : first + step], round.rivals[first : first + step]
                targets = self.items[rivals] - self.items[items]
                lengths = self.lengths(targets)
                weights = contrast_weights(
                    self, cells.points, cells.sheets, cells.weights, targets / lengths[:, None]
                )
                loads = weights**2 @ (1 / cells.weights)
                worth = np.divide(1, loads, out=np.zeros(len(loads)), where=loads > 0)
                worth *= round.weights[first : first + step]
                weights *= worth[:, None]
                variance, spread = weights**2 @ cells.errors, np.square(weights).sum(1)
                leads = (
                    weights @ cells.means,
                    worth / lengths,
                    variance,
                    0 * variance,
                    variance / freedom,
                    spread,
                )
                reach = np.abs(weights / cells.counts).max(1)
                parts.append((items, rivals, np.full(len(items), number), *leads, reach))
        return Contrasts(*map(np.concatenate, zip(*parts, strict=True)))

    def rivals(self, posterior: Posterior, items: Indices, ranking: Indices) -> Indices:
        """The most surely better item: often a neighbour, whose lead is small but easy to measure."""
        rest = ranking[SHORTLIST:]
        shortlist = np.concatenate([ranking[:SHORTLIST], rest[:: len(rest) // SHORTLIST + 1]])
        rivals = np.empty_like(items)
        for first in range(0, len(items), 512):
            block = items[first : first + 512]
            scores = posterior.values[shortlist] - posterior.values[block, None]
            scores /= posterior.spreads_between(block, shortlist)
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
        rows = self._with_constant(self.items, 1.0)
        targets = rows[items] - rows[rivals] * (rivals != NO_RIVAL)[:, None]
        targets = _rounded(targets * np.sqrt(precisions * unit)[:, None])
        probes = self._with_constant(self.probes, 1.0) / _rounded(np.sqrt(variances / unit))[:, None]
        prices = costs[usable]
        design = optimal.solve(probes[usable], "G", targets, self.slack, costs=prices)
        return self._runs(design, resize(design.value / float(design.shares @ prices)), usable)

    def _runs(self, design: optimal.Design, total: float, usable: Mask) -> Vector:
        runs = np.zeros(self.size)
        runs[usable] = design.counts(max(round(total), self.rank), exchange=False)
        return runs

    def pair_design(self, items: Indices, usable: Mask) -> optimal.Design:
        """The XY design for these items, over the usable probes."""
        probes, targets = self._with_constant(self.probes, 1.0), self._with_constant(self.items[items], 1.0)
        return optimal.solve(probes[usable], "XY", targets, tol=1e-3)

    def _with_constant(self, rows: Matrix, constant: float) -> Matrix:
        return np.column_stack([rows, np.full(len(rows), constant)]) if self.drift else rows


def contrast_weights(
    model: Linear, points: Indices, sheets: Indices, precisions: Vector, targets: Matrix
) -> Matrix:
    """(targets, cells): least squares as weights on the cells' means; zeros for what they cannot estimate."""
    rows, roots = model.probes[points], np.sqrt(precisions / precisions.max())
    inverse, unseen = _split(
        roots[:, None] * (within_sheets(rows, sheets, precisions) if model.drift else rows)
    )
    weights: Matrix = (targets * _within(targets, unseen)[:, None]) @ (inverse * roots)
    return weights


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
