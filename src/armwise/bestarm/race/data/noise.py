"""The noise of single runs: what the user declared, and what the results show."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from armwise.bestarm.race.data.two_way import TwoWay
from armwise.core.arrays import Mask, Vector
from armwise.core.errors import ArmwiseError
from armwise.core.observations import Observations
from armwise.core.outcomes import Outcome, zero_or_one

NoiseOption = float | Literal["binary", "normal"] | tuple[float, float] | None
Bounds = tuple[float, float]

KNOWN = 1e9  # The degrees of freedom of a variance that is not in doubt.
SURPRISE = 1e-6  # A declared sd gives way to a probe's own if that is so improbably large.
CONTRADICTED = 1e-3  # The chance, at one look, that a true declared sd ends the search.
SLACK = 1.25  # How far the true sd may exceed the declared one.
FAR_OUT = 8  # In typical sds.


def with_noise(outcome: Outcome, option: NoiseOption) -> Outcome:
    """The outcome with its noise declared, as the array interface spells it."""
    bare = Outcome(outcome.name, aim=outcome.aim)
    match option:
        case None:
            return outcome
        case str("binary"):
            return replace(bare, family="binary", declared=True)
        case str("normal"):
            return replace(bare, normal=True)
        case int() | float() | np.number() if 0 < option < np.inf:
            return replace(bare, sd=float(option))
        case (int() | float() | np.number() as low, int() | float() | np.number() as high) if (
            -np.inf < low < high < np.inf
        ):
            return replace(bare, family="bounded", declared=True, limits=(float(low), float(high)))
    raise ArmwiseError(
        f'noise is {option!r}. Give None (estimate it), "normal", a positive sd, "binary", '
        "or a range (low, high)."
    )


def declared_bounds(outcome: Outcome) -> Bounds | None:
    return outcome.bounds if outcome.declared else None


def largest_sd(outcome: Outcome) -> float | None:
    """The declared sd, or the most that the declared bounds allow."""
    bounds = declared_bounds(outcome)
    return outcome.sd or (bounds and (bounds[1] - bounds[0]) / 2)


def vouched(outcome: Outcome) -> bool:
    """Whether the user has said enough to rule out rare, extreme results."""
    return bool(outcome.normal or largest_sd(outcome))


def completed(cells: Observations, outcome: Outcome) -> tuple[Observations, Bounds | None]:
    """Let declared noise stand in for missing sds. Also the bounds, declared or seen to be 0 and 1."""
    counts, means, squares = cells.counts, cells.means[:, 0], cells.squares[:, 0]
    if bounds := declared_bounds(outcome):
        most = counts * (means - bounds[0]) * (bounds[1] - means)
        squares = most if outcome.binary else np.fmin(squares, most)
    elif outcome.sd:
        squares = np.where(np.isnan(squares), outcome.sd**2 * (counts - 1), squares)
    elif 0 < counts @ means < counts.sum() and zero_or_one(means, counts, squares):
        bounds = (0.0, 1.0)
    return replace(cells, squares=np.nan_to_num(squares)[:, None]), None if outcome.sd else bounds


def noisier_than(sd: float, cells: Observations) -> bool:
    """Whether some probe's replicates, or all together, clearly have over 1.25 times this sd.

    The worst cell is left out, so that one wild result ends no search.
    """
    squares, freedom = cells.squares[:, 0], cells.counts - 1
    excess = squares - (SLACK * sd) ** 2 * freedom
    if np.count_nonzero(excess > 0) < 2:
        return False
    kept = (np.arange(len(cells)) != excess.argmax()) & (squares > 0)
    # Σ deviation⁴ is at least cubes² / squares, which is large when a few outliers make up the spread.
    fourths = np.nan_to_num(cells.cubes[kept, 0]) ** 2 / squares[kept]
    probes = np.unique(cells.points[kept], return_inverse=True)[1]
    each = np.array([np.bincount(probes, part) for part in (squares[kept], freedom[kept], fourths)])
    squares, freedom, fourths = np.column_stack([each, each.sum(1)])
    telling = freedom / (2 + 2 * freedom * fourths / squares**2)
    tails = special.chdtrc(telling, telling * squares / freedom / (SLACK * sd) ** 2)
    return bool(tails.min() * len(tails) < CONTRADICTED)


def least_skew(means: ArrayLike, sds: ArrayLike) -> Vector:
    """The least skew of an outcome that is never negative, sd/mean − mean/sd, or 0 if that is larger."""
    centre, spread = np.asarray(means, dtype=float), np.asarray(sds, dtype=float)
    ratio = np.divide(spread, centre, out=np.ones(len(centre)), where=(centre > 0) & (spread > centre))
    skews: Vector = ratio - 1 / ratio
    return skews


@dataclass(frozen=True)
class Noise:
    """Each probe's variance, with its degrees of freedom, and how far out its results have lain."""

    variances: Vector
    freedom: Vector
    pooled: float
    pooled_freedom: float
    tails: Vector
    """The third moment over the second, less what normal noise shows: about a rare result's size."""
    far_out: Mask
    varied: Mask

    @classmethod
    def of(
        cls, cells: Observations, layout: TwoWay, sd: float | None, bounds: Bounds | None, prior: float
    ) -> "Noise":
        """A probe's estimate is drawn toward the pooled one, which counts as `prior` degrees of freedom."""
        means, _, residuals = layout.fit(cells.means[:, 0])
        counts, between = layout.by_probe, cells.counts * residuals**2

        def by_probe(terms: Vector) -> Vector:
            return np.bincount(cells.points, terms, layout.size).astype(float)

        within = np.maximum(cells.squares[:, 0], 0)
        squares, freedom = (
            by_probe(within + between),
            by_probe(np.maximum(cells.counts - 1, 0) + layout.freedom),
        )
        squares[squares <= 1e-24 * counts * np.abs(cells.means).max() ** 2] = 0  # Rounding errors.
        own, total = squares / np.maximum(freedom, 1e-9), float(freedom.sum())
        pooled = squares.sum() / max(total, 1e-9)
        if bounds:
            pooled = (squares.sum() + (bounds[1] - bounds[0]) ** 2 / 16) / (total + 1)
        # Results that never vary are as good as exact, once there are enough of them.
        pooled = float(pooled or 1e-12 * np.var(cells.means) or 1.0)
        if bounds == (0, 1):
            # Worth one of the rarer result, so that an early run of zeros does not look like no variance.
            prior = max(prior, 1 / pooled)
        variances = (squares + prior * pooled) / (freedom + prior)
        known = freedom + np.minimum(prior, total - freedom)
        if sd:
            wild = special.chdtrc(np.maximum(freedom, 1), squares / (SLACK * sd) ** 2) < SURPRISE
            variances, pooled = np.where(wild, np.maximum(own, sd**2), sd**2), sd**2
        if sd or bounds:
            known, total = np.full(layout.size, KNOWN), KNOWN

        cubes = by_probe(cells.cubes[:, 0] + residuals * (3 * within + between))
        guessed = least_skew(means, np.sqrt(own)) * own**1.5 * counts * (cells.means.min() >= 0)
        cubes = np.where(np.isnan(cubes), guessed, cubes)
        gauged = np.sort(own[freedom >= 2])
        typical = gauged[(len(gauged) - 1) // 2] if len(gauged) else pooled
        # Four standard errors of a normal sample's third moment, and one result five sds out.
        excess = np.abs(cubes) - (4 * np.sqrt(6 * counts) + 125) * typical**1.5
        tails = np.maximum(excess, 0) * (squares > 0) / np.maximum(squares, 30 * typical + 1e-300)
        far_out = tails > FAR_OUT * np.sqrt(typical or pooled)
        return cls(variances, np.maximum(known, 0.1), pooled, max(total, 0.1), tails, far_out, squares > 0)
