"""Learn the rule, store it, and put what was found in the user's terms."""

from dataclasses import replace

import numpy as np
import pandas as pd

from armwise import contextual
from armwise.contextual import Estimate
from armwise.contextual.features import Floats
from armwise.core.errors import ArmwiseError, listing
from armwise.core.outcomes import Outcome
from armwise.journal import generator
from armwise.journal.columns import recast
from armwise.journal.study.entries import Model
from armwise.journal.study.findings import Learned, Rule, Tree
from armwise.options.analysis import LearnOptions
from armwise.results.analysis import Findings, Interval
from armwise.study.analysis import trees
from armwise.study.evidence import Evidence, count_by_arm, left_out
from armwise.study.ledger import START, Ledger
from armwise.study.people.members import Members
from armwise.study.people.recruiting import selection
from armwise.study.setup.arms import arm_code
from armwise.study.setup.modelling import covariate_codes

_CONCERNS = {
    "assumed": "Nothing says how the pilot was assigned. If it was at random, add --randomized (or start "
    "with --probability); otherwise leave it out with --without-pilot.",
    "imbalance": "The covariates predict who got which arm, or the arms stray from their stated chances, "
    "more than randomisation should allow.",
    "missing": "Over a fifth of the outcomes are missing or still awaited.",
    "uneven missing": "Outcomes are missing more often in some arms than in others.",
    "overlap": "Many people had little or no chance of some arm, so the data say little about it for them.",
    "few": "There are too few people, or too few clusters, to test a rule on.",
    "constant": "Everyone has the same outcome.",
}


def learn(ledger: Ledger, options: LearnOptions) -> Findings:
    method, control, outcome = options.method, options.control, ledger.outcome
    without_pilot, randomized = bool(options.without_pilot), bool(options.randomized)
    settings, evidence = ledger.settings, Evidence.of(ledger)
    compared = None if control is None else arm_code(settings.arms, control, "--control")
    rows = _rows(evidence.everyone, without_pilot)
    vouched = randomized or settings.randomized or settings.probability
    assumed = not vouched and bool(rows.observed[rows.waves == 0].any())
    held, (codes, covariates) = evidence.held(rows), covariate_codes(settings, evidence.model)
    splitters, weights = trees.splitters(evidence.model.columns, rows.roster), selection(ledger, rows)[1]
    # The folds come from the first entry's stream, so learning again cannot fish for another verdict.
    found = contextual.learn(
        held,
        generator(settings.seed, START),
        method=method,
        covariates=codes,
        probabilities=rows.planned,
        assumed=assumed,
        weights=weights,
        control=compared,
        splitters=splitters,
        capacity=_capacity_shares(ledger),
    )
    used = rows.observed
    predicted = found.rule.scores(held.features).mean(axis=0)
    ranking = tuple(dict.fromkeys([found.best, *np.lexsort([-predicted, ~found.rule.known]).tolist()]))
    body = Learned(
        method,
        without_pilot,
        randomized,
        int(used.sum()),
        found.verdict,
        ranking,
        recast(evidence.model, Model),
        recast(found.rule, Rule),
        recast(found.tree, Tree),
    )
    value, gain, tree_value = (
        _figure(found.value, outcome),
        _figure(found.gain, Outcome(outcome.name)),
        _figure(found.tree_value, outcome),
    )
    skipped = (
        {"in the pilot": len(evidence.everyone) - len(rows)} if len(rows) < len(evidence.everyone) else {}
    )
    return Findings(
        verdict=found.verdict,
        best=ledger.arms[found.best],
        value=value[0],
        value_interval=value[1],
        gain=gain[0],
        gain_interval=gain[1],
        arms=_arms(ledger, rows, found),
        control=None if compared is None else ledger.arms[compared],
        tree=trees.branches(found.tree, evidence.model.columns, ledger.arms, splitters[used], weights[used]),
        tree_value=tree_value[0],
        tree_value_interval=tree_value[1],
        moderators={covariates[code]: chance for code, chance in found.moderators if covariates[code]},
        concerns=found.concerns,
        cautions=_cautions(ledger, rows, found),
        assumed_random=assumed,
        rows=body.rows,
        held_out=found.held_out,
        clusters=len(set(rows.roster.clusters[used])) if settings.cluster else None,
        waves=len(np.unique(rows.waves[used])),
        method=method,
        entry=ledger.journal.append("learn", body),
        left_out=left_out(ledger, rows, used) | skipped,
        assumptions=_assumptions(ledger, rows, assumed, weights),
        about=ledger.about(),
    )


