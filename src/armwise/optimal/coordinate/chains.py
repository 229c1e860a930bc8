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
_SIGNS, _REMOVAL = np.array([[1.0, -1.0], [-1.0, 1.0]]), np.diag([1.0, -1.0])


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
        for part in np.array_split(
            np.arange(runs), min(runs, 1 + runs * designs * MOST_MOVES * width // _CELLS)
        ):
            self._move_runs(part, temperature, step)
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
        each, pair = designs[:, None], np.zeros((len(designs), 2), dtype=np.int64)
        chosen = np.zeros(near.shape[:2], dtype=np.int64)
        noises = self._noise(near.shape[:3], temperature)
        for turn, (rows, merits) in enumerate(zip(objective.rows(near, runs), noises, strict=True)):
            solved: Matrix = rows @ inverse
            variances = np.einsum("smq,smq->sm", solved, rows)
            form = variances + 1, np.einsum("smq,sq->sm", solved, rows[:, 0]), variances[:, :1] - 1
            ratio = np.maximum(form[1] * form[1] - form[0] * form[2], 1e-12)
            merits += np.log(ratio) if objective.targets is None else self._fall(solved, inverse, form, ratio)
            if aliases is not None and self.penalty is not None:
                merits -= self.penalty[:, None] * aliases.rise(turn, rows, solved, form, ratio)
            if cost is not None and objective.groups is not None:
                others = objective.groups == objective.groups[runs[turn]]
                others[runs[turn]] = False
                merits -= cost[:, None] * (keys[others, :, None] == near_keys[turn]).any(axis=0)
            chosen[turn] = pair[:, 0] = best = merits.argmax(axis=1)
            if not best.any():
                continue
            # Woodbury's identity, for the row that enters and the one that leaves.
            both = solved[each, pair]
            core = (both @ rows[each, pair].mT + _REMOVAL)[:, ::-1, ::-1] * _SIGNS
            change = both.mT @ (core / ratio[designs, best, None, None])
            inverse += change @ both
            if aliases is not None:
                aliases.matrix -= change @ aliases.residuals[each, pair]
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
        """A block's move changes many rows, so each is judged afresh."""
        objective, points, held = self.objective, self.points, self.region.held
        near = self.region.block_neighbours(points, self.rng, step)
        if near.shape[2] == 1:
            return
        now, designs = objective.rows(points), np.arange(points.shape[1])
        information = objective.information(now)
        overlap = objective.overlap(now, points) if self._aliased else None
        all_rows = objective.rows(near)
        for block in np.setdiff1d(objective.layout.blocks, objective.pinned):
            runs = np.flatnonzero(objective.layout.blocks == block)
            own, rows = near[runs], all_rows[runs]
            trials = _replaced(information, products(rows, rows))
            merits = self._noise(trials.shape[:2], temperature) - objective.rank * objective.loss(trials)
            if overlap is not None and objective.aliasing is not None and self.penalty is not None:
                overlaps = _replaced(overlap, products(rows, at_points(objective.aliasing.columns, own)))
                merits -= self.penalty[:, None] * objective.bias(trials, overlaps)
            if (cost := self._repeat_cost) is not None and objective.groups is not None:
                whole = np.repeat(points[:, :, None], own.shape[2], axis=2)
                whole[runs] = own
                merits -= cost[:, None] * count_repeats(whole, objective.groups)
            # A run that could not follow the others has stayed behind.
            merits[(own[..., held] != own[0][..., held]).any(axis=(0, -1))] = -np.inf
            best = merits.argmax(axis=1)
            points[runs], information = own[:, designs, best], trials[designs, best]
            if overlap is not None:
                overlap = overlaps[designs, best]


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
        squares = _dots(residuals, residuals)
        return np.asarray(
            2 * (_dots(entering, pulls) + _dots(leaving, pulls[:, :1]))
            + _dots(entering, entering) * squares
            + 2 * _dots(entering, leaving) * _dots(residuals, residuals[:, :1])
            + _dots(leaving, leaving) * squares[:, :1]
        )


def _dots(first: Matrix, second: Matrix) -> Matrix:
    return np.asarray(np.einsum("smi,smi->sm", first, second))
