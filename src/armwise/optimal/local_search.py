"""Descend from a list of runs to one that no single replacement or trade between blocks improves."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from armwise.core.arrays import Indices, Matrix, Vector
from armwise.optimal import moves
from armwise.optimal.algebra import dots, information, squared_norms, triangle, whitener
from armwise.optimal.layout import Layout
from armwise.optimal.problem import Problem
from armwise.optimal.restricted import determinant_loss
from armwise.optimal.rounding import RIDGE, caps
from armwise.optimal.selection import diverse
from armwise.optimal.ties import highest, tilt
from armwise.optimal.working_set import Solution, gain_transform

_CELLS = 1 << 20  # Replacements that one sweep may weigh.
_SAMPLE = 128  # Runs that one sweep tries to move.
_WATCHED = 1024  # With more targets than this, only those that have been among the worst are tracked.


class LocalSearch:
    """Its lists of runs hold places in `pool`. Most sweeps look only at the promising part, `near`.

    Update formulas propose the moves, and a fresh factorisation confirms each one, so errors never pile up.
    """

    def __init__(
        self, problem: Problem, solution: Solution, layout: Layout, runs: Indices, rng: np.random.Generator
    ) -> None:
        self.problem, self.rng = problem, rng
        self.layout = replace(layout, decided=triangle(layout.decided))
        most = caps(problem, len(runs), len(runs))
        # The jitter spreads a choice over tied candidates.
        gains = problem.norms(gain_transform(problem, solution)) * rng.uniform(0.999, 1, len(most))
        allowed = np.flatnonzero(most)
        self.pool = diverse(allowed, gains[allowed], _CELLS // min(len(runs), _SAMPLE))
        if len(self.pool) < len(allowed):
            self.pool = np.union1d(self.pool, runs)
        gains = gains[self.pool]
        self.near = gains >= 0.99 * np.sort(gains)[-min(len(gains), 128 + 4 * len(runs))]
        self.tied = np.count_nonzero(gains > 0.99 * gains.max()) > max(2 * len(runs), len(gains) // 2)
        self.caps = most[self.pool]
        self.settings = problem.settings(self.pool)
        self.ridge = RIDGE * len(runs) * np.eye(layout.decided.shape[1])
        self.work = 0.0
        self.targets: Matrix | None = None
        if problem.targets is not None:
            few = len(problem.targets) <= _WATCHED
            self.targets = problem.targets.take(problem.targets.keys() if few else solution.keys)

    def worst(self, runs: Indices) -> float:
        """The criterion's loss on the tracked targets."""
        losses = self._losses(self._factor(runs))
        return float(losses.max() if self.problem.minimax else losses.sum())

    def shake(self, runs: Indices, count: int) -> Indices:
        """Replace a few runs at random."""
        runs = runs.copy()
        for place, candidate in self.rng.integers((len(runs), len(self.pool)), size=(count, 2)):
            if np.count_nonzero(runs == candidate) < self.caps[candidate]:
                runs[place] = candidate
        return runs

    def polish(self, runs: Indices) -> tuple[Indices, float]:
        """Descend with the whole pool and every target in view."""
        while True:
            runs, merit = self.descend(runs, np.arange(len(self.pool)))
            self.near[runs] = True
            if not self._watch(runs):
                return runs, merit

    def descend(self, runs: Indices, among: Indices | None = None) -> tuple[Indices, float]:
        """Make improving moves until there are none. Returns the runs and their smoothed loss."""
        among = np.flatnonzero(self.near) if among is None else among
        factor = self._factor(runs)
        merit = self._smooth(factor)
        while True:
            before = merit
            for place, candidate, partner in self._proposals(runs, factor, among):
                trial = runs.copy()
                if partner is not None:
                    trial[place], trial[partner] = runs[partner], runs[place]
                elif np.count_nonzero(runs == candidate) < self.caps[candidate]:
                    trial[place] = candidate
                else:
                    continue
                trial_factor = self._factor(trial)
                if (trial_merit := self._smooth(trial_factor)) < merit * (1 - 1e-9):
                    runs, factor, merit = trial, trial_factor, trial_merit
            if merit == before:
                return runs, merit

    def _watch(self, runs: Indices) -> bool:
        """Start to track any targets that these runs serve worse than all the tracked ones."""
        targets = self.problem.targets
        if targets is None or self.targets is None or len(targets) <= _WATCHED:
            return False
        factor = self._factor(runs)[: self.problem.rank]
        keys = diverse(*targets.above(factor, self.worst(runs) * (1 + 1e-6)), _SAMPLE)
        self.targets = np.vstack([self.targets, targets.take(keys)])
        return bool(len(keys))

    def _factor(self, runs: Indices) -> Matrix:
        rows = self.layout.rows(self.settings[runs])
        self.work += 5000 + rows.size * rows.shape[1] / 32
        return whitener(information(rows) + self.ridge)

    def _losses(self, factor: Matrix) -> Vector:
        if self.targets is None:
            return determinant_loss(factor, self.problem.rank)
        self.work += self.targets.size
        return squared_norms(self.targets, factor[: self.problem.rank])

    def _smooth(self, factor: Matrix) -> float:
        """The loss, with a high norm in place of a maximum, whose ties would stop every single move."""
        losses = self._losses(factor)
        return float(_high_norm(losses) if self.problem.minimax else losses.sum())

    def _proposals(
        self, runs: Indices, factor: Matrix, among: Indices
    ) -> Iterator[tuple[int, int, int | None]]:
        """The most promising moves: a place, and either its new candidate or the place to trade with."""
        rank, blocks = self.problem.rank, self.layout.blocks
        sample = (
            np.arange(len(runs))
            if len(runs) <= _SAMPLE
            else self.rng.choice(len(runs), _SAMPLE, replace=False)
        )
        among = among[np.bincount(runs, minlength=len(self.pool))[among] < self.caps[among]]
        leaving, entering = self.settings[runs[sample]] @ factor[:rank], self.settings[among] @ factor[:rank]
        effects = self.layout.effects @ factor[rank:]
        targets = aims = None if self.targets is None else self.targets @ factor[:rank]
        if targets is not None and self.problem.minimax:
            losses = dots(targets, targets)
            aims = triangle(targets * np.square(losses / losses.max())[:, None])
        for block, effect in enumerate(effects if len(among) else ()):
            inside = np.flatnonzero(blocks[sample] == block)
            old, new = (
                (leaving[inside] + effect, entering + effect) if len(effects) > 1 else (leaving, entering)
            )
            for i, j in zip(*self._replacements(old, new, aims, targets), strict=True):
                yield sample[inside[i]], among[j], None
        if len(effects) > 1:
            merits = np.triu(moves.trades(leaving, effects[blocks[sample]], aims), 1)
            self.work += 20 * merits.size
            for i, j in zip(*np.divmod(self._top(merits.ravel(), _tries(sample)), len(sample)), strict=True):
                yield sample[i], runs[sample[j]], sample[j]

    def _replacements(
        self, old: Matrix, new: Matrix, aims: Matrix | None, targets: Matrix | None
    ) -> tuple[Indices, Indices]:
        """Which of the `old` rows to replace by which of the `new`, best first."""
        merits = moves.replacements(old, new, aims)
        self.work += 10_000 + (merits.size + new.size) * (1 if aims is None else 3)
        if targets is None or not self.problem.minimax:
            merits *= tilt(len(new), self.rng)
            entering = merits.argmax(axis=1)
            leaving = self._top(merits[np.arange(len(old)), entering], _tries(old))
            return leaving, entering[leaving]
        # The weighted sum in `aims` only shortlists: a move that helps the worst targets may ruin the others.
        leaving, entering = np.divmod(highest(1 + merits.ravel(), _SAMPLE), len(new))
        after = moves.replaced_losses(old[leaving], new[entering], targets)
        self.work += 5 * after.size
        before = _high_norm(dots(targets, targets))
        order = self._top(1 - _high_norm(np.abs(after)) / before, _tries(old))
        return leaving[order], entering[order]

    def _top(self, merits: Vector, count: int) -> Indices:
        """The places of the largest real improvements, best first."""
        places = np.flatnonzero(merits > 1e-9)
        return places[highest(merits[places], count, self.rng)]


def _tries(runs: Matrix | Indices) -> int:
    """How many of a sweep's moves to confirm: each one that is made dates the merits of the rest."""
    return max(3, len(runs) // 4)


def _high_norm(losses: Matrix) -> Vector:
    """The 16-norm over the first axis."""
    largest = losses.max(axis=0)
    powers = losses / largest
    for _ in range(4):
        powers *= powers
    norm: Vector = largest * powers.sum(axis=0) ** (1 / 16)
    return norm
