"""Choose whom to enrol, and log their chances so that estimates still speak for all the candidates."""

import hashlib

import numpy as np
import pandas as pd

from armwise import contextual
from armwise.core.arrays import Matrix, Vector, as_count
from armwise.core.errors import ArmwiseError, warn
from armwise.journal.columns import recast
from armwise.journal.study import people
from armwise.journal.study.entries import Recruited
from armwise.options.study import RecruitOptions
from armwise.study.evidence import Evidence
from armwise.study.ledger import Ledger
from armwise.study.people import identity
from armwise.study.people.members import Members
from armwise.study.people.roster import named, read_roster, roster_frame
from armwise.study.settings import Roster
from armwise.study.setup import covariates
from armwise.tables import read_table


def recruit(ledger: Ledger, options: RecruitOptions) -> pd.DataFrame:
    settings, size = ledger.settings, as_count(options.size, "--size", least=1)
    if ledger.plan and ledger.plan.goal in ("effect", "power", "detectable"):
        raise ArmwiseError(
            "The plan was sized for power, which recruiting would lower: it favours unusual people, and "
            "reweighting them widens the intervals. Enrol people as they come, or plan again with --size "
            "or --regret."
        )
    needed = named(*settings.id, *settings.covariates, *settings.strata, settings.cluster, settings.eligible)
    table = read_table(options.table, needed, **ledger.reading(options))
    roster = read_roster(settings, covariates.settle(ledger, table), table, table.ids(settings.id))
    enrolled = pd.Index(roster.ids).isin(identity.respelled(ledger, roster.ids))
    enrolled |= identity.withdrew(ledger, roster.ids)
    digest = hashlib.sha256("\n".join(sorted(roster.ids)).encode()).hexdigest()
    entries, chances, _ = _logged(ledger, roster)
    last, chosen = ledger.latest("recruit", Recruited), entries == ledger.number("recruit")
    if last and (last.digest, last.size) == (digest, size) and not enrolled[chosen].any():
        warn("These are the people chosen last time, since none of them has been assigned yet.")
    else:
        earlier = entries > 0
        chances = _choose(ledger, table.source, roster, earlier, ~earlier & ~enrolled, size, digest)
        chosen = chances > 0
    return roster_frame(ledger, roster.take(chosen)).assign(selection_probability=chances[chosen])


def selection(ledger: Ledger, enrolled: Members) -> tuple[Vector, Vector]:
    """Each person's chance of being recruited (NaN if they simply came), and their weight."""
    entries, chances, weights = _logged(ledger, enrolled.roster)
    recruited = (entries > 0) & (entries < enrolled.entries)
    return np.where(recruited, chances, np.nan), np.where(recruited, weights, 1.0)


def _logged(ledger: Ledger, roster: Roster) -> Matrix:
    """(3, people): the entry that recruited each, or 0; their chance; and their weight."""
    recruits = people.recruits(ledger.journal.sql)
    if not recruits:
        return np.zeros((3, len(roster)))
    return np.array([recruits.get(id, (0, 0.0, 0.0)) for id in roster.ids]).reshape(-1, 3).T


def _choose(
    ledger: Ledger, source: str, roster: Roster, earlier: np.ndarray, free: np.ndarray, size: int, digest: str
) -> Matrix:
    """Each chosen person's chance, and 0 for the others."""
    if size > free.sum():
        raise ArmwiseError(
            f"--size is {size:,}, but {source} has only {free.sum():,} candidates who are not yet recruited "
            "or in the study."
        )
    if not free.all():
        warn(f"{(~free).sum():,} of the candidates were passed over, being recruited, enrolled or withdrawn.")
    plan = ledger.plan if ledger.plan and ledger.plan.model.columns else None
    evidence, candidates = Evidence.of(ledger, ledger.plan_model if plan else None), roster.take(free)
    # Without a pool, the candidates are the people whom the study should speak for.
    ledger.pool = ledger.pool or roster
    setting = evidence.setting(evidence.expected)[0]
    policy = recast(plan.policy, contextual.Policy) if plan else contextual.equal_policy(len(ledger.arms))
    posterior = evidence.posterior(setting, plan.sd if plan else None)
    drawn = contextual.recruit(
        setting, policy, evidence.features(candidates), size, ledger.generator(), posterior
    )
    chances = np.zeros(len(roster))
    chances[free] = drawn.probabilities * drawn.chosen
    # Those recruited before stand for themselves in this draw, as in Des Raj's estimator.
    logged, fraction = np.where(earlier, 1.0, chances), size / (free | earlier).sum()
    ids, logged = roster.ids[logged > 0], logged[logged > 0]
    entry = ledger.journal.append("recruit", Recruited(source, len(candidates), size, digest))
    people.add_recruits(ledger.journal.sql, entry, zip(ids, logged, fraction / logged, strict=True))
    effective = len(candidates) ** 2 / (1 / drawn.probabilities).sum()
    warn(
        f"For choosing the rule, these {size:,} are worth about {drawn.random_needs:,} candidates taken at "
        f"random. For the intervals that `learn` gives, and so for power, they are worth about "
        f"{effective:,.0f}."
    )
    return chances