def _rows(everyone: Members, without_pilot: bool) -> Members:
    """In the order of their ids, so that the order of the user's rows changes nothing."""
    order = np.argsort(everyone.roster.ids, kind="stable")
    rows = everyone.take(order[everyone.waves[order] > 0] if without_pilot else order)
    if not rows.observed.any():
        where = " outside the pilot" if without_pilot else ""
        raise ArmwiseError(f"There are no outcomes{where} to learn from yet. Add them with `record`.")
    return rows


def _capacity_shares(ledger: Ledger) -> Floats | None:
    """The capacities, as shares of the people whom the study was planned to take after its pilot."""
    if ledger.plan is None or np.isinf(ledger.capacity).all():
        return None
    counts = ledger.count()
    earlier = int(counts[1:].sum()) - ledger.enrolled(counts)
    shares: Floats = np.minimum(ledger.capacity / min(earlier + ledger.plan.size, ledger.capacity.sum()), 1.0)
    return shares


def _figure(estimate: Estimate | None, outcome: Outcome) -> tuple[float | None, Interval | None]:
    if estimate is None:
        return None, None
    # Adding 0 turns −0 into 0.
    value, *ends = (outcome.oriented(np.array([estimate.value, estimate.low, estimate.high])) + 0.0).tolist()
    return value, (min(ends), max(ends))


def _columns(estimates: tuple[Estimate | None, ...], outcome: Outcome, names: list[str]) -> pd.DataFrame:
    figures = (_figure(estimate, outcome) for estimate in estimates)
    return pd.DataFrame(
        [(value, *(limits or (None, None))) for value, limits in figures], columns=names, dtype=float
    )


def _arms(ledger: Ledger, rows: Members, found: contextual.Learned) -> pd.DataFrame:
    parts = [
        count_by_arm(ledger, rows, rows.observed),
        _columns(found.means, ledger.outcome, ["mean", "low", "high"]),
    ]
    if found.differences:
        parts.append(
            _columns(
                found.differences,
                replace(ledger.outcome, family="number"),
                ["difference", "difference_low", "difference_high"],
            )
        )
    return pd.concat(parts, axis=1).assign(share=found.shares)


def _cautions(ledger: Ledger, rows: Members, found: contextual.Learned) -> tuple[str, ...]:
    arms, tried = np.array(ledger.arms, dtype=object), found.observed > 0
    cautions = [_CONCERNS[concern] for concern in found.concerns]
    if not tried.all():
        cautions.append(
            f"Nobody has an outcome on {listing(arms[~tried])}, so there are no figures for that."
        )
    if (closed := (found.unsupported > 0) & tried).any():
        cautions.append(
            f"Some people had next to no chance of {listing(arms[closed])} (up to "
            f"{found.unsupported[closed].max():.1%} of them). The intervals allow any outcome for them there."
        )
    if np.isfinite(ledger.capacity[found.best]) or not rows.roster.available[:, found.best].all():
        cautions.append(
            f'Not everyone can have "{arms[found.best]}", for want of places or eligibility. As a single '
            "arm it goes to all who can have it, and the others get the next best."
        )
    if found.tree.column is not None and np.isfinite(ledger.capacity).any():
        cautions.append("The short rule's shares take no account of capacities, though `recommend` does.")
    if found.set_aside:
        cautions.append(
            f"{found.set_aside:,} people could not have been given every arm. They help to learn the rule, "
            "but are in none of its figures."
        )
    return tuple(cautions)


def _assumptions(ledger: Ledger, rows: Members, assumed: bool, weights: Floats) -> tuple[str, ...]:
    cluster, limited = ledger.settings.cluster, np.isfinite(ledger.capacity).any()
    unlogged = np.isnan(rows.chances).all(axis=1).any()
    lines = {
        "The pilot was assigned at random, which nobody has vouched for.": assumed,
        "Arms were assigned at random. The figures rest on that, and not on the model.": not assumed,
        "Where no probabilities were logged, everyone in a wave had the same chances.": unlogged,
        f'Clusters ("{cluster}") are independent of each other.': bool(cluster),
        "One person's arm does not affect another's outcome.": not cluster,
        "Within an arm and wave, whether an outcome is missing has nothing to do with its value.": not (
            rows.observed.all()
        ),
        "Recruited people are reweighted to stand for all the candidates.": bool(np.ptp(weights)),
        "The rule gives no arm a larger share of people than its capacity is of the planned study.": limited,
        "The people whom the rule is used on are like those in the study.": True,
    }
    return tuple(line for line, holds in lines.items() if holds)
