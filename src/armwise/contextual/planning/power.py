"""The ordinary power calculation, under a plan's probabilities, and what it needs from a pilot."""

import numpy as np
from scipy.special import ndtr, ndtri

from armwise.contextual.learning import Posterior
from armwise.contextual.planning.plan import SKETCH, Plan, Protocol, sketch_policy
from armwise.contextual.planning.policy import Policy
from armwise.contextual.planning.setting import Held, Setting
from armwise.contextual.planning.sizing import settle
from armwise.core.arrays import Indices, Matrix, Vector, as_fraction
from armwise.core.errors import ArmwiseError
from armwise.core.outcomes import zero_or_one
from armwise.core.threads import one_thread

# Each comparison is two-sided at 5%.
CRITICAL = float(ndtri(0.975))
# Degrees of freedom below which a pilot says nothing useful about the noise.
FREEDOM = 4
# What `learn`'s interval needs on each arm beyond a z test. It allows for skew, so a t test needs fewer.
SPARE_CLUSTERS = 2.5


@one_thread()
def size_for_effect(
    setting: Setting,
    protocol: Protocol,
    effect: float,
    sd: float,
    power: float = 0.8,
    control: int | None = None,
    design_effect: float = 1.0,
    posterior: Posterior | None = None,
    cluster_size: float | None = None,
) -> int:
    """How many to enrol so that they alone have this `power` for a difference of `effect` between arms.

    With a `control`, only comparisons with it count. `cluster_size` is by default that of the pilot.
    """
    if not as_fraction(power, "power") > 0.05:
        raise ArmwiseError(
            f"A power of {power:g} is no more than the test's 5% level. The usual choice is 0.8."
        )
    precision, largest = (
        ((CRITICAL + ndtri(power)) / _standardised(effect, sd)) ** 2,
        protocol.largest(setting),
    )

    allowance = _allowance(setting, protocol, design_effect, cluster_size)

    def needed_under(policy: Policy) -> int | None:
        variance = _variance(setting, policy, control)
        size = (precision * variance * design_effect + allowance) / (1 - protocol.attrition)
        return int(np.ceil(size)) if size < np.inf else None

    guess = needed_under(Protocol("equal").even(setting, 1)) or largest
    size = settle(
        lambda size: needed_under(sketch_policy(setting, protocol, size, posterior)), guess, largest
    )
    if size is None:
        raise ArmwiseError(
            f"No plan of up to {largest:,} people within these limits has power {power:g} for an effect of "
            f"{effect:g}. Look for a larger effect, raise the capacities, or set a floor so that "
            "everyone has a chance of every arm."
        )
    return size


def power_at(
    setting: Setting,
    plan: Plan,
    protocol: Protocol,
    effect: float,
    sd: float,
    control: int | None = None,
    design_effect: float = 1.0,
    cluster_size: float | None = None,
) -> float:
    """The plan's power for its weakest comparison."""
    allowance = _allowance(setting, protocol, design_effect, cluster_size)
    people = max(plan.size * (1 - protocol.attrition) - allowance, 0.0) / design_effect
    shift = _standardised(effect, sd) * np.sqrt(people / _variance(setting, plan.policy, control))
    return float(ndtr(shift - CRITICAL) + ndtr(-shift - CRITICAL))


def outcome_sd(held: Held, effect: float = 0.0) -> float | None:
    """The outcome's standard deviation within arms and waves, or None if the data cannot tell.

    A binary outcome's is taken at the rate half of `effect` nearer to ½, since the effect may lie that way.
    """
    outcomes, residuals, cells = _residuals(held)
    if len(outcomes) - cells < FREEDOM or not np.ptp(outcomes):
        return None
    if zero_or_one(outcomes):
        lean = max(abs(outcomes.mean() - 0.5) - abs(effect) / 2, 0.0)
        return float(np.sqrt(0.25 - lean**2))
    return float(np.sqrt(residuals @ residuals / (len(outcomes) - cells))) or None


