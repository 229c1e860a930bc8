"""Learn the rule, store it, and put what was found in the user's terms."""

from dataclasses import replace

import numpy as np
import pandas as pd

from armwise import contextual
from armwise.contextual import Estimate
from armwise.core.arrays import Vector
from armwise.journal import generator
from armwise.journal.columns import recast
from armwise.journal.study.entries import Model
from armwise.journal.study.findings import Learned, Rule, Tree
from armwise.options.analysis import LearnOptions
from armwise.results.analysis import Findings, Interval
from armwise.study.analysis import caveats, estimates, trees
from armwise.study.analysis.missing import tipping_points
from armwise.study.analysis.terms import versus_control
from armwise.study.analysis.trial import Trial
from armwise.study.evidence import Evidence, count_by_arm
from armwise.study.ledger import START, Ledger
from armwise.study.people.recruiting import selection
from armwise.study.people.roster import strata_codes
from armwise.study.setup.modelling import covariate_codes


def learn(ledger: Ledger, options: LearnOptions) -> Findings:
    settings, evidence = ledger.settings, Evidence.of(ledger)
    # In the order of their ids, so that the order of the user's rows changes nothing.
    evidence.everyone = evidence.everyone.take(np.argsort(evidence.everyone.roster.ids, kind="stable"))
    trial = Trial.of(evidence, options)
    rows = trial.people if options.without_pilot else evidence.everyone
    randomised = (rows.waves > 0) | (len(rows) == len(trial.people))
    outcomes = np.empty(len(rows))
    for part in (randomised, ~randomised):
        outcomes[part] = trial.outcomes_of(rows.take(part))
    held, (codes, covariates) = evidence.held(rows), covariate_codes(settings, evidence.model)
    splitters, weights = trees.splitters(evidence.model.columns, rows.roster), selection(ledger, rows)[1]
    # The folds come from the first entry's stream, so learning again cannot fish for another verdict.
    found = contextual.learn(
        replace(held, outcomes=outcomes),
        generator(settings.seed, START),
        method=options.method,
        covariates=codes,
        probabilities=rows.planned,
        assumed=trial.assumed,
        weights=weights,
        splitters=splitters,
        capacity=_capacity_shares(ledger),
        strata=strata_codes(settings, rows.roster)[0] if settings.strata else None,
        outcome=ledger.outcome,
        randomised=randomised,
        analysis=trial.primary,
        looks=trial.looks,
        alpha=trial.alpha,
    )
    used = rows.observed
    predicted = found.rule.scores(held.features).mean(axis=0)
    body = Learned(
        options.method,
        bool(options.without_pilot),
        bool(options.randomized),
        int(used.sum()),
        found.verdict,
        tuple(dict.fromkeys([found.best, *np.lexsort([-predicted, ~found.rule.known]).tolist()])),
        recast(evidence.model, Model),
        recast(found.rule, Rule),
        recast(found.tree, Tree),
        found.personal,
    )
    contrasts = versus_control(ledger.arms, trial.control)
    effects = estimates.by_outcome(trial, contrasts, "arm", "difference")
    against_best = {name: trial.primary.versus(arm, found.best) for arm, name in enumerate(ledger.arms)}
    compared = {name: effect for name, effect in against_best.items() if effect}
    return Findings(
        advice="rule" if found.personal else ledger.arms[found.best] if compared else None,
        verdict=found.verdict,
        p_differ=found.p_differ,
        best=ledger.arms[found.best],
        rivals=tuple(name for name, effect in compared.items() if effect.p() >= trial.level),
        best_value=_value(found.best_value),
        best_value_interval=_interval(found.best_value),
        value=_value(found.value),
        value_interval=_interval(found.value),
        gain=_value(found.gain),
        gain_interval=_interval(found.gain),
        expected_gain=found.expected_gain,
        arms=_arms(trial, effects).assign(share=found.shares),
        effects=effects,
        missing=tipping_points(trial, contrasts),
        control=ledger.arms[trial.control],
        tree=trees.branches(found.tree, evidence.model.columns, ledger.arms, splitters[used], weights[used]),
        tree_value=_value(found.tree_value),
        tree_value_interval=_interval(found.tree_value),
        moderators={covariates[code]: chance for code, chance in found.moderators if covariates[code]},
        concerns=found.concerns,
        cautions=_cautions(trial, found),
        assumed_random=trial.assumed,
        rows=body.rows,
        held_out=found.held_out,
        clusters=len(set(trial.people.roster.clusters[trial.analysed])) if settings.cluster else None,
        waves=len(np.unique(rows.waves[used])),
        method=options.method,
        stage=trial.stage(),
        estimator=caveats.estimator(trial),
        entry=ledger.journal.append("learn", body),
        left_out=caveats.rows_left_out(trial),
        assumptions=(*caveats.assumptions(trial), *_assumptions(ledger)),
        about=ledger.about(),
    )


def _capacity_shares(ledger: Ledger) -> Vector | None:
    """The capacities, as shares of the people whom the study was planned to take after its pilot."""
    if ledger.plan is None or np.isinf(ledger.capacity).all():
        return None
    counts = ledger.count()
    earlier = int(counts[1:].sum()) - ledger.enrolled(counts)
    shares: Vector = np.minimum(ledger.capacity / min(earlier + ledger.plan.size, ledger.capacity.sum()), 1.0)
    return shares


def _value(estimate: Estimate | None) -> float | None:
    return estimate.value if estimate else None


def _interval(estimate: Estimate | None) -> Interval | None:
    return (estimate.low, estimate.high) if estimate else None


def _arms(trial: Trial, effects: pd.DataFrame) -> pd.DataFrame:
    primary, means = trial.ledger.outcome.name, estimates.arm_means(trial)
    means = means.loc[means.outcome == primary, ["arm", "mean", "low", "high"]]
    names = {"arm": "arm", "estimate": "difference", "low": "difference_low", "high": "difference_high"}
    counts = count_by_arm(trial.ledger, trial.people, trial.people.observed)
    return counts.merge(means).merge(
        effects.loc[effects.outcome == primary, list(names)].rename(columns=names), how="left"
    )


def _cautions(trial: Trial, found: contextual.Learned) -> tuple[str, ...]:
    ledger = trial.ledger
    cautions = [*(caveats.CONCERNS[concern] for concern in found.concerns), *caveats.cautions(trial)]
    if np.isfinite(ledger.capacity[found.best]) or not trial.people.roster.available[:, found.best].all():
        cautions.append(
            f'Not everyone can have "{ledger.arms[found.best]}", for want of places or eligibility. As a '
            "single arm it goes to all who can have it, and the others get the next best."
        )
    if found.tree.column is not None and np.isfinite(ledger.capacity).any():
        cautions.append("The short rule's shares take no account of capacities, though `recommend` does.")
    return tuple(cautions)


def _assumptions(ledger: Ledger) -> list[str]:
    limited = "The rule gives no arm a larger share of people than its capacity is of the planned study."
    alike = "The people whom the rule is used on are like those in the study."
    return [limited, alike] if np.isfinite(ledger.capacity).any() else [alike]
