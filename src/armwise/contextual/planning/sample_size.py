"""A plan for a test: the shares that need the fewest people, and its size, power or detectable effect."""

from dataclasses import dataclass, replace

import numpy as np

from armwise.contextual.features import equal_shares
from armwise.contextual.planning.bisection import fixed_point, smallest
from armwise.contextual.planning.capacity import policy_of_shares, within
from armwise.contextual.planning.noise import clusters_of
from armwise.contextual.planning.optimum import WORTHWHILE
from armwise.contextual.planning.plan import SKETCH, Protocol, sketch_policy
from armwise.contextual.planning.policy import Policy
from armwise.contextual.planning.power import Hypothesis, Power, Variation
from armwise.contextual.planning.setting import Setting
from armwise.core.arrays import Vector, as_fraction, as_positive
from armwise.core.errors import ArmwiseError
from armwise.core.threads import one_thread

# The search for shares ends once they are within this of the best, in people.
GAP = 1e-4
STEPS = 200


@dataclass(frozen=True, eq=False)
class Sizing:
    """A `hypothesis` to be tested on new people alone, who are like the `setting`'s pool."""

    setting: Setting
    protocol: Protocol
    hypothesis: Hypothesis
    variation: Variation

    @property
    def equal(self) -> "Sizing":
        return replace(self, protocol=replace(self.protocol, method="equal", shares=None))

    @one_thread()
    def policy(self, size: int) -> Policy:
        """Never worse for the weakest comparison than equal randomisation, unless the protocol says how."""
        protocol, pool = self.protocol, self.setting.pool.take(slice(SKETCH))
        if protocol.method == "planner":
            return sketch_policy(self.setting, protocol, size)
        even = protocol.even(self.setting, size)
        if protocol.method == "equal" or protocol.shares is not None:
            return even
        limits, lowest = protocol.places(self.setting) / size, even.lowest(np.ones((1, pool.arms), bool))[0]
        limits = np.where(pool.available.any(axis=0), limits, 0.0)
        shares = best_shares(self.hypothesis, np.minimum(lowest, limits), limits)
        best = within(policy_of_shares(shares, even), self.setting.pool, limits)
        saves = self.power(best).variance < (1 - WORTHWHILE) * self.power(even).variance
        return best if saves else even

    def power(self, policy: Policy) -> Power:
        pool = self.setting.people.take(slice(4 * SKETCH))
        chances = equal_shares(pool.available) if policy.is_equal else policy.probabilities(pool)
        return Power.of(self.hypothesis, self.variation, self.protocol.attrition, chances, pool.available)

    def size(self, effect: float, power: float) -> int | None:
        """The fewest people, in whole clusters or pairs, with this power. None if out of reach."""
        largest = self.protocol.largest(self.setting)

        def needed(size: int) -> int | None:
            under = self.power(self.policy(size))
            return smallest(lambda people: under.at(people, effect) >= power, size, 4 * largest)

        unlimited = np.isinf(self.protocol.places(self.setting)).all() and self.protocol.method != "planner"
        size = needed(100) if unlimited else fixed_point(needed, needed(1) or largest, largest)
        clusters, matched = self.variation.clusters, self.variation.stratum_size
        whole = (clusters.size if clusters else 1) * (round(matched) if matched < np.inf else 1)
        size = size and round(np.ceil(size / whole - 1e-9) * whole)
        return size if size is not None and size <= largest else None

    def size_or_refuse(self, effect: float, power: float) -> int:
        if (size := self.size(effect, power)) is None:
            raise ArmwiseError(
                f"No plan of up to {self.protocol.largest(self.setting):,} people within these limits has "
                f"power {power:g} for an effect of {abs(effect):g}. Look for a larger effect, raise the "
                "capacities, or set a floor so that everyone has a chance of every arm."
            )
        return size

    def detectable(self, under: Power, size: int, power: float) -> float:
        """The least effect for which `size` people have this power."""
        rate, margin = self.variation.rate, self.hypothesis.margin
        low, high = -margin, 1e6 * self.variation.sd if rate is None else 1 - rate
        high /= float(under.scales.min() if rate is None else under.scales.max())
        if under.at(size, high) < power:
            raise ArmwiseError(
                f"No effect is large enough for {size:,} people to have power {power:g}. Enrol more."
            )
        while high - low > 1e-7 * (high + margin):
            middle = (low + high) / 2
            low, high = (low, middle) if under.at(size, middle) >= power else (middle, high)
        return high


def size_for_effect(
    setting: Setting,
    protocol: Protocol,
    effect: float,
    sd: float,
    power: float = 0.8,
    control: int | None = None,
    design_effect: float = 1.0,
    *,
    cluster_size: float | None = None,
) -> int:
    """How many to enrol for a difference of `effect` between two arms, or from the `control`.

    Clusters are of `cluster_size`, or else as large as the pilot's.
    """
    clustered = cluster_size is not None or setting.held.clusters is not None
    clusters = clusters_of(setting.held, cluster_size, correlation=0.0) if clustered else None
    variation = Variation(as_positive(sd, "sd") * np.sqrt(design_effect), clusters=clusters)
    sizing = Sizing(setting, protocol, Hypothesis.of_arms(setting.pool.arms, control), variation)
    return sizing.size_or_refuse(as_positive(effect, "effect"), as_fraction(power, "power"))


def best_shares(hypothesis: Hypothesis, lowest: Vector, highest: Vector) -> Vector:
    """The shares within these bounds that minimise the largest variance, Σ c²/share, of any contrast c.

    For weights on the contrasts, the best shares go as the root of the weighted c² (Neyman's allocation).
    Weight moves to the contrasts whose variance is highest, and the weighted mean bounds the optimum below.
    """
    shares, weights = _filled((highest > 0).astype(float), lowest, highest), np.empty(0)
    for _ in range(STEPS):
        contrasts, before = hypothesis.contrasts(shares), shares
        if not len(contrasts):
            break
        weights = weights if len(weights) == len(contrasts) else np.ones(len(contrasts))
        shares = _filled(np.sqrt(np.einsum("k,ka,ka->a", weights, contrasts, contrasts)), lowest, highest)
        variances = np.einsum("ka,ka,a->k", contrasts, contrasts, 1 / np.maximum(shares, 1e-30))
        variances /= variances.max()
        if max(1 - np.average(variances, weights=weights), np.abs(shares - before).max()) < GAP:
            break
        weights = weights * variances**2 / (weights @ variances**2)
    return shares


def _filled(wanted: Vector, lowest: Vector, highest: Vector) -> Vector:
    """Shares in proportion to `wanted`, but within their bounds, that sum to 1."""
    wanted = np.maximum(wanted / wanted.max(), 1e-6)
    levels = np.unique(np.r_[lowest / wanted, np.minimum(highest, 1) / wanted])
    totals = np.clip(levels[:, None] * wanted, lowest, np.minimum(highest, 1)).sum(axis=1)
    shares: Vector = np.clip(np.interp(1, totals, levels) * wanted, lowest, highest)
    return shares
