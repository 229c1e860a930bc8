"""The study as arrays: the people in hand and the pool, in one encoding."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from armwise.contextual import Held, Policy, Posterior, Product, Setting, outcome_sd, posterior
from armwise.contextual.inference.survival import pseudo_values
from armwise.core.arrays import Indices, Mask, Vector
from armwise.journal.columns import recast
from armwise.journal.study.entries import Intake
from armwise.results.study import About
from armwise.study.ledger import Ledger
from armwise.study.people import members
from armwise.study.people.members import Members
from armwise.study.settings import Model, Roster
from armwise.study.setup.modelling import covariate_codes, encode, features, refreshed


@dataclass(frozen=True)
class PlanArrays:
    """`size` and `room` are the people and the places left. `sd` is None unless the user gave one."""

    size: int
    policy: Policy
    attrition: float
    sd: float | None
    design_effect: float
    room: Vector


@dataclass(frozen=True)
class Arrays:
    """A copy of a study for simulation. Higher outcomes are better, and NaN is one still awaited."""

    about: About
    held: Held
    pool: Product
    covariates: Indices
    plan: PlanArrays | None


@dataclass
class Evidence:
    """Everyone with an arm, and a `model` that is fitted to them and the pool unless one is given."""

    ledger: Ledger
    everyone: Members
    model: Model

    @classmethod
    def of(cls, ledger: Ledger, model: Model | None = None) -> "Evidence":
        everyone, columns = members.everyone(ledger), ledger.columns
        rosters = [roster for roster in (ledger.pool, everyone.roster.take(~everyone.withdrawn)) if roster]
        if model is None and rosters:
            columns = tuple(refreshed(column, rosters) for column in columns)
        return cls(ledger, everyone, model or encode(ledger.settings, columns))

    @property
    def expected(self) -> Mask:
        """Those with an outcome, or awaited. A pilot is over, unless none of its outcomes is in yet."""
        everyone, pilot = self.everyone, self.everyone.waves == 0
        over = pilot & everyone.observed[pilot].any()
        return np.asarray(everyone.observed | ~(over | everyone.withdrawn))

    @cached_property
    def pool(self) -> Roster:
        """The pool; or else the study's own people; or else one person about whom nothing is known."""
        own = self.ledger.pool or self.everyone.roster.take(~self.everyone.withdrawn)
        values = {
            column.name: np.array([np.nan]) if column.levels is None else np.array([""], dtype=object)
            for column in self.model.columns
        }
        nameless = np.array([""], dtype=object)
        values = dict.fromkeys(self.ledger.settings.strata, nameless) | values
        return own or Roster(nameless, values, np.ones((1, len(self.ledger.arms)), dtype=bool), nameless)

    @property
    def covariates(self) -> Indices:
        return covariate_codes(self.ledger.settings, self.model)[0]

    def features(self, roster: Roster) -> Product:
        return features(self.ledger.settings, self.model, roster)

    def held(self, people: Members) -> Held:
        settings = self.ledger.settings
        clusters = pd.factorize(people.roster.clusters, sort=True)[0] if settings.cluster else None
        outcomes = people.outcomes
        if settings.censored:
            outcomes = pseudo_values(outcomes, people.censored, settings.horizon, people.arms)
        outcomes = self.ledger.outcome.oriented(outcomes)
        return Held(self.features(people.roster), people.arms, people.waves, outcomes, clusters)

    def setting(self, rows: Mask, pool: Roster | None = None) -> tuple[Setting, Roster]:
        """These rows in hand, and the people that `Setting.given` stands for."""
        people = self.everyone.take(rows)
        if len(people) and not self.ledger.pool:
            return Setting.of(self.held(people)), people.roster
        pool = pool or self.pool
        return Setting.of(self.held(people), self.features(pool)), pool

    def posterior(self, setting: Setting, sd: float | None) -> Posterior | None:
        """What the outcomes say so far, if the noise's sd is given or they are enough to tell it."""
        if sd is None and outcome_sd(setting.held) is None:
            return None
        return posterior(setting.held, self.covariates, pool=setting.people, sd=sd)  # type: ignore[arg-type]


def arrays(ledger: Ledger) -> Arrays:
    plan = ledger.plan
    evidence = Evidence.of(ledger, ledger.plan_model)
    planned = None
    if plan:
        counts = ledger.count()
        room, size = ledger.room(plan.capacity, counts), max(plan.size - ledger.enrolled(counts), 0)
        planned = PlanArrays(
            size, recast(plan.policy, Policy), plan.attrition, plan.sd, plan.design_effect, room
        )
    held = evidence.held(evidence.everyone.take(evidence.expected))
    return Arrays(ledger.about(), held, evidence.features(evidence.pool), evidence.covariates, planned)


def count_by_arm(ledger: Ledger, people: Members, used: Mask) -> pd.DataFrame:
    groups = {
        "people": np.ones(len(people), dtype=bool),
        "used": used,
        "no_outcome": ~used & ~people.withdrawn,
        "withdrawn": people.withdrawn,
    }
    counts = {
        name: np.bincount(people.arms[rows], minlength=len(ledger.arms)) for name, rows in groups.items()
    }
    return pd.DataFrame({"arm": ledger.arms, **counts})


def left_out(ledger: Ledger, people: Members, used: Mask) -> dict[str, int]:
    """How many rows went unused, by reason."""
    pilot = ledger.latest("pilot", Intake)
    reasons = {
        "no arm": pilot.no_arm if pilot else 0,
        "no outcome": int((~used & ~people.withdrawn).sum()),
        "withdrawn": int(people.withdrawn.sum()),
    }
    return {reason: number for reason, number in reasons.items() if number}
