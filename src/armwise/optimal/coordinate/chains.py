"""Several designs at once, each improved by moving one run or one block at a time.

The designs share every NumPy call, which is most of the cost at the sizes of real experiments. A move is
chosen with a chance in proportion to exp(merit / temperature), where merit is on the scale of log det.
"""

from dataclasses import dataclass

import numpy as np

from armwise.core.arrays import Indices, Matrix, Vector
from armwise.optimal import moves
from armwise.optimal.coordinate.objective import Objective, at_points, count_repeats, identities, products
from armwise.optimal.coordinate.regions import MOST_MOVES, Region
from armwise.optimal.ties import TIE

_CELLS = 1 << 21  # Numbers in the neighbours' rows that are built at once.
_FORBIDDEN = 1e3  # The merit that a repeat costs where there may be none.


@dataclass
class Chains:
    """`points` is (runs, designs, factors). Aliasing and repeats cost each design its `penalty` of merit."""

    region: Region
    objective: Objective
    points: Matrix
    rng: np.random.Generator
    penalty: Vector | None = None

    def sweep(self, temperature: float = 0.0, step: float | None = None) -> bool:
        """Offer each run a move, and then each block. Returns whether any was made."""
        before = self.points.copy()
        runs, designs = self.points.shape[:2]
        width = self.objective.width + self.objective.omitted * self._aliased
        size = max(1, _CELLS // (designs * MOST_MOVES * width))
        for first in range(0, runs, size):
            self._move_runs(np.arange(first, min(first + size, runs)), temperature, step)
        if self.region.held:
            self._move_blocks(temperature, step)
        return not np.array_equal(before, self.points)

    @property
    def _aliased(self) -> bool:
        return self.penalty is not None and self.objective.aliasing is not None

    @property
    def _repeat_cost(self) -> Vector | None:
        if not self.objective.replicates:
            return np.full(self.points.shape[1], _FORBIDDEN)
        return None if self.objective.groups is None else self.penalty

    def _noise(self, shape: tuple[int, ...], temperature: float) -> Matrix:
        """Gumbel noise. Without any, the seed still breaks ties, and staying wins them."""
        if temperature:
            return -temperature * np.log(self.rng.standard_exponential(shape))
        noise = -TIE * (1 + self.rng.random(shape))
        noise[..., 0] = 0
        return noise

    def _move_runs(self, runs: Indices, temperature: float, step: float | None) -> None:
        objective, points = self.objective, self.points
        near = self.region.neighbours(points[runs], self.rng, step)
        if near.shape[2] == 1:
            return
        now = objective.rows(points)
        inverse = np.linalg.inv(objective.information(now)).astype(float, copy=False)
        aliases = (
            _Aliases(objective, inverse @ objective.overlap(now, points), near) if self._aliased else None
        )
        if (cost := self._repeat_cost) is not None:
            keys, near_keys = identities(points), identities(near)
        designs = np.arange(points.shape[1])
        # In each design's flattened moves, the places of the row that enters and the one that leaves.
        pair = np.repeat(designs[:, None] * near.shape[2], 2, axis=1)
        chosen = np.zeros(near.shape[:2], dtype=np.int64)
        noises = self._noise(near.shape[:3], temperature)
        for turn, (rows, merits) in enumerate(zip(objective.rows(near, runs), noises, strict=True)):
            solved: Matrix = rows @ inverse
            variances = np.vecdot(solved, rows)
            form = variances + 1, (solved @ rows[:, 0, :, None])[..., 0], variances[:, :1] - 1
            ratio = np.maximum(form[1] * form[1] - form[0] * form[2], 1e-12)
            merits += np.log(ratio) if objective.targets is None else self._fall(solved, inverse, form, ratio)
            if aliases is not None and self.penalty is not None:
                merits -= self.penalty[:, None] * aliases.rise(turn, rows, solved, form, ratio)
            if cost is not None and objective.groups is not None:
                others = objective.groups == objective.groups[runs[turn]]
                others[runs[turn]] = False
                merits -= cost[:, None] * (keys[others, :, None] == near_keys[turn]).any(axis=0)
            chosen[turn] = best = merits.argmax(axis=1)
            if not np.count_nonzero(best):
                continue
            # Woodbury's identity.
            entering = np.add(pair[:, 1], best, out=pair[:, 0])
            both, core = _taken(solved, pair), np.empty((len(designs), 2, 2))
            core[:, 0, 0], core[:, 1, 1] = form[2][:, 0], form[0].take(entering)
            core[:, 0, 1] = core[:, 1, 0] = -form[1].take(entering)
            change = both.mT @ (core / ratio.take(entering)[:, None, None])
            inverse += change @ both
            if aliases is not None:
                aliases.matrix -= change @ _taken(aliases.residuals, pair)
            if cost is not None:
                keys[runs[turn]] = near_keys[turn, designs, best]
        points[runs] = near[np.arange(len(runs))[:, None], designs, chosen]

    def _fall(self, solved: Matrix, inverse: Matrix, form: moves.Form, ratio: Matrix) -> Matrix:
        """The merit of each move by the targets' summed variance."""
        targets, rank = self.objective.targets, self.objective.rank
        assert targets is not None
        aimed = solved[..., :rank] @ targets.T
        squares = np.einsum("smt,smt->sm", aimed, aimed)
        fall = moves.merit(form, (squares, np.einsum("smt,st->sm", aimed, aimed[:, 0]), squares[:, :1]))
        loss = np.einsum("sij,ij->s", inverse[:, :rank, :rank], self.objective.moment)[:, None]
        left = 1 - fall / loss
        return np.asarray(-rank * np.log(np.where((left > 0) & (ratio > 1e-9), left, 1e30)))

    def _move_blocks(self, temperature: float, step: float | None) -> None:
        """A block's move changes many rows, so each is judged afresh, with the blocks' shifts eliminated."""
        objective, points, held = self.objective, self.points, self.region.held
        near = self.region.block_neighbours(points, self.rng, step)
        if near.shape[2] == 1:
            return
        now, designs = objective.rows(points), np.arange(points.shape[1])
        whole, rank = objective.information(now), objective.rank
        totals = whole[0].diagonal()[rank:]  # The information on each shift.
        elimination = whole[:, :rank, rank:] / totals
        information, overlap = whole[:, :rank, :rank] - elimination @ whole[:, rank:, :rank], None
        if self._aliased:
            overlap = objective.overlap(now, points)
            overlap = overlap[:, :rank] - elimination @ overlap[:, rank:]
        all_rows = at_points(objective.columns, near)
        noises = self._noise((len(totals), *near.shape[1:3]), temperature)
        for block in sorted(set(objective.layout.blocks.tolist()) - set(objective.pinned)):
            runs = np.flatnonzero(objective.layout.blocks == block)
            own, rows = near[runs], all_rows[runs]
            less_shift = rows - rows.sum(axis=0) / totals[block]
            trials = _replaced(information, products(less_shift, rows))
            merits = noises[block] - rank * objective.loss(trials)
            if overlap is not None and objective.aliasing is not None and self.penalty is not None:
                overlaps = _replaced(
                    overlap, products(less_shift, at_points(objective.aliasing.columns, own))
                )
                merits -= self.penalty[:, None] * objective.bias(trials, overlaps)
            if (cost := self._repeat_cost) is not None and objective.groups is not None:
                moved = np.repeat(points[:, :, None], own.shape[2], axis=2)
                moved[runs] = own
                merits -= cost[:, None] * count_repeats(moved, objective.groups)
            # A run that could not follow the others has stayed behind.
            merits[(own[..., held] != own[0][..., held]).any(axis=(0, -1))] = -np.inf
            best = merits.argmax(axis=1)
            points[runs], information = own[:, designs, best], trials[designs, best]
            if overlap is not None:
                overlap = overlaps[designs, best]


def _taken(values: Matrix, places: Indices) -> Matrix:
    return values.reshape(-1, values.shape[-1]).take(places, axis=0)


def _replaced(total: Matrix, parts: Matrix) -> Matrix:
    """The total with each part in place of the first."""
    return (total - parts[:, 0])[:, None] + parts


class _Aliases:
    """Each design's alias matrix: the regression of the omitted terms' columns on its rows."""

    def __init__(self, objective: Objective, matrix: Matrix, near: Matrix) -> None:
        assert objective.aliasing is not None
        self.matrix, self.coefficients = matrix, objective.aliasing.coefficients
        self.omitted = self.residuals = at_points(objective.aliasing.columns, near)

    def rise(self, turn: int, rows: Matrix, solved: Matrix, form: moves.Form, ratio: Matrix) -> Matrix:
        """What each move adds to the sum of squares. The matrix gains h·r for each of the two rows."""
        rank = self.coefficients.shape[1]
        self.residuals = residuals = self.omitted[turn] - rows @ self.matrix
        a, b, c = (part[..., None] / ratio[..., None] for part in form)
        new = solved[..., :rank] @ self.coefficients.T
        entering, leaving = b * new[:, :1] - c * new, b * new - a * new[:, :1]
        pulls = residuals @ (self.coefficients @ self.matrix[:, :rank]).mT
        squares = np.vecdot(residuals, residuals)
        return np.asarray(
            2 * (np.vecdot(entering, pulls) + np.vecdot(leaving, pulls[:, :1]))
            + np.vecdot(entering, entering) * squares
            + 2 * np.vecdot(entering, leaving) * np.vecdot(residuals, residuals[:, :1])
            + np.vecdot(leaving, leaving) * squares[:, :1]
        )
