"""How many more people, and with what chance of each arm."""

import numpy as np
import pandas as pd

from armwise.contextual import Forecast, Protocol, Setting
from armwise.contextual.inference.survival import supported_horizon
from armwise.contextual.planning.noise import Clusters, clusters_of
from armwise.core.arrays import Matrix, Vector
from armwise.core.errors import ArmwiseError, listing
from armwise.journal.columns import recast
from armwise.journal.study.entries import Model, Planned, Policy, Pool
from armwise.options.study import PlanOptions
from armwise.results.study import Goal, Plan
from armwise.study.evidence import Evidence, left_out
from armwise.study.ledger import Ledger
from armwise.study.people.identity import withdrew
from armwise.study.planning import goals, hypotheses
from armwise.study.planning.assessing import population
from armwise.study.planning.goals import Problem, Solution
from armwise.study.planning.subgroups import by_subgroup
from armwise.study.setup.arms import fixed_shares, with_capacity
from armwise.study.setup.covariates import settle
from armwise.study.setup.pools import read_pool, read_pool_table
from armwise.tables import check_reading

# With fewer outcomes than this, what a forecast assumes of an arm is mostly the prior.
FEW = 10


def plan(ledger: Ledger, options: PlanOptions) -> Plan:
    goal, target = goals.goal_of(options)
    _replace_pool(ledger, options)
    evidence = Evidence.of(ledger)
    counted = evidence.everyone.observed if options.without_pending else evidence.expected
    setting, pool = evidence.setting(counted)
    capacity = with_capacity(ledger.settings.arms, ledger.capacity, options.capacity)
    room = ledger.room(capacity, ledger.count())
    protocol, question = _protocol(ledger, options, room), hypotheses.question(ledger, options)
    # A floor or a capacity that cannot be met is refused before anything slow is done.
    protocol.even(setting, int(options.size or 1))
    clusters = _clusters(ledger, setting, options, goal)
    problem = Problem(evidence, counted, setting, protocol, question, clusters, options)
    found = (goals.for_test if goal in goals.TESTS else goals.for_rule)(problem, goal, target)
    size, forecast, chances = found.size, found.forecast, found.policy.probabilities(setting.given)
    shares = np.minimum(chances.mean(axis=0), room / max(size, 1))
    arms = _arms(ledger, shares, size, np.where(pool.available, chances, np.nan), room)
    groups = int(np.ceil((size - 0.5) / clusters.size)) if clusters else None
    if groups:
        arms = arms.assign(
            clusters=_whole(shares, groups), people=_whole(_whole(shares, groups) / groups, size)
        )
    asked = {
        "goal": goal,
        "target": target,
        "method": options.method if options.shares is None else "shares",
        "floor": options.floor,
        "attrition": options.attrition,
        "design_effect": clusters.design_effect if clusters else 1.0,
        "alpha": options.alpha,
        "margin": options.margin,
        "terms": question.terms if goal in goals.TESTS else (),
    }
    body = Planned(
        size=size,
        focus=bool(options.focus),
        sd=found.sd if options.sd or options.rate else None,
        capacity=capacity,
        shares=shares,
        model=recast(evidence.model, Model),
        policy=recast(found.policy, Policy),
        control=question.control,
        **asked,  # type: ignore[arg-type]
    )
    return Plan(
        size=size,
        shares=dict(zip(ledger.arms, shares.tolist(), strict=True)),
        entry=ledger.journal.append("plan", body) if size and not options.preview else None,
        arms=arms,
        audit=by_subgroup(evidence.model.columns, pool, ledger.arms, chances, "share"),
        personal=bool((arms.highest - arms.lowest > 1e-6).any()),
        equal_needs=found.equal_needs,
        equal_suffices=found.equal_suffices,
        regret=forecast.regret if forecast else None,
        curve=_curve(forecast) if forecast else None,
        guessed=_guessed(evidence) if forecast else (),
        effect=found.effect,
        power=found.power,
        per_unit=question.sloped,
        horizon=_horizon(evidence),
        control=None if question.control is None else ledger.arms[question.control],
        sd=found.sd,
        rate=found.rate,
        explained=found.explained,
        freedom=found.freedom,
        clusters=groups,
        cluster_size=clusters.size if clusters else None,
        correlation=clusters.correlation if clusters else None,
        rows=len(setting.held),
        left_out=left_out(ledger, evidence.everyone, counted),
        assumptions=_assumptions(problem, found, goal),
        about=ledger.about(),
        **asked,  # type: ignore[arg-type]
    )


def _replace_pool(ledger: Ledger, options: PlanOptions) -> None:
    if options.pool is None:
        check_reading([], options.reading)
        return
    table = read_pool_table(ledger.settings, options.pool, False, **ledger.reading(options))
    if ledger.withdrawn:
        if not all(name in table for name in ledger.settings.id):
            raise ArmwiseError(
                f"Someone has withdrawn, and {table.source} has no ids by which to leave them out. Add the "
                f"column {listing(ledger.settings.id)}."
            )
        table = table.take(~withdrew(ledger, table.ids(ledger.settings.id)))
    ledger.pool = read_pool(ledger.settings, settle(ledger, table, store=not options.preview), table)
    if not options.preview:
        ledger.journal.append("pool", recast(ledger.pool, Pool))


