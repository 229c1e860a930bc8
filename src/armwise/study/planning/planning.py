"""How many more people, and with what chance of each arm."""

from dataclasses import dataclass
from typing import Literal, Unpack, get_args

import numpy as np
import pandas as pd

from armwise import contextual
from armwise.contextual import Forecast, Posterior, Protocol, Setting
from armwise.core.arrays import Matrix, Vector, as_positive
from armwise.core.errors import ArmwiseError
from armwise.journal.columns import recast
from armwise.journal.study.entries import Model, Planned, Policy, Pool
from armwise.options.study import PlanOptions
from armwise.results.study import Plan
from armwise.study.evidence import Evidence, left_out
from armwise.study.ledger import Ledger
from armwise.study.people.identity import withdrew
from armwise.study.planning.assessing import population
from armwise.study.planning.subgroups import by_subgroup
from armwise.study.setup.arms import arm_code, with_capacity
from armwise.study.setup.covariates import settle
from armwise.study.setup.pools import read_pool, read_pool_table
from armwise.tables import Reading, Source, check_reading

Goal = Literal["size", "worth", "regret", "effect"]
Method = Literal["optimal", "planner", "equal"]

# With fewer outcomes than this, what a forecast assumes of an arm is mostly the prior.
FEW = 10
_NO_SD = (
    "needs the outcome's standard deviation, and there are too few outcomes to estimate it. Give it with "
    "--sd; for a yes/no outcome it is at most 0.5."
)


@dataclass(frozen=True)
class _Problem:
    """`inflation` is the design effect, or None if nothing says how alike a cluster's people are."""

    setting: Setting
    protocol: Protocol
    posterior: Posterior | None
    inflation: float | None
    sd: float | None
    control: int | None

    def forecast(self, size: int | None = None, regret: float | None = None) -> Forecast | None:
        if self.posterior is None or self.inflation is None:
            return None
        return contextual.forecast_regret(
            self.setting,
            self.protocol,
            self.posterior,
            size=size,
            regret=regret,
            design_effect=self.inflation,
        )


def plan(ledger: Ledger, request: PlanOptions) -> Plan:
    (goal, target), reading = _goal(request), ledger.reading(request)
    if request.pool is not None:
        _replace_pool(ledger, request.pool, request.preview, **reading)
    else:
        check_reading([], reading)
    evidence = Evidence.of(ledger)
    counted = evidence.everyone.observed if request.without_pending else evidence.expected
    setting, pool = evidence.setting(counted)
    capacity = with_capacity(ledger.settings.arms, ledger.capacity, request.capacity)
    room = ledger.room(capacity, ledger.count())
    problem = _problem(evidence, setting, request, goal, target, room)
    size, forecast = _size(problem, goal, target, request)
    made = contextual.make_plan(setting, problem.protocol, max(size, 1), problem.posterior)
    inflation, entry, power = problem.inflation or 1.0, None, None
    if size and not request.preview:
        options = request.method, request.floor, bool(request.focus), request.attrition, request.sd, inflation
        body = Planned(
            size,
            goal,
            target,
            *options,
            capacity,
            made.shares,
            recast(evidence.model, Model),
            recast(made.policy, Policy),
        )
        entry = ledger.journal.append("plan", body)
    if goal == "effect" and problem.sd:
        power = contextual.power_at(
            setting,
            made,
            problem.protocol,
            target,
            problem.sd,
            problem.control,
            inflation,
            cluster_size=request.cluster_size,
        )
    chances = made.policy.probabilities(setting.given)
    arms = _arms(ledger, made.shares, size, np.where(pool.available, chances, np.nan), room)
    return Plan(
        size=size,
        shares=dict(zip(ledger.arms, made.shares.tolist(), strict=True)),
        goal=goal,
        target=target,
        method=request.method,
        entry=entry,
        arms=arms,
        audit=by_subgroup(evidence.model.columns, pool, ledger.arms, chances, "share"),
        personal=bool((arms.highest - arms.lowest > 1e-6).any()),
        equal_needs=made.equal_needs if size else 0,
        equal_suffices=made.equal_suffices,
        regret=forecast.regret if forecast else None,
        curve=_curve(forecast) if forecast else None,
        guessed=_guessed(evidence) if forecast else (),
        power=power,
        control=None if problem.control is None else ledger.arms[problem.control],
        sd=problem.sd,
        attrition=request.attrition,
        design_effect=inflation,
        floor=request.floor,
        rows=len(setting.held),
        left_out=left_out(ledger, evidence.everyone, counted),
        assumptions=_assumptions(evidence, problem, goal, forecast is not None),
        about=ledger.about(),
    )


def _goal(request: PlanOptions) -> tuple[Goal, float]:
    given = [
        (goal, target)
        for goal, target in zip(
            get_args(Goal), (request.size, request.worth, request.regret, request.effect), strict=True
        )
        if target is not None
    ]
    if len(given) != 1:
        raise ArmwiseError(
            "Give exactly one of --size (people to enrol), --worth (optimally assigned people to match), "
            "--regret (shortfall from the best rule) and --effect (a difference to detect)."
        )
    (goal, target), whole = given[0], given[0][0] in ("size", "worth")
    for option, value in ((goal, target), ("sd", request.sd)):
        if value is not None:
            as_positive(value, f"--{option}")
    if whole and target != int(target):
        raise ArmwiseError(f"--{goal} counts people, so it must be a whole number, not {target!r}.")
    return goal, float(target)


