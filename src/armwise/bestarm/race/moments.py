"""Sample moments, laid out by sheet and probe, and pooled across sheets."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from armwise.bestarm.race.sheets import Sheet
from armwise.core.arrays import Indices, Mask, Matrix, Vector


@dataclass(frozen=True)
class Moments:
    """Counts, means, and the sums of squared and cubed deviations, all of one shape."""

    counts: Matrix
    means: Matrix
    squares: Matrix
    cubes: Matrix

    def pooled(self, shifts: Vector | None = None) -> "Moments":
        """Merge the rows, after taking each row's shift from its means."""
        means = self.means if shifts is None else self.means - shifts[:, None]
        if len(means) == 1:
            return Moments(self.counts[0], means[0], self.squares[0], self.cubes[0])
        counts = self.counts.sum(0)
        centre = (self.counts * means).sum(0) / np.maximum(counts, 1)
        offsets = means - centre
        between = self.counts * offsets**2
        cubes = self.cubes + offsets * (3 * self.squares + between)
        return Moments(counts, centre, (self.squares + between).sum(0), cubes.sum(0))

    @property
    def parts(self) -> tuple[Matrix, Matrix, Matrix, Matrix]:
        return self.counts, self.means, self.squares, self.cubes


@dataclass(frozen=True)
class Cells(Moments):
    """The results of some sheets, as (sheets, probes) arrays over the `probes` that were tried."""

    failed: Matrix
    probes: Indices

    @classmethod
    def gather(cls, sheets: Sequence[Sheet]) -> Self:
        probes = (
            sheets[0].probes if len(sheets) == 1 else np.unique(np.concatenate([s.probes for s in sheets]))
        )
        table = np.zeros((5, len(sheets), len(probes)))
        for row, sheet in enumerate(sheets):
            parts = sheet.counts, sheet.means, sheet.squares, sheet.cubes, sheet.failed
            table[:, row, np.searchsorted(probes, sheet.probes)] = parts
        counts, means, squares, cubes, failed = table
        return cls(counts, means, squares, cubes, failed, probes)

    def merged(self) -> "Cells":
        """As if all the runs had been on one sheet."""
        counts, means, squares, cubes = (part[None] for part in self.pooled().parts)
        return Cells(counts, means, squares, cubes, self.failed.sum(0, keepdims=True), self.probes)

    @cached_property
    def shifts(self) -> Vector:
        """Each sheet's level in an additive fit of sheets and probes, relative to their average.

        Sheets are dealt in proportion, so a few sweeps converge. What is left of a shift counts as noise.
        """
        if len(self.counts) == 1:
            return np.zeros(1)
        by_sheet, by_probe = np.maximum(self.counts.sum(1), 1), np.maximum(self.counts.sum(0), 1)
        sums = self.counts * self.means
        sheet_sums, probe_sums = sums.sum(1), sums.sum(0)
        shifts: Vector = sheet_sums / by_sheet - sheet_sums.sum() / max(self.counts.sum(), 1)
        for _ in range(20):
            shifts = (sheet_sums - self.counts @ ((probe_sums - shifts @ self.counts) / by_probe)) / by_sheet
        return shifts

    @cached_property
    def aligned(self) -> Moments:
        """Each probe's moments over all the sheets, free of their shifts."""
        return self.pooled(self.shifts)

    @property
    def freedom(self) -> Vector:
        """The degrees of freedom in each probe's aligned squares: its runs, less its part in the fit."""
        counts = self.aligned.counts
        leverage = (self.counts / np.maximum(self.counts.sum(1, keepdims=True), 1)).sum(0)
        freedom: Vector = np.maximum(counts - 1 - leverage + counts / max(counts.sum(), 1), 0)
        return freedom

    @property
    def zero_one(self) -> bool:
        """Whether the moments are those of outcomes that are all 0 or 1."""
        ones = self.counts * self.means
        misfit = np.abs(ones - np.rint(ones)) + np.abs(self.squares - ones * (1 - self.means))
        return bool((misfit <= 1e-9 * np.abs(ones)).all())


@dataclass(frozen=True)
class Tally(Moments):
    """Everything seen so far, per probe, with the sheets' shifts taken out.

    `replicates` is the part of the squares that arose within rounds, which no error in a shift can inflate.
    `lowest` and `highest` bracket each probe's raw outcomes closely enough to show whether it ever varied.
    """

    freedom: Vector
    replicates: Vector
    failed: Vector
    lowest: Vector
    highest: Vector
    zero_one: bool

    @classmethod
    def empty(cls, size: int) -> Self:
        zeros = np.zeros(size)
        return cls(zeros, zeros, zeros, zeros, zeros, zeros, zeros, zeros + np.inf, zeros - np.inf, True)

    def add(self, cells: Cells, lift: float, shift: float) -> "Tally":
        """Take in more results, `shift` lower than measured, and raise the earlier means by `lift`."""
        probes = cells.probes
        parts = np.array(self.parts)
        parts[1] += lift
        both = Moments(*np.stack([parts[:, probes], cells.aligned.parts], axis=1))
        parts[:, probes] = both.pooled(np.array([0.0, shift])).parts
        others = self.freedom, self.replicates, self.failed, self.lowest, self.highest
        freedom, replicates, failed, lowest, highest = np.array(others)
        replicates[probes] += cells.aligned.squares
        freedom[probes] += cells.freedom + (both.counts.min(0) > 0)
        failed[probes] += cells.failed.sum(0)
        reach = np.where(cells.counts > 0, np.sqrt(cells.squares / np.maximum(cells.counts, 1)), -np.inf)
        lowest[probes] = np.minimum(lowest[probes], (cells.means - reach).min(0))
        highest[probes] = np.maximum(highest[probes], (cells.means + reach).max(0))
        counts, means, squares, cubes = parts
        zero_one = self.zero_one and cells.zero_one
        return Tally(counts, means, squares, cubes, freedom, replicates, failed, lowest, highest, zero_one)

    @property
    def varied(self) -> Mask:
        """Which probes have given two different outcomes."""
        return self.highest - self.lowest > 1e-13 * np.abs(self.highest)
