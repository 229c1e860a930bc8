"""Plain arms: every item has a mean of its own and is measured directly. Work is linear in the items."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from armwise.bestarm.race.data.cells import Cells, Sample
from armwise.bestarm.race.models.geometry import NO_RIVAL, cheapest
from armwise.bestarm.race.models.posterior import Posterior, shrink
from armwise.bestarm.race.proof.bounds import Contrasts, Scores
from armwise.bestarm.race.rounds import Round
from armwise.core.arrays import Indices, Mask, Vector


class Arms:
    """The `Geometry` of an A/B/n test."""

    def __init__(self, size: int) -> None:
        self.drift = True
        self.direct = np.arange(size)
        self.size = self.rank = size

    def posterior(self, sample: Sample) -> Posterior:
        means, precisions = sample.aligned, self._precisions(sample.cells)
        seen = precisions > 0
        weights = 1 / (1 / precisions[seen] + 1 / precisions[seen].mean())
        centre = weights @ means[seen] / weights.sum()
        effects, variances = shrink((means - centre) * precisions, precisions, outliers=True)
        return Posterior(centre + effects, variances, np.empty((self.size, 0)))

    def fit(self, cells: Cells, aligned: Vector, origin: int | None = None) -> Posterior:
        precisions = self._precisions(cells)
        variances = np.divide(1, precisions, out=np.full(self.size, np.inf), where=precisions > 0)
        return Posterior(aligned, variances, np.empty((self.size, 0)))

    def _precisions(self, cells: Cells) -> Vector:
        return np.bincount(cells.points, cells.precisions, self.size).astype(float)

    def planned_contrasts(self, sample: Sample, rounds: Sequence[Round]) -> Contrasts:
        keys = np.concatenate(
            [[-1], *(number * self.size + round.items for number, round in enumerate(rounds))]
        )
        rivals = np.concatenate([[NO_RIVAL], *(round.rivals for round in rounds)])
        weights = np.concatenate([[0.0], *(round.weights for round in rounds)])
        wanted = sample.counted.rounds * self.size + sample.counted.points
        places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        places *= keys[places] == wanted
        return self.contrasts(sample, rivals[places], weights[places])

    def contrasts(self, sample: Sample, rivals: Indices | int, emphasis: Vector | None = None) -> Contrasts:
        """Compare each counted cell with its rival's on the same sheet, weighing sheets by their runs."""
        cells = sample.counted
        other = self._cells(cells, cells.sheets, np.where(cells.points == rivals, NO_RIVAL, rivals))
        own = np.flatnonzero(other >= 0)
        return self._compared(sample, own, other[own], 1.0 if emphasis is None else emphasis[own])

    def in_rounds(self, sample: Sample, rounds: Indices, items: Indices, rivals: Indices) -> Contrasts:
        """One term for each of these pairs, from the sheets of its round. `rounds` is in rising order."""
        cells, size = sample.counted, len(items)
        sheets, first = np.unique(cells.sheets, return_index=True)
        starts, ends = (np.searchsorted(rounds, cells.rounds[first], side) for side in ("left", "right"))
        pairs = np.concatenate([np.arange(0), *map(np.arange, starts, ends)])
        own, other = (self._cells(cells, sheets.repeat(ends - starts), of[pairs]) for of in (items, rivals))
        both = (own >= 0) & (other >= 0)
        terms = replace(self._compared(sample, own[both], other[both], 1.0), items=pairs[both])
        sums = terms.summed(size, sample.noise.freedom[items])
        parts = sums.total, sums.weight, sums.variance, np.zeros(size), sums.variance / sums.freedom
        return Contrasts(items, rivals, rounds, *parts, sums.spread, sums.reach)

    def _cells(self, cells: Cells, sheets: Indices, points: Indices) -> Indices:
        """The row of each point's cell on its sheet, or −1."""
        keys, wanted = cells.sheets * self.size + cells.points, sheets * self.size + points
        rows = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        return np.where((keys[rows] == wanted) & (points >= 0), rows, -1)

    def _compared(self, sample: Sample, own: Indices, other: Indices, emphasis: Vector | float) -> Contrasts:
        cells, freedom = sample.counted, sample.noise.freedom
        weights = emphasis / (1 / cells.weights[own] + 1 / cells.weights[other])
        mine, theirs = weights**2 * cells.errors[own], weights**2 * cells.errors[other]
        return Contrasts(
            cells.points[own],
            cells.points[other],
            (cells.sheets if sample.totals else cells.rounds)[own],
            weights * (cells.means[other] - cells.means[own]),
            weights,
            mine + theirs,
            mine,
            theirs / freedom[cells.points[other]],
            2 * weights**2,
            weights / np.minimum(cells.counts[own], cells.counts[other]),
        )

    def levels(self, sample: Sample) -> Scores:
        """Each item's own mean, to which the shifts of its sheets are noise."""
        cells, zeros = sample.counted, np.zeros(len(sample.counted.points))
        variances = cells.weights**2 * (cells.errors + sample.shift_variance)
        parts = cells.weights * cells.means, cells.weights, variances, variances, zeros, cells.weights**2
        terms = Contrasts(cells.points, cells.points, cells.sheets, *parts, cells.weights / cells.counts)
        return terms.summed(self.size, sample.noise.freedom)

    def survey(self, items: Indices, costs: Vector, usable: Mask, runs: int) -> Vector:
        counts = np.zeros(self.size)
        counts[items] = runs / len(items)
        return counts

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
        pairs = np.column_stack([items, np.where(rivals == NO_RIVAL, items, rivals)])
        loads = variances[pairs] * precisions[:, None]
        loads[rivals == NO_RIVAL, 1] = 0
        runs = cheapest(pairs, loads, costs, np.zeros(self.size))
        total = float(runs.sum())
        return runs * (resize(total) / total)