def _replace_pool(ledger: Ledger, source: Source, preview: bool, **reading: Unpack[Reading]) -> None:
    table = read_pool_table(ledger.settings, source, False, **reading)
    pool = read_pool(ledger.settings, settle(ledger, table, store=not preview), table)
    ledger.pool = pool.take(~withdrew(ledger, pool.ids))
    if not preview:
        ledger.journal.append("pool", recast(ledger.pool, Pool))


def _problem(
    evidence: Evidence, setting: Setting, request: PlanOptions, goal: Goal, target: float, room: Vector
) -> _Problem:
    ledger = evidence.ledger
    limited = room if np.isfinite(room).any() else None
    protocol = Protocol(request.method, request.floor, limited, request.attrition, ledger.arms, request.focus)
    # A floor or a capacity that cannot be met is refused before anything slow is done.
    protocol.even(setting, int(target) if goal == "size" else 1)
    if not ledger.settings.cluster and (request.cluster_size, request.correlation) != (None, None):
        raise ArmwiseError(
            "--cluster-size and --correlation are for a study that was started with --cluster."
        )
    try:
        inflation = contextual.design_effect(setting.held, request.cluster_size, request.correlation)
    except ArmwiseError as error:
        if goal in ("regret", "effect") or (request.cluster_size, request.correlation) != (None, None):
            raise ArmwiseError(f"{error} The options are --cluster-size and --correlation.") from None
        inflation = None
    sd = request.sd or contextual.outcome_sd(setting.held, target if goal == "effect" else 0.0)
    if sd is None and goal in ("regret", "effect"):
        raise ArmwiseError(f"--{goal} {_NO_SD}")
    if goal == "effect" and ledger.outcome.binary and target >= 1:
        raise ArmwiseError(
            f"The outcome is yes or no, so --effect is a difference in rates: {target / 100:g}?"
        )
    control = (
        None if request.control is None else arm_code(ledger.settings.arms, request.control, "--control")
    )
    return _Problem(setting, protocol, evidence.posterior(setting, request.sd), inflation, sd, control)


def _size(problem: _Problem, goal: Goal, target: float, request: PlanOptions) -> tuple[int, Forecast | None]:
    setting, protocol, posterior = problem.setting, problem.protocol, problem.posterior
    if goal == "regret":
        forecast = problem.forecast(regret=target)
        assert forecast is not None
        if forecast.size is None:
            raise ArmwiseError(
                f"No allowed size brings the regret down to {target:g}. The best that can be reached is "
                f"about {forecast.best_regret:.2g}, with {forecast.best_size:,} people. "
                "Ask for a larger regret."
            )
        return forecast.size, forecast
    size = int(target)
    if goal == "worth":
        size = contextual.size_for_worth(setting, protocol, size, posterior)
    elif goal == "effect":
        assert problem.sd and problem.inflation
        size = contextual.size_for_effect(
            setting,
            protocol,
            target,
            problem.sd,
            request.power,
            problem.control,
            problem.inflation,
            posterior,
            cluster_size=request.cluster_size,
        )
    return size, problem.forecast(size=size)


def _arms(ledger: Ledger, shares: Vector, size: int, chances: Matrix, room: Vector) -> pd.DataFrame:
    spread = pd.DataFrame(chances)
    return pd.DataFrame(
        {
            "arm": ledger.arms,
            "share": shares,
            "people": np.diff(np.rint(np.cumsum(shares) * size), prepend=0).astype(int),
            "lowest": spread.min(),
            "highest": spread.max(),
            "places": np.where(np.isfinite(room), room, np.nan),
        }
    )


def _guessed(evidence: Evidence) -> tuple[str, ...]:
    arms, everyone = evidence.ledger.arms, evidence.everyone
    outcomes = np.bincount(everyone.arms[everyone.observed], minlength=len(arms))
    return tuple(arm for arm, count in zip(arms, outcomes, strict=True) if count < FEW)


def _curve(forecast: Forecast) -> pd.DataFrame:
    band = {name: getattr(forecast, name) for name in ("low", "high", "equal", "bound")}
    return pd.DataFrame({"people": forecast.sizes, "regret": forecast.mean, **band})


def _assumptions(evidence: Evidence, problem: _Problem, goal: Goal, forecast: bool) -> tuple[str, ...]:
    ledger, observed = evidence.ledger, evidence.everyone.observed
    awaited, attrition = len(problem.setting.held) - int(observed.sum()), problem.protocol.attrition
    lines = {
        f"The outcome follows the model {ledger.settings.formula.text}.": True,
        population(ledger): True,
        f"All {awaited:,} outcomes still awaited will arrive; if not, add --without-pending.": awaited > 0,
        f"{attrition:.0%} of the new people will have no outcome, whatever their arm.": attrition > 0,
        "Every new person will have an outcome; --attrition allows for losses.": attrition == 0,
        "Arms with few outcomes differ from the others by at most a few times the noise. The regret "
        "forecast rests on that guess.": forecast and bool(_guessed(evidence)),
        "The power counts the new people alone, and each comparison is tested at two-sided 5% with no "
        "correction for their number.": goal == "effect",
        f"Clustering makes {problem.inflation or 1:.3g} people count as one.": (problem.inflation or 1) > 1
        and goal != "worth",
        "--worth counts people as independent, though they come in clusters.": goal == "worth"
        and bool(ledger.settings.cluster),
    }
    return tuple(line for line, holds in lines.items() if holds)