def design_effect(held: Held, cluster_size: float | None = None, correlation: float | None = None) -> float:
    """How many people in clusters match one randomised alone: 1 + (m − 1)·ρ.

    The pilot supplies whichever is not given: m, the size of the average person's cluster, and the
    correlation ρ.
    """
    if held.clusters is None and cluster_size is None and correlation is None:
        return 1.0
    cluster_size = _cluster_size(held, cluster_size)
    correlation = _correlation(held) if correlation is None else correlation
    if cluster_size is None or correlation is None:
        raise ArmwiseError(
            "The size of a study in clusters depends on how large they are and how alike their outcomes "
            "are, and there are too few clusters with outcomes to tell. Give the cluster size and the "
            "correlation."
        )
    if not (1 <= cluster_size < np.inf and 0 <= correlation <= 1):
        raise ArmwiseError(
            f"The cluster size must be at least 1 and the correlation from 0 to 1, not "
            f"{cluster_size:g} and {correlation:g}."
        )
    return 1 + (cluster_size - 1) * correlation


def _cluster_size(held: Held, given: float | None) -> float | None:
    """The size given, or else that of the average person's cluster."""
    if given is not None or held.clusters is None or not len(held):
        return given
    sizes = np.unique(held.clusters, return_counts=True)[1]
    return float(sizes @ sizes / sizes.sum())


def _allowance(
    setting: Setting, protocol: Protocol, design_effect: float, cluster_size: float | None
) -> float:
    """The people added for estimating the sd: nearly two (Guenther, 1981), or some clusters for each arm."""
    people = max(design_effect, _cluster_size(setting.held, cluster_size) or 1.0)
    arms = int((setting.pool.available.any(axis=0) & (protocol.places(setting) > 0)).sum())
    return CRITICAL**2 / 2 if people == 1 else SPARE_CLUSTERS * arms * people


def _standardised(effect: float, sd: float) -> float:
    if not (0 < abs(effect) < np.inf and 0 < sd < np.inf):
        raise ArmwiseError(
            f"effect must not be 0 and sd must be positive, but they are {effect!r} and {sd!r}."
        )
    return abs(effect) / sd


def _variance(setting: Setting, policy: Policy, control: int | None) -> float:
    """n·Var/σ² of the weakest reweighted comparison, made among the people eligible for both its arms."""
    pool = setting.pool.take(slice(4 * SKETCH))
    probabilities, available = policy.probabilities(pool), pool.available.astype(float)
    both = available.T @ available
    # An arm that the plan gives to nobody is in no comparison.
    used = probabilities.any(axis=0)
    compared = (both > 0) & np.outer(used, used) & ~np.eye(pool.arms, dtype=bool)
    if control is not None:
        compared[np.arange(pool.arms) != control] = False
    if not compared.any():
        raise ArmwiseError(
            "Nobody in the pool can be given both of two arms to compare, so there is no effect to test."
        )
    inverse = (available / np.maximum(probabilities, 1e-100)).T @ available
    return float(((inverse + inverse.T)[compared] * len(pool) / both[compared] ** 2).max())


def _residuals(held: Held) -> tuple[Vector, Vector, int]:
    """The outcomes seen, the same less the mean of their arm and wave, and the number of those means."""
    if held.outcomes is None:
        return np.empty(0), np.empty(0), 0
    seen = ~np.isnan(held.outcomes)
    cells = held.arms if held.waves is None else held.arms + held.features.arms * held.waves
    means, codes = _means(held.outcomes[seen], cells[seen])
    return held.outcomes[seen], held.outcomes[seen] - means[codes], len(means)


def _correlation(held: Held) -> float | None:
    """The correlation within clusters by analysis of variance, after the arms' means."""
    if held.clusters is None or held.outcomes is None:
        return None
    _, residuals, cells = _residuals(held)
    means, codes = _means(residuals, held.clusters[~np.isnan(held.outcomes)])
    sizes, freedom = np.bincount(codes), len(means) - cells
    if freedom < FREEDOM or not residuals.any():
        return None
    if len(codes) == len(means):
        return 0.0
    between = sizes @ means**2 / freedom
    within = np.square(residuals - means[codes]).sum() / (len(codes) - len(means))
    typical = (len(codes) - sizes @ sizes / len(codes)) / (len(means) - 1)
    return float(np.clip((between - within) / (between + (typical - 1) * within), 0.0, 1.0))


def _means(values: Matrix, groups: Indices) -> tuple[Vector, Indices]:
    codes = np.unique(groups, return_inverse=True)[1]
    return np.bincount(codes, values) / np.bincount(codes), codes
