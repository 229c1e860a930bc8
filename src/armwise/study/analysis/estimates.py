"""Tables of estimates, with intervals and p-values that allow for the looks so far."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from armwise.contextual import Analysis, Effect
from armwise.contextual.inference.multiplicity import holm
from armwise.contextual.inference.rates import Scale
from armwise.study.analysis.terms import Contrast
from armwise.study.analysis.trial import Trial

FIGURES = ["estimate", "se", "low", "high", "p"]


def figures(trial: Trial, labels: pd.DataFrame, effects: Sequence[Effect | None]) -> pd.DataFrame:
    """A row of `labels` for each effect, then its figures. The whole table is one family for `p_adjusted`."""
    rows = [
        (each.estimate, each.se, *each.limits(trial.level), each.p()) if each else (np.nan,) * len(FIGURES)
        for each in effects
    ]
    table = pd.DataFrame(rows, columns=FIGURES, dtype=float)
    p = trial.looks.p(table.p.to_numpy(), trial.alpha)
    return pd.concat([labels, table.assign(p=p, p_adjusted=holm(p))], axis=1)


def by_outcome(trial: Trial, contrasts: Sequence[Contrast], title: str, scale: Scale) -> pd.DataFrame:
    """Each contrast of each outcome, on the scale asked for where the outcome has one."""
    labels, effects = [], []
    for outcome, analysis in zip(trial.ledger.outcomes, trial.analyses, strict=True):
        own = scale_for(analysis, scale)
        for contrast in contrasts:
            labels.append((outcome.name, contrast.name, own))
            effects.append(analysis.effect(contrast.weights, own) if analysis else None)
    table = figures(trial, pd.DataFrame(labels, columns=["outcome", title, "scale"]), effects)
    families = table.p.to_numpy().reshape(len(trial.analyses), len(contrasts))
    table["p_in_outcome"] = np.concatenate([holm(own) for own in families])
    return table[["outcome", title, *FIGURES, "p_adjusted", "p_in_outcome", "scale"]]


def scale_for(analysis: Analysis | None, scale: Scale) -> Scale:
    """Only 0/1 outcomes have odds, and only those that are never negative have a ratio."""
    if analysis is None or analysis.sample.outcome.binary:
        return scale
    positive = analysis.sample.outcome.family == "time" or analysis.sample.extremes[0] >= 0
    return "ratio" if scale == "ratio" and positive else "difference"


def arm_means(trial: Trial) -> pd.DataFrame:
    rows = []
    for outcome, analysis in zip(trial.ledger.outcomes, trial.analyses, strict=True):
        if analysis is None:
            continue
        sample = analysis.sample.rows
        people, totals = (np.bincount(sample.arms, each, analysis.arms) for each in (None, sample.outcomes))
        events = totals if analysis.sample.outcome.binary else np.full(analysis.arms, np.nan)
        if outcome.family == "time":
            events = np.bincount(sample.arms, ~trial.people.censored[trial.analysed], analysis.arms)
        for arm, name in enumerate(trial.ledger.arms):
            mean = analysis.mean(arm)
            estimate = (mean.estimate, *mean.limits(trial.level)) if mean else (np.nan,) * 3
            raw = totals[arm] / people[arm] if people[arm] else np.nan
            rows.append((outcome.name, name, people[arm], events[arm], *estimate, raw))
    columns = ["outcome", "arm", "people", "events", "mean", "low", "high", "unadjusted"]
    return pd.DataFrame(rows, columns=columns)


def noninferiority(trial: Trial, contrasts: Sequence[Contrast]) -> pd.DataFrame:
    """Each difference against the plan's margin, with a one-sided p-value."""
    rows, null, sign = [], margin_of(trial), trial.ledger.outcome.sign
    for contrast in contrasts if null else ():
        if effect := trial.primary.effect(contrast.weights):
            half = float(trial.looks.p(np.array([effect.p(null)]), trial.alpha)[0]) / 2
            p = half if sign * (effect.centre - null) > 0 else 1 - half
            rows.append(
                (contrast.name, effect.estimate, *effect.limits(trial.level), null, p, p < trial.alpha / 2)
            )
    return pd.DataFrame(rows, columns=["comparison", "estimate", "low", "high", "margin", "p", "shown"])


def margin_of(trial: Trial) -> float:
    """The difference from the control that the plan set out to rule out."""
    plan = trial.ledger.plan
    if plan is None or not plan.margin or plan.control not in (None, trial.control):
        return 0.0
    return -trial.ledger.outcome.sign * abs(plan.margin)
