"""The measured runs, merged by setting and sheet and freed of their units."""

from dataclasses import dataclass, replace

import numpy as np

from armwise.bestarm.screen.points import Points, identify
from armwise.bestarm.screen.space import Runs
from armwise.core.arrays import Indices, Vector
from armwise.core.errors import ArmwiseError


@dataclass(frozen=True)
class Results:
    """One row for each setting on each sheet. An outcome in the user's units is `origin + unit * mean`."""

    points: Points
    sheets: Indices
    counts: Vector
    means: Vector
    squares: Vector  # sum of squared deviations among the replicates
    freedom: Vector  # its degrees of freedom
    origin: float
    unit: float  # 0 while the outcomes have shown no scale
    binary: bool

    def __len__(self) -> int:
        return len(self.means)

    def __getitem__(self, rows: Indices) -> "Results":
        columns = ("points", "sheets", "counts", "means", "squares", "freedom")
        return replace(self, **{name: getattr(self, name)[rows] for name in columns})

    def thin(self, most: int) -> Indices:
        """At most this many rows: the best quarter of that number, and an even spread of the others."""
        if len(self) <= most:
            return np.arange(len(self))
        order = np.argsort(-self.means, kind="stable")
        best = most // 4
        return order[np.r_[:best, np.linspace(best, len(self) - 1, most - best).astype(int)]]


def gather(runs: Runs, points: Points, binary: bool) -> Results:
    """Merge the measured runs, of which there must be at least one."""
    rows = np.flatnonzero(runs.measured)
    if binary:
        _check_binary(runs, rows)
    outcomes, counts, sds = runs.outcomes[rows], runs.counts[rows], runs.sds[rows]
    binary = binary or _looks_binary(outcomes, counts, sds)
    sheets = np.unique(runs.sheets[rows], return_inverse=True)[1]
    groups = identify(np.column_stack([points.ids[rows], sheets]))
    first = np.unique(groups, return_index=True)[1]

    def total(values: Vector) -> Vector:
        return np.bincount(groups, values).astype(float)

    totals = total(counts)
    # Differences from one of the outcomes stay exactly zero where all are equal.
    reference = -float(outcomes.min() < 0) if binary else float(outcomes[0])
    outcomes = outcomes - reference
    means = total(counts * outcomes) / totals
    within = np.where(np.isnan(sds), 0, counts - 1)
    squares = total(counts * (outcomes - means[groups]) ** 2 + within * np.nan_to_num(sds) ** 2)
    freedom = total(within + 1) - 1
    merged = Results(
        points[rows[first]], sheets[first], totals, means, squares, freedom, reference, 1.0, binary
    )
    return merged if binary else _standardise(merged)


def _standardise(results: Results) -> Results:
    """Map the outcomes onto [0, 1]. Disasters are cut off, or they would flatten the contest at the top."""
    top, middle, bottom = np.quantile(results.means, [1, 0.5, 0])
    noise = np.sqrt(results.squares.sum() / max(results.freedom.sum(), 1))
    if top > middle:
        bottom = max(bottom, middle - 6 * max(top - middle, noise))
    unit = max(top - bottom, 2 * noise / np.sqrt(results.counts.mean()))
    divisor = unit or 1.0
    # Rounding gives rescaled outcomes the same bits, so that even ties are broken alike.
    means = np.round(np.maximum(results.means - bottom, 0) / divisor * 2**24) / 2**24
    squares = (np.round(np.sqrt(results.squares) / divisor * 2**24) / 2**24) ** 2
    return replace(results, means=means, squares=squares, origin=results.origin + bottom, unit=float(unit))


def _looks_binary(outcomes: Vector, counts: Vector, sds: Vector) -> bool:
    """Whether the runs gave both 0 and 1 and nothing else; or 0 and −1, as they do when negated."""
    sizes, wins = np.abs(outcomes), np.abs(outcomes) * counts
    one_sided = outcomes.min() >= 0 or outcomes.max() <= 0
    # Means of many finer outcomes can be whole shares too, but their sds are smaller.
    whole = np.abs(wins - wins.round()).max() < 1e-9 and not (sds**2 < 0.9 * sizes * (1 - sizes)).any()
    return bool(one_sided and whole and 0 < sizes.max() <= 1 and (sizes < 1).any() and counts.sum() >= 8)


def _check_binary(runs: Runs, rows: Indices) -> None:
    outcomes = runs.outcomes[rows]
    wrong = (outcomes < 0) | (outcomes > 1) | ((runs.counts[rows] == 1) & (outcomes % 1 != 0))
    if wrong.any():
        row = rows[wrong.argmax()]
        raise ArmwiseError(f"Binary outcomes must be 0 or 1, but row {row} is {runs.outcomes[row]:g}.")
