"""What the data in hand is worth, in people assigned by the default policy, and how many more it needs."""

from bisect import bisect_left
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import stdtrit

from armwise.contextual.learning import Posterior
from armwise.contextual.planning.bisection import fixed_point, smallest
from armwise.contextual.planning.capacity import as_capacity, even_policy
from armwise.contextual.planning.certificate import at_least_as_certain, largest_uncertainty
from armwise.contextual.planning.enrolment import Simulations, UncertaintyCurve
from armwise.contextual.planning.goal import Goal
from armwise.contextual.planning.index import ROUNDING, PlannerRun
from armwise.contextual.planning.plan import (
    LARGEST,
    SKETCH,
    Protocol,
    default_policy,
    make_plan,
    sketch_policy,
)
from armwise.contextual.planning.policy import Policy, equal_policy
from armwise.contextual.planning.setting import POOL, Setting
from armwise.contextual.planning.uncertainty import Information
from armwise.core.arrays import Counts, Matrix, Vector, as_count, as_fraction
from armwise.core.errors import ArmwiseError
from armwise.core.threads import one_thread


@dataclass(frozen=True, eq=False)
class Assessment:
    """Uncertainties are in standard deviations of the noise.

    `worth` people under the default policy would leave the same ū, `uncertainty`, as the data in hand; it
    stops at the number of rows in hand, and is then `capped`. `optimal` and `equal` give ū after each of
    `sizes` people from scratch. `by_person` is each pool person's uncertainty on each arm, and `by_arm` its
    mean. From here on, equal randomisation needs `equal_needs` people to match `further` optimally assigned
    ones.
    """

    worth: float
    worth_lower: float | None
    worth_paper: float
    capped: bool
    uncertainty: float
    sizes: Counts
    optimal: Vector
    equal: Vector
    by_person: Matrix
    by_arm: Vector
    further: int
    equal_needs: int
    equal_suffices: bool


@one_thread()
def assess(setting: Setting, *, independent: bool = True, delta: float = 0.05) -> Assessment:
    """`worth_lower` holds with probability 1 − δ, and needs a pool `independent` of the people in hand."""
    delta, rows = as_fraction(delta, "delta"), len(setting.held)
    simulations, further = Simulations.of(setting, independent), max(rows, 4 * setting.pool.dimension, 100)
    own, reference = simulations.in_hand(), _reference(simulations, rows or further)
    worth, lower = (
        _worth(setting, simulations, simulations.curve(reference), own, delta) if rows else (0.0, 0.0)
    )
    sizes = np.unique(np.rint(np.linspace(0, 1, 17) ** 2 * 3 * further).astype(np.int64))
    optimal = np.array([*map(simulations.curve(reference).mean, sizes)])
    equal = optimal
    if not reference.is_equal:
        equal = np.array([*map(simulations.curve(equal_policy(setting.pool.arms)).mean, sizes)])
    by_person, by_arm = _coverage(setting)
    plan = make_plan(setting.sample(SKETCH), Protocol(), min(further, LARGEST))
    return Assessment(
        worth=worth,
        worth_lower=lower,
        worth_paper=_worth_by_paper(setting, delta) if rows else 0.0,
        capped=0 < rows <= worth,
        uncertainty=simulations.mean(own),
        sizes=sizes,
        optimal=optimal,
        equal=equal,
        by_person=by_person,
        by_arm=by_arm,
        further=plan.size,
        equal_needs=plan.equal_needs,
        equal_suffices=plan.equal_suffices,
    )


@one_thread()
def size_for_worth(
    setting: Setting, protocol: Protocol, worth: int, posterior: Posterior | None = None
) -> int:
    """How many to enrol for the whole study to leave the ū of `worth` people under the default policy."""
    worth, simulations = as_count(worth, "worth", least=1), Simulations.of(setting)
    target = simulations.curve(_reference(simulations, worth)).mean(worth) * (1 + ROUNDING)
    if simulations.mean(simulations.in_hand()) <= target and len(setting.held) >= worth:
        return 0
    staying = 1 - protocol.attrition
    guess, largest = (
        int(np.ceil(max(worth - len(setting.held), worth / 10) / staying)),
        protocol.largest(setting),
    )
    as_reference = protocol.method == "optimal" and protocol.floor is None and protocol.shares is None
    if as_reference and not len(setting.held) and np.isinf(protocol.places(setting)).all():
        return guess

    def needed(size: int) -> int | None:
        curve = simulations.curve(sketch_policy(setting, protocol, size, posterior), from_held=True)

        def enough(people: int) -> bool:
            # As in `assess`, a lucky simulation must not make a row count for more than one person.
            return people * staying >= worth - len(setting.held) and curve.mean(people * staying) <= target

        return smallest(enough, size, largest)

    size = fixed_point(needed, guess, largest)
    if size is None:
        raise ArmwiseError(
            f"No plan within these limits makes the study worth {worth:,} optimally assigned people. "
            "Raise the capacities, or ask for less."
        )
    return size


