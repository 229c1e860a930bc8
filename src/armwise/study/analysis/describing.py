"""Who was in the trial: the flow of people, their baseline, and their outcomes over time or all together."""

import numpy as np
import pandas as pd

from armwise.contextual.inference.survival import Curve
from armwise.core.arrays import Indices
from armwise.core.outcomes import zero_or_one
from armwise.study.analysis.trial import Trial
from armwise.study.evidence import count_by_arm
from armwise.study.planning.subgroups import LEVELS, groups
from armwise.tables import Column

EVERYONE = "everyone"
# A survival curve is kept to about this many steps.
STEPS = 300


def flow(trial: Trial, blind: bool = False) -> pd.DataFrame:
    people = trial.people
    table = count_by_arm(trial.ledger, people, people.observed)
    apart = np.bincount(people.arms[trial.left_apart()], minlength=len(table))
    table = table.assign(used=table.used - apart, set_aside=apart)
    if trial.ledger.settings.cluster:
        pairs = pd.DataFrame({"arm": people.arms, "cluster": people.roster.clusters}).drop_duplicates()
        table["clusters"] = np.bincount(pairs.arm, minlength=len(table))
    if not blind:
        return table
    pooled = table.drop(columns="arm").sum().to_frame().T
    if "clusters" in pooled:
        pooled["clusters"] = len(set(people.roster.clusters))
    return pooled.assign(arm=EVERYONE)[table.columns]


def described(trial: Trial) -> dict[str, Column]:
    """The covariates that have values, and the strata."""
    strata = {name: Column(name, levels=()) for name in trial.ledger.settings.strata}
    seen = {column.name: column for column in trial.evidence.model.columns}
    return seen | {name: column for name, column in strata.items() if name not in seen}


def baseline(trial: Trial, blind: bool = False) -> pd.DataFrame:
    """By arm: a number's `mean` and `sd` among the `people` who have one, or a level's people and share."""
    kept, names = ~trial.people.withdrawn, (EVERYONE,) if blind else trial.ledger.arms
    arms: Indices = trial.people.arms[kept] * (not blind)
    sizes, rows = np.bincount(arms, minlength=len(names)), []
    for name, column in described(trial).items():
        values = trial.people.roster.values[name][kept]
        if column.levels is None and not zero_or_one(values):
            moments = pd.Series(values).groupby(arms).agg(["count", "mean", "std"]).reindex(range(len(names)))
            moments["count"] = moments["count"].fillna(0).astype(int)
            rows += [
                (name, "", arm, *row) for arm, row in zip(names, moments.itertuples(index=False), strict=True)
            ]
        elif column.levels or len(pd.unique(values)) <= LEVELS:
            for group, inside in groups(column, values):
                if column.levels is None and group == "0":
                    continue
                counts = np.bincount(arms[inside], minlength=len(names))
                parts = zip(names, counts, counts / np.where(sizes, sizes, np.nan), strict=True)
                rows += [(name, group, *part, np.nan) for part in parts if inside.any()]
    return pd.DataFrame(rows, columns=["covariate", "group", "arm", "people", "mean", "sd"])


def pooled_outcomes(trial: Trial) -> pd.DataFrame:
    """What may be seen without unblinding: each outcome's mean and sd over all arms."""
    values = pd.DataFrame(trial.people.measured[:, : len(trial.ledger.outcomes)])
    if trial.horizon is not None:
        values[0] = trial.outcomes_of(trial.people)
    names = [outcome.name for outcome in trial.ledger.outcomes]
    figures = {"people": values.count(), "mean": values.mean(), "sd": values.std()}
    return pd.DataFrame({"outcome": names, "arm": EVERYONE, **figures})


def survival(trial: Trial) -> pd.DataFrame:
    """Each arm's Kaplan–Meier curve, from time 0."""
    people, rows = trial.people.take(trial.analysed), []
    for arm in np.unique(people.arms):
        own = people.arms == arm
        curve, name = Curve.of(people.outcomes[own], people.censored[own]), trial.ledger.arms[arm]
        steps = np.flatnonzero(curve.events)
        steps = np.union1d(steps[:: len(steps) // STEPS + 1], [len(curve.times) - 1])
        rows.append((name, 0.0, 1.0, int(own.sum())))
        rows += [(name, curve.times[at], curve.survival[at], int(curve.at_risk[at])) for at in steps]
    return pd.DataFrame(rows, columns=["arm", "time", "survival", "at_risk"])
