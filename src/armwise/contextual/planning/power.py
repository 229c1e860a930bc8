"""The power of the primary analysis's tests, for a number of people with given chances of each arm."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import combinations

import numpy as np
from scipy.special import chdtri, nctdtr, ndtr, stdtrit

from armwise.contextual.inference.means import LEAST_UNITS
from armwise.contextual.planning.noise import Clusters
from armwise.core.arrays import Mask, Matrix, Vector
from armwise.core.errors import ArmwiseError

# Power is averaged over these quantiles of the noise's true size, unless that is estimated with so many
# degrees of freedom that its luck costs under a point of power.
QUANTILES = (np.arange(32) + 0.5) / 32
KNOWN = 80


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """What a trial is to show, for each row of `contrasts(shares)`: weights on the arms' means.

    Higher is better. A contrast passes if its two-sided 1 − `alpha` interval is above −`margin`. Unless
    `ordered`, nobody knows which of its two sides is the control.
    """

    contrasts: Callable[[Vector], Matrix]
    ordered: bool = False
    alpha: float = 0.05
    margin: float = 0.0

    @classmethod
    def of_arms(
        cls, arms: int, control: int | None = None, alpha: float = 0.05, margin: float = 0.0
    ) -> "Hypothesis":
        """Each arm against the control, or without one every pair. An arm with no share is in none."""

        @cache
        def among(*used: int) -> Matrix:
            pairs = combinations(used, 2) if control is None else ((a, control) for a in used if a != control)
            one, other = np.array([*pairs], dtype=int).reshape(-1, 2).T
            weights: Matrix = np.eye(arms)[one] - np.eye(arms)[other]
            return weights

        return cls(lambda shares: among(*np.flatnonzero(shares).tolist()), control is not None, alpha, margin)


@dataclass(frozen=True)
class Variation:
    """How outcomes vary: by `sd`, or as 0s and 1s at the control's `rate`.

    The analysis fits `columns` of covariates and the `strata`, or one for every `stratum_size` people. They
    remove the `explained` share of the variance. The `clusters`' correlation is that of the rest. All this
    was estimated with these degrees of `freedom`.
    """

    sd: float = 1.0
    rate: float | None = None
    explained: float = 0.0
    columns: int = 0
    strata: int = 1
    stratum_size: float = np.inf
    clusters: Clusters | None = None
    freedom: float = np.inf

    @property
    def known(self) -> bool:
        return self.freedom > KNOWN

    @cached_property
    def luck(self) -> Matrix:
        """A column of equally likely ratios of the estimated standard error to the true one."""
        return (
            np.ones((1, 1))
            if self.known
            else np.sqrt(chdtri(self.freedom, QUANTILES) / self.freedom)[:, None]
        )


@dataclass(frozen=True, eq=False)
class Power:
    """The weakest comparison's, under one policy.

    Each comparison is scaled to a difference of two means, and `scales` times an effect is that difference.
    `sides` (2, comparisons) is n·Var/σ² of each mean, and `thinness` the sum that gives Satterthwaite's
    degrees of freedom. `rarest` is the least share of people on any arm compared.
    """

    hypothesis: Hypothesis
    variation: Variation
    attrition: float
    scales: Vector
    sides: Matrix
    thinness: Vector
    rarest: float
    arms: int

    @classmethod
    def of(
        cls, hypothesis: Hypothesis, variation: Variation, attrition: float, chances: Matrix, available: Mask
    ) -> "Power":
        """Each comparison is made among the people eligible for all its arms, reweighted by their chances."""
        shares = chances.mean(axis=0)
        contrasts = hypothesis.contrasts(shares)
        kinds, codes, counts = np.unique(available, axis=0, return_inverse=True, return_counts=True)
        inverse = np.array([np.bincount(codes.ravel(), 1 / np.maximum(arm, 1e-30)) for arm in chances.T]).T
        among = 1.0 * ((contrasts != 0) @ ~kinds.T == 0)
        contrasts, among = contrasts[among.any(axis=1)], among[among.any(axis=1)]
        if not len(contrasts):
            raise ArmwiseError(
                "Nobody in the pool can be given both of two arms to compare, so there is no effect to test."
            )
        scales = 1 / contrasts.clip(min=0).sum(axis=1)
        inverse = among @ inverse * len(chances) / (among @ counts)[:, None] ** 2
        parts = (contrasts * scales[:, None]) ** 2 * inverse
        sides = [(parts * (side * contrasts > 0)).sum(axis=1) for side in (1, -1)]
        thinness = (parts**2 * inverse).sum(axis=1) / parts.sum(axis=1) ** 2
        rows = np.column_stack([scales, *sides, thinness])
        if not hypothesis.ordered:
            rows = np.vstack([rows, rows[:, [0, 2, 1, 3]]])
        rows = np.unique(rows.astype(np.float32), axis=0).T.astype(float)
        rarest = 1 / float(inverse[contrasts != 0].max())
        return cls(
            hypothesis, variation, attrition, rows[0], rows[1:3], rows[3], rarest, int((shares > 0).sum())
        )

    def at(self, size: float, effect: float) -> float:
        """With `size` people enrolled, if each contrast's true value is `effect`."""
        variation, clusters = self.variation, self.variation.clusters
        people = units = size * (1 - self.attrition)
        inflation = 1 - variation.explained
        if clusters is not None:
            # People drop out, and their clusters stay.
            units = min(size / clusters.size, people)
            inflation *= 1 + (clusters.weighted - 1) * (1 - self.attrition) * clusters.correlation
        arms, strata = self.arms, max(variation.strata, units / variation.stratum_size)
        if units * self.rarest < LEAST_UNITS - 1e-6:
            return 0.0
        columns = min(variation.columns, max(people - arms - strata, 0) // 3)
        inflation *= 1 + columns / max(people - arms - strata - columns, 1)
        spare = 1 - (strata - 1 + columns * (clusters is None)) / max(units - arms, 1)
        freedom = np.maximum((units * (1 - 1 / (units * self.rarest))) * spare / self.thinness, 1.0)
        distance = np.abs(effect + self.hypothesis.margin) * self.scales * np.sqrt(people / inflation)
        if variation.rate is None:
            null = actual = variation.sd * np.sqrt(self.sides.sum(axis=0))
        else:
            null, actual = self._rate_errors(variation.rate, effect)
            freedom = np.full(len(freedom), 1e9) if clusters is None else freedom
        critical = stdtrit(freedom, 1 - self.hypothesis.alpha / 2) * null / actual
        shifts = variation.luck * distance / actual
        exact = 1 - nctdtr(freedom, shifts, critical)
        # The noncentral t fails far out in its tails, where the normal does as well.
        return float(np.where(np.isnan(exact), ndtr(shifts - critical), exact).mean(axis=0).min())

    @property
    def variance(self) -> float:
        """n·Var/σ² of the weakest contrast."""
        return float((self.sides.sum(axis=0) / self.scales**2).max())

    def _rate_errors(self, rate: float, effect: float) -> tuple[Vector, Vector]:
        """√n times the standard error that the score test will use, and the true one."""
        truth = np.array([rate + effect * self.scales, np.full(len(self.scales), rate)]).clip(1e-9, 1 - 1e-9)
        gap = np.array([-self.hypothesis.margin * self.scales, 0 * self.scales])
        low, high = -gap[0], np.ones(len(self.scales))
        # The likeliest rates that differ by just the margin (Farrington and Manning), by bisection.
        for _ in range(24):
            null = (low + high) / 2 + gap
            rising = ((truth - null) / (null * (1 - null) * self.sides)).sum(axis=0) > 0
            low, high = np.where(rising, null[1], low), np.where(rising, high, null[1])
        used, actual = (np.sqrt((rates * (1 - rates) * self.sides).sum(axis=0)) for rates in (null, truth))
        return used, actual