def _reference(simulations: Simulations, size: int) -> Policy:
    """The default policy for a study from scratch, planned without the people set aside for judging."""
    rows = simulations.splits[0].enrolled if simulations.independent else np.arange(len(simulations.pool))
    pool = simulations.pool.take(rows[:SKETCH])
    unlimited = as_capacity(None, pool.arms)
    goal = Goal.uncertainty(pool, Information.ridge(pool), size)
    return default_policy(goal, even_policy(pool.available, size, None, unlimited), unlimited)[0]


def _worth(
    setting: Setting, simulations: Simulations, curve: UncertaintyCurve, own: list[Matrix], delta: float
) -> tuple[float, float | None]:
    """Where the curve meets the data in hand; and up a fixed grid, the last size before a test fails."""
    spread, distinct = largest_uncertainty(setting.pooled, setting.pool), len(simulations.splits[0].enrolled)
    lower = 0.0 if simulations.independent else None
    target, sizes = simulations.mean(own), [0.0, *_grid(len(setting.held), simulations.kept)]
    excess = cache(lambda size: curve.mean(size) - target)
    met = bisect_left(sizes, True, key=lambda size: excess(size) <= ROUNDING * target)
    if lower is not None:
        for size in sizes[1 : met + 1]:
            if size > distinct or not _certified(simulations, own, curve.uncertainties(size), spread, delta):
                break
            lower = size
    if met in (0, len(sizes)):
        return sizes[min(met, len(sizes) - 1)], lower
    before, size = sizes[met - 1 : met + 1]
    return round(
        before + (size - before) * min(excess(before) / (excess(before) - excess(size)), 1.0), 6
    ), lower


def _certified(
    simulations: Simulations, own: list[Matrix], other: list[Matrix], spread: float, delta: float
) -> bool:
    """Half of δ is for the luck of the simulated studies, and half for the luck of the people judged."""
    gaps = [np.mean(theirs - ours) for theirs, ours in zip(other, own, strict=True)]
    margin = float(stdtrit(len(gaps) - 1, 1 - delta / 2) * np.std(gaps, ddof=1) / np.sqrt(len(gaps)))
    return at_least_as_certain(
        simulations.by_person(own) + margin, simulations.by_person(other), spread + margin, delta / 2
    )


def _grid(rows: int, kept: float) -> list[float]:
    """Sizes up to the rows in hand, closest together where the worth of a decent pilot lies."""
    shares = np.r_[np.geomspace(1 / rows, 0.2, 10), np.geomspace(0.2, 0.6, 14), np.linspace(0.6, 1, 21)]
    sizes = np.unique(np.maximum(np.rint(shares * rows * kept), 1)) / kept
    return [*sizes[sizes < rows - 1e-6].tolist(), float(rows)]


def _worth_by_paper(setting: Setting, delta: float) -> float:
    """Algorithm 2 on two halves of the pool, for a study twice the pilot's size as in the paper."""
    pool, size = setting.pool, 2 * len(setting.held)
    half, steps = max(len(pool) // 2, 1), min(size, POOL)
    run = PlannerRun(pool.take(np.arange(steps) % half), pool.take(slice(-half, None)), size / steps, 1.0)
    return run.alpha * run.index(setting.pooled, run.offset(delta))


def _coverage(setting: Setting) -> tuple[Matrix, Matrix]:
    people = setting.whitening(setting.given)
    by_person = np.sqrt(setting.pooled.variances(people))
    eligible = people.available.sum(axis=0)
    by_arm = np.divide(by_person.sum(axis=0), eligible, out=np.full(people.arms, np.nan), where=eligible > 0)
    return np.where(people.available, by_person, np.nan), by_arm
