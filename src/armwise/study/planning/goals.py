"""The size and the policy that reach a plan's goal: a test's power, or a good rule."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from armwise import contextual
from armwise.contextual import Forecast, Policy, Protocol, Setting
from armwise.contextual.planning.noise import Clusters
from armwise.contextual.planning.plan import LARGEST
from armwise.contextual.planning.sample_size import Sizing
from armwise.core import limits
from armwise.core.arrays import Mask, as_fraction, as_positive
from armwise.core.errors import ArmwiseError
from armwise.options.study import PlanOptions
from armwise.results.study import Goal
from armwise.study.evidence import Evidence
from armwise.study.planning import hypotheses
from armwise.study.planning.hypotheses import Question

TESTS = ("effect", "power", "detectable")
USUAL_POWER = 0.8


@dataclass(frozen=True)
class Problem:
    """The `counted` people are in hand. `clusters` is None without clusters, or if too little is known."""

    evidence: Evidence
    counted: Mask
    setting: Setting
    protocol: Protocol
    question: Question
    clusters: Clusters | None
    options: PlanOptions


@dataclass(frozen=True)
class Solution:
    """Equal randomisation needs `equal_needs` people, or None if no number would do."""

    size: int
    policy: Policy
    equal_needs: int | None
    equal_suffices: bool
    sd: float | None
    forecast: Forecast | None = None
    effect: float | None = None
    power: float | None = None
    rate: float | None = None
    explained: float = 0.0
    freedom: float | None = None


def goal_of(options: PlanOptions) -> tuple[Goal, float]:
    """What was asked for, and the figure that was given for it."""
    given: dict[Goal, Any] = {"size": options.size, "worth": options.worth, "regret": options.regret}
    given = {goal: as_positive(target, f"--{goal}") for goal, target in given.items() if target is not None}
    for goal in given.keys() - {"regret"}:
        if given[goal] % 1:
            raise ArmwiseError(f"--{goal} counts people, so it must be a whole number, not {given[goal]!r}.")
        limits.check(int(given[goal]), LARGEST, "people in a plan")
    effect = options.effect
    if effect is not None and not (
        isinstance(effect, Real) and np.isfinite(effect) and (effect or options.margin)
    ):
        raise ArmwiseError(f"--effect must be a number other than 0, not {effect!r}.")
    stated, powered = effect is not None or options.margin is not None, options.power is not None
    if not given and stated:
        return "effect", float(effect or 0.0)
    if list(given) == ["size"] and effect is None and (powered or (options.terms is not None and not stated)):
        return "detectable", given["size"]
    if list(given) == ["size"] and stated and not powered:
        return "power", given["size"]
    if len(given) != 1 or stated:
        raise ArmwiseError(
            "Give exactly one of --size (people to enrol), --effect (a difference to detect), --regret "
            "(shortfall from the best rule) and --worth (optimally assigned people to match); or two of "
            "--size, --effect and --power, to find the third."
        )
    return given.popitem()


def for_test(problem: Problem, goal: Goal, target: float) -> Solution:
    options, evidence, hypothesis = problem.options, problem.evidence, problem.question.hypothesis
    power = USUAL_POWER if options.power is None else as_fraction(options.power, "--power")
    if power <= hypothesis.alpha:
        raise ArmwiseError(f"A power of {power:g} is no more than the test's level. The usual choice is 0.8.")
    rate, rated = hypotheses.control_rate(evidence, options, problem.question.control)
    sd = _sd(problem, rate) or contextual.outcome_sd(problem.setting.held)
    if sd is None:
        raise _no_sd(problem, "A calculation of power")
    minimize, effect = evidence.ledger.outcome.minimize, options.effect or 0.0
    gain = abs(effect) if minimize else effect
    _check_effect(problem, gain, rate)
    variation = hypotheses.variation(evidence, problem.setting, problem.counted, options, problem.clusters)
    # The figure that is least well known sets how far the noise may be from its estimate.
    spread = rated if rate or options.sd else variation.freedom
    freedom = min(spread, problem.clusters.freedom if problem.clusters else np.inf)
    variation = replace(variation, sd=sd, rate=1 - rate if rate and minimize else rate, freedom=freedom)
    sizing = Sizing(problem.setting, problem.protocol, hypothesis, variation)
    size = sizing.size_or_refuse(gain, power) if goal == "effect" else int(target)
    policy = sizing.policy(size)
    under, equal = sizing.power(policy), sizing.equal
    if goal == "detectable":
        gain = effect = sizing.detectable(under, size, power)
    reached = under.at(size, gain)
    if not reached:
        raise ArmwiseError(f"With {size:,} people, some arm has too few to compare. Give a larger --size.")
    even = np.array_equal(policy.offsets, equal.policy(size).offsets) and not policy.forms.any()
    needs = size if even else equal.size(gain, power if goal == "effect" else min(reached, 1 - 1e-6))
    suffices = even and options.method == "optimal" and options.shares is None
    tested = effect, reached, rate, variation.explained, None if variation.known else freedom
    return Solution(size, policy, needs, suffices, sd, None, *tested)


def for_rule(problem: Problem, goal: Goal, target: float) -> Solution:
    setting, protocol, options = problem.setting, problem.protocol, problem.options
    stated = _sd(problem, options.rate and hypotheses.control_rate(problem.evidence, options, None)[0])
    posterior, forecast = problem.evidence.posterior(setting, stated), None
    size = (
        contextual.size_for_worth(setting, protocol, int(target), posterior)
        if goal == "worth"
        else int(target)
    )
    if posterior is None and goal == "regret":
        raise _no_sd(problem, "--regret")
    made = None if goal == "regret" else contextual.make_plan(setting, protocol, max(size, 1), posterior)
    if posterior is not None and (problem.clusters or not problem.evidence.ledger.settings.cluster):
        forecast = contextual.forecast_regret(
            setting,
            protocol,
            posterior,
            size=None if goal == "regret" else size,
            regret=target if goal == "regret" else None,
            design_effect=problem.clusters.design_effect if problem.clusters else 1.0,
            policy=made.policy if made else None,
        )
        if forecast.size is None:
            raise ArmwiseError(
                f"No allowed size brings the regret down to {target:g}. The best that can be reached is "
                f"about {forecast.best_regret:.2g}, with {forecast.best_size:,} people. "
                "Ask for a larger regret."
            )
        size = forecast.size
    made = made or contextual.make_plan(setting, protocol, max(size, 1), posterior)
    sd = stated or contextual.outcome_sd(setting.held)
    return Solution(size, made.policy, made.equal_needs if size else 0, made.equal_suffices, sd, forecast)


def _sd(problem: Problem, rate: float | None) -> float | None:
    if problem.options.sd is not None:
        return as_positive(problem.options.sd, "--sd")
    return None if rate is None else float(np.sqrt(rate * (1 - rate)))


def _no_sd(problem: Problem, what: str) -> ArmwiseError:
    other = ", or for a yes/no outcome give the control's --rate"
    if problem.evidence.ledger.settings.censored:
        other = ". For a time cut at the horizon, it is about a third of the horizon if events are common"
    return ArmwiseError(
        f"{what} needs the outcome's standard deviation, and there are too few outcomes to estimate it. "
        f"Give it with --sd{other}."
    )


def _check_effect(problem: Problem, gain: float, rate: float | None) -> None:
    outcome, margin = problem.evidence.ledger.outcome, problem.question.hypothesis.margin
    if margin and gain <= -margin:
        raise ArmwiseError(
            "An arm that is worse by --margin or more cannot be shown not to be. Check --effect."
        )
    for option, value in (("--effect", gain), ("--margin", margin)):
        if (outcome.binary or rate) and abs(value) >= 1:
            raise ArmwiseError(
                f"The outcome is yes or no, so {option} is a difference in rates: {value / 100:g}?"
            )
    if rate and margin and not 0 < rate - outcome.sign * margin < 1:
        raise ArmwiseError(
            f"No rate is {margin:g} worse than {rate:.3g}. Check --margin, and whether the study was started "
            "with --minimize."
        )
    if rate and not 0 <= rate + outcome.sign * gain <= 1:
        raise ArmwiseError(
            f"The control's rate is {rate:.3g}, so it cannot {'rise' if outcome.sign * gain > 0 else 'fall'} "
            f"by {abs(gain):g}. Check --rate and --effect; a fall has a minus sign, unless lower is better."
        )
