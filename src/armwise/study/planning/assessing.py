"""What the data in hand is worth."""

import pandas as pd

from armwise import contextual
from armwise.core.arrays import Mask
from armwise.core.errors import listing
from armwise.results.study import Assessment
from armwise.study.evidence import Evidence, count_by_arm, left_out
from armwise.study.ledger import Ledger
from armwise.study.planning.subgroups import by_subgroup
from armwise.study.settings import Roster
from armwise.study.setup.covariates import is_seen
from armwise.study.setup.pools import overlap

GAPS = 10
# Fewer people than this, apart from the study's own, are too few to stand for the pool.
LEAST_POOL = 100


def assess(ledger: Ledger) -> Assessment:
    evidence = Evidence.of(ledger)
    everyone = evidence.everyone
    used = everyone.observed | (evidence.expected & (everyone.waves == 0))
    others = _other_people(evidence, used)
    setting, pool = evidence.setting(used, others)
    found = contextual.assess(setting, independent=others is not None)
    gaps = by_subgroup(evidence.model.columns, pool, ledger.arms, found.by_person, "uncertainty")
    gaps = gaps.sort_values("uncertainty", ascending=False, kind="stable").drop_duplicates(
        ["covariate", "group"]
    )
    return Assessment(
        rows=int(used.sum()),
        worth=found.worth,
        worth_lower=found.worth_lower,
        worth_paper=found.worth_paper,
        capped=found.capped,
        uncertainty=found.uncertainty,
        curve=pd.DataFrame({"people": found.sizes, "optimal": found.optimal, "equal": found.equal}),
        arms=count_by_arm(ledger, everyone, used).assign(uncertainty=found.by_arm),
        gaps=gaps.head(GAPS).reset_index(drop=True),
        further=found.further,
        equal_needs=found.equal_needs,
        equal_suffices=found.equal_suffices,
        pool=len(pool) if ledger.pool else None,
        left_out=left_out(ledger, everyone, used),
        assumptions=_assumptions(ledger),
        about=ledger.about(),
    )


def population(ledger: Ledger) -> str:
    text = f"The people to come are like those in the {'pool' if ledger.pool else 'study so far'}."
    if unseen := [column.name for column in ledger.columns if not is_seen(column)]:
        text += f" No table has had values of {listing(unseen)} yet, so no allowance is made for that."
    return text


def _other_people(evidence: Evidence, used: Mask) -> Roster | None:
    """The pool less the people in hand: a bound on their worth must be judged on others."""
    ledger, pool = evidence.ledger, evidence.ledger.pool
    if not pool:
        return None
    shared = overlap(pool, evidence.everyone.roster.take(used), ledger.settings.covariates)
    if not shared.any():
        return pool
    # Those whom `recruit` passed over are not like the pool.
    return None if (~shared).sum() < LEAST_POOL or ledger.number("recruit") else pool.take(~shared)


def _assumptions(ledger: Ledger) -> tuple[str, ...]:
    clustered = "People are counted as independent, so those who share a cluster are worth less than shown."
    return (
        f"The outcome follows the model {ledger.settings.formula.text}, with the same noise for everyone.",
        *([population(ledger)] if ledger.settings.covariates else []),
        *(
            []
            if ledger.settings.randomized
            else ["The arms were given at random; worth does not check that."]
        ),
        *([clustered] if ledger.settings.cluster else []),
    )