def _protocol(ledger: Ledger, options: PlanOptions, room: Vector) -> Protocol:
    shares = None if options.shares is None else fixed_shares(ledger.settings.arms, options.shares)
    if shares is not None and (options.method != "optimal" or options.floor is not None or options.focus):
        raise ArmwiseError("--shares fixes everyone's chances. Leave out --method, --floor and --focus.")
    limited, focus = room if np.isfinite(room).any() else None, bool(options.focus)
    return Protocol(options.method, options.floor, limited, options.attrition, ledger.arms, focus, shares)


def _clusters(ledger: Ledger, setting: Setting, options: PlanOptions, goal: Goal) -> Clusters | None:
    given = (options.cluster_size, options.correlation) != (None, None)
    if given and not ledger.settings.cluster:
        raise ArmwiseError(
            "--cluster-size and --correlation are for a study that was started with --cluster."
        )
    try:
        return clusters_of(setting.held, options.cluster_size, options.correlation)
    except ArmwiseError:
        if given or goal not in ("size", "worth"):
            raise
        return None


def _arms(ledger: Ledger, shares: Vector, size: int, chances: Matrix, room: Vector) -> pd.DataFrame:
    spread = pd.DataFrame(chances)
    return pd.DataFrame(
        {
            "arm": ledger.arms,
            "share": shares,
            "people": _whole(shares, size),
            "lowest": spread.min(),
            "highest": spread.max(),
            "places": np.where(np.isfinite(room), room, np.nan),
        }
    )


def _whole(shares: Vector, size: int) -> Vector:
    return np.diff(np.rint(np.cumsum(shares) * size), prepend=0).astype(int)


def _horizon(evidence: Evidence) -> float | None:
    """As declared, or else the one that the times in hand support."""
    settings, people = evidence.ledger.settings, evidence.everyone
    if settings.censored and settings.horizon is None and people.observed.any():
        return supported_horizon(people.outcomes, people.censored, people.arms, None)
    return settings.horizon


def _guessed(evidence: Evidence) -> tuple[str, ...]:
    arms, everyone = evidence.ledger.arms, evidence.everyone
    outcomes = np.bincount(everyone.arms[everyone.observed], minlength=len(arms))
    return tuple(arm for arm, count in zip(arms, outcomes, strict=True) if count < FEW)


def _curve(forecast: Forecast) -> pd.DataFrame:
    band = {name: getattr(forecast, name) for name in ("low", "high", "equal", "bound")}
    return pd.DataFrame({"people": forecast.sizes, "regret": forecast.mean, **band})


def _assumptions(problem: Problem, found: Solution, goal: Goal) -> tuple[str, ...]:
    evidence, options, clusters = problem.evidence, problem.options, problem.clusters
    test = goal in goals.TESTS
    settings, observed = evidence.ledger.settings, int(evidence.everyone.observed.sum())
    awaited, attrition = len(problem.setting.held) - observed, problem.protocol.attrition
    source = f"from the {f'{observed:,} ' * (found.rate is None)}outcomes so far"
    source = "as given" if options.sd or options.rate else source
    sd = f"{float(f'{found.sd or 0:.3g}'):,.15g}"
    spread = f"The outcome's standard deviation is {sd}"
    if found.rate is not None:
        spread = f"The control's rate is {found.rate:.1%}"
    elif settings.censored:
        spread = f"The time up to the horizon has a standard deviation of {sd}"
    adjusting = " and ".join(["covariates"] * bool(settings.covariates) + ["strata"] * bool(settings.strata))
    removed = f"Adjusting for the {adjusting or 'covariates'} removes"
    noise = ("--rate" if found.rate else "--sd") + " and --correlation" * bool(clusters)
    several = len(problem.question.terms or settings.arms.names[1:]) > 1
    lines = {
        f"{spread}, {source}.": test,
        f"{removed} {found.explained:.0%} of the variance.": test and found.explained >= 0.005,
        f"{removed} none of the variance; if it does, give the share in --explained.": test
        and options.explained is None
        and bool(adjusting)
        and found.explained < 0.005,
        "So few outcomes may understate the noise, and the power allows for that. To take it as known, "
        f"give {noise}.": bool(found.freedom),
        f"Each test is two-sided at {100 * options.alpha:g}%{', with no correction' * several}.": test
        and not options.margin,
        f"The whole {100 * (1 - options.alpha):g}% interval must clear the margin, which is a one-sided test "
        f"at {50 * options.alpha:g}%.": test and bool(options.margin),
        "The power counts the new people alone; anyone randomised before will add to it.": test
        and len(problem.setting.held) > 0,
        f"The outcome follows the model {settings.formula.text}.": not test and bool(settings.covariates),
        population(evidence.ledger): not test and bool(settings.covariates),
        f"All {awaited:,} outcomes still awaited will arrive; if not, add --without-pending.": not test
        and awaited > 0,
        f"{attrition:.0%} of the new people will have no outcome, whatever their arm.": attrition > 0,
        "Every new person will have an outcome; --attrition allows for losses.": not attrition
        and goal != "size",
        "--worth counts people as independent, though they come in clusters.": goal == "worth"
        and bool(settings.cluster),
    }
    if clusters is not None:
        lines[
            f"Outcomes in a cluster have a correlation of {clusters.correlation:.2g}, so "
            f"{clusters.design_effect:.3g} people count as one."
        ] = goal != "worth"
    return tuple(line for line, holds in lines.items() if holds)
