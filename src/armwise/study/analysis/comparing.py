"""`compare`: the trial's primary analysis, in the user's terms."""

from typing import get_args

import numpy as np
import pandas as pd

from armwise.contextual.inference.cox import hazard_ratios
from armwise.contextual.inference.means import LEAST_UNITS
from armwise.contextual.inference.rates import Scale
from armwise.contextual.learning.concerns import imbalanced
from armwise.core import limits
from armwise.core.errors import ArmwiseError
from armwise.options.analysis import CompareOptions
from armwise.results.analysis import Comparison
from armwise.study.analysis import caveats, describing, estimates
from armwise.study.analysis.missing import tipping_points
from armwise.study.analysis.subgroups import named_columns, subgroups
from armwise.study.analysis.terms import model_terms, versus_control
from armwise.study.analysis.trial import Trial
from armwise.study.evidence import Evidence
from armwise.study.ledger import Ledger
from armwise.tables import as_names

# The check of balance is slow, and has all the power that it needs with this many people.
MOST_CHECKED = 50_000
# The fit holds about fifteen numbers for each person and arm.
MOST_CELLS = 25_000_000


def compare(ledger: Ledger, options: CompareOptions) -> Comparison:
    scale, blind = options.scale, bool(options.blind)
    if scale not in get_args(Scale):
        raise ArmwiseError(f'--scale must be "difference", "ratio" or "odds", not {scale!r}.')
    if blind and (options.final or options.by):
        raise ArmwiseError("--blind compares no arms, so it cannot go with --final or --by. Leave one out.")
    limits.check(int(ledger.count().sum()) * len(ledger.arms), MOST_CELLS, "people × arms", "Use fewer arms.")
    trial = Trial.of(Evidence.of(ledger), options)
    by, primary = named_columns(trial, as_names(options.by)), trial.primary
    if estimates.scale_for(primary, scale) != scale:
        kind, other = ("is 0 or 1", "ratio") if scale == "odds" else ("is never negative", "difference")
        raise ArmwiseError(
            f'--scale {scale} needs an outcome that {kind}, unlike "{ledger.outcome.name}". Use --scale '
            f"{other}."
        )
    if blind:
        return _blind(trial)
    arms = versus_control(ledger.arms, trial.control)
    people = np.bincount(primary.sample.rows.arms, minlength=primary.arms)
    people *= primary.sample.units_by_arm() >= LEAST_UNITS
    plan, shares = ledger.plan, people / max(people.sum(), 1)
    terms = (
        model_terms(ledger.settings, shares, trial.control, plan.terms if plan else ())
        if people.any()
        else []
    )
    # A plan that named a control and no terms was sized to compare arms.
    by_arm = plan and plan.control is not None and not plan.terms
    planned = [term for term in terms if term.leading and not by_arm]
    leading, title = (planned, "term") if planned else (arms, "arm")
    term_table = estimates.by_outcome(trial, terms, "term", scale)
    return Comparison(
        effects=estimates.by_outcome(trial, arms, "arm", scale),
        terms=term_table.assign(meaning=[term.meaning for term in terms] * len(ledger.outcomes)),
        subgroups=subgroups(trial, by, leading, title, scale),
        arms=estimates.arm_means(trial),
        baseline=describing.baseline(trial),
        flow=describing.flow(trial),
        missing=tipping_points(trial, leading, estimates.margin_of(trial)),
        noninferiority=estimates.noninferiority(trial, leading),
        hazards=_hazards(trial),
        survival=pd.DataFrame() if trial.horizon is None else describing.survival(trial),
        leading_terms=tuple(term.name for term in planned),
        control=ledger.arms[trial.control],
        stage=trial.stage(),
        estimator=caveats.estimator(trial),
        cautions=(*_doubts(trial), *caveats.cautions(trial)),
        left_out=caveats.rows_left_out(trial),
        assumptions=tuple(caveats.assumptions(trial)),
        about=ledger.about(),
    )


def _blind(trial: Trial) -> Comparison:
    """Nothing here is by arm, so it is no look."""
    none = {
        title: pd.DataFrame(columns=["outcome", title, *estimates.FIGURES, "p_adjusted", "p_in_outcome"])
        for title in ("arm", "term")
    }
    return Comparison(
        effects=none["arm"],
        terms=none["term"],
        arms=describing.pooled_outcomes(trial),
        baseline=describing.baseline(trial, blind=True),
        flow=describing.flow(trial, blind=True),
        left_out=caveats.rows_left_out(trial),
        about=trial.ledger.about(),
    )


def _hazards(trial: Trial) -> pd.DataFrame:
    if trial.horizon is None:
        return pd.DataFrame()
    people, names = trial.people, trial.ledger.arms
    times, censored = people.outcomes[trial.analysed], people.censored[trial.analysed]
    found = hazard_ratios(trial.primary, times, censored, trial.control)
    others = [arm for arm in range(len(names)) if arm != trial.control]
    labels = pd.DataFrame({"arm": [names[arm] for arm in others]})
    return estimates.figures(trial, labels, [found.get(arm) for arm in others])


def _doubts(trial: Trial) -> list[str]:
    sample = trial.primary.sample
    if (count := len(sample.rows)) > MOST_CHECKED:
        sample = sample.take(np.random.default_rng(0).random(count) < MOST_CHECKED / count)
    found = {"assumed": trial.assumed, "imbalance": imbalanced(sample)}
    return [caveats.CONCERNS[concern] for concern, holds in found.items() if holds]
