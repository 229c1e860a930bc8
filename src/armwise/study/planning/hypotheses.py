"""From the options of `plan` to the test that it must power, and the noise that the test will face."""

from dataclasses import dataclass, replace

import numpy as np

from armwise.contextual import Setting
from armwise.contextual.planning import noise
from armwise.contextual.planning.noise import Clusters
from armwise.contextual.planning.power import Hypothesis, Variation
from armwise.core.arrays import Mask, Matrix, Vector, as_amount, as_fraction, as_positive
from armwise.core.errors import ArmwiseError, listing
from armwise.options.study import PlanOptions
from armwise.study.analysis.terms import likely_control, model_terms
from armwise.study.evidence import Evidence
from armwise.study.ledger import Ledger
from armwise.study.people.roster import strata_codes
from armwise.study.settings import Settings
from armwise.study.setup.arms import arm_code
from armwise.tables import Formula, as_names, as_text, parse_formula

# Strata with at most this many people for each arm are matched sets, and more people bring more of them.
MATCHED = 2


@dataclass(frozen=True)
class Question:
    """A `hypothesis` in the user's terms: about `terms`, or else arms. Those `sloped` are per unit."""

    hypothesis: Hypothesis
    control: int | None
    terms: tuple[str, ...] = ()
    sloped: bool = False


def question(ledger: Ledger, options: PlanOptions) -> Question:
    arms, alpha = ledger.settings.arms, as_fraction(options.alpha, "--alpha")
    margin = 0.0 if options.margin is None else as_positive(options.margin, "--margin")
    control = None if options.control is None else arm_code(arms, options.control, "--control")
    settings, formula = ledger.settings, _asked(ledger.settings, options)
    if formula is None and control is None and (crossed := _as_factorial(settings)):
        settings, formula = crossed, crossed.formula
    if formula is None:
        return Question(Hypothesis.of_arms(len(arms.names), control, alpha, margin), control)
    terms = tuple(":".join(map(str, term)) for term in formula.terms if term)
    used = [column for column in settings.arms.columns[1:] if column.name in formula.names]
    # Without a control, any level of a factor may be the one that the others are compared with.
    many = [settings.arms.values[column.name] for column in used if len(column.levels or ()) > 2]
    references = {tuple(values[arm] for values in many): arm for arm in range(len(arms.names))}.values()

    def contrasts(shares: Vector) -> Matrix:
        bases = [arm for arm in references if shares[arm]] if control is None else [control]
        found = [
            each
            for base in bases or [int(shares.argmax())]
            for each in model_terms(settings, shares, base, terms)
        ]
        rows = [[each.weights for each in found if _parts(each.term) == _parts(term)] for term in terms]
        if lacking := [term for term, own in zip(terms, rows, strict=True) if not own]:
            raise ArmwiseError(
                f"These arms cannot tell {listing(lacking)} from the other terms. Leave it out of --terms."
            )
        return np.vstack([row for own in rows for row in own])

    sloped = any(column.levels is None for column in used)
    return Question(Hypothesis(contrasts, True, alpha, margin), control, terms, sloped)


def control_rate(evidence: Evidence, options: PlanOptions, control: int | None) -> tuple[float | None, float]:
    """The share of 1s on the control, on an arm named like one, or in all; and its degrees of freedom."""
    outcome, everyone = evidence.ledger.outcome, evidence.everyone
    if options.rate is not None:
        if outcome.family not in (None, "binary"):
            raise ArmwiseError(f'--rate is for a yes/no outcome, and "{outcome.name}" is not one. Give --sd.')
        if options.sd is not None:
            raise ArmwiseError(
                "A yes/no outcome's spread follows from its rate. Give --rate or --sd, not both."
            )
        return as_fraction(options.rate, "--rate"), np.inf
    if outcome.binary and options.sd is None:
        control = likely_control(evidence.ledger.arms) if control is None else control
        for rows in (everyone.observed & (everyone.arms == control), everyone.observed):
            if rows.sum() > noise.FREEDOM and np.ptp(everyone.outcomes[rows]):
                rate = float(everyone.outcomes[rows].mean())
                return rate, noise.rate_freedom(rate, int(rows.sum()))
    return None, np.inf


def variation(
    evidence: Evidence, setting: Setting, counted: Mask, options: PlanOptions, clusters: Clusters | None
) -> Variation:
    """All but the sd or the rate."""
    settings = evidence.ledger.settings
    strata = strata_codes(settings, evidence.everyone.roster.take(counted))[0]
    found = noise.adjusted(setting.held, strata if strata.any() else None)
    if options.explained is not None:
        if as_amount(options.explained, "--explained") >= 1:
            raise ArmwiseError(f"--explained is a share of the variance, under 1, not {options.explained:g}.")
        if options.explained and not (settings.covariates or settings.strata):
            raise ArmwiseError(
                "--explained is what adjusting removes, and this study has nothing to adjust for. Start it "
                "with --covariates or --strata."
            )
        found = noise.Adjusted(found.freedom, float(options.explained))
    if clusters is not None:
        # Unless the pilot shows otherwise, covariates explain nothing of how clusters differ.
        left = min(clusters.correlation / (1 - found.explained), 1.0)
        shown = found.correlation if options.correlation is None else None
        clusters = replace(clusters, correlation=left if shown is None else shown)
    columns = int((np.ptp(setting.people.values, axis=0) > 0).sum())
    shared = Variation(explained=found.explained, columns=columns, clusters=clusters, freedom=found.freedom)
    if not strata.any():
        strata = strata_codes(settings, evidence.pool)[0]
    count = int(strata.max()) + 1
    each = len(strata) / count / (clusters.size if clusters else 1)
    if count > 1 and each <= MATCHED * setting.pool.arms:
        return replace(shared, stratum_size=max(each, 2.0))
    return replace(shared, strata=count)


def _asked(settings: Settings, options: PlanOptions) -> Formula | None:
    if not as_names(options.terms):
        return None
    if len(settings.arms.columns) == 1:
        raise ArmwiseError(
            "--terms is for a factorial trial (`start --arm A,B`) or for arms with attributes in --model, "
            "such as a dose. To compare arms, use --control."
        )
    names = [column.name for column in settings.arms.columns[1:]]
    formula = parse_formula(" + ".join(as_names(options.terms)), names)
    if not formula.names:
        raise ArmwiseError(f"--terms names no term. It can use {listing(names)}.")
    return formula


def _parts(term: str) -> set[str]:
    return set(term.split(":"))


def _as_factorial(settings: Settings) -> Settings | None:
    """The study with a model of main effects in categories, if its arms cross two or more factors."""
    arms, attributes = settings.arms, settings.arms.columns[1:]
    if len(attributes) < 2 or (not arms.factors and arms.column.name in settings.formula.names):
        return None
    values = {name: np.array([*map(as_text, each)], dtype=object) for name, each in arms.values.items()}
    columns = [column.with_levels(dict.fromkeys(values[column.name])) for column in attributes]
    crossed = replace(
        settings,
        arms=replace(arms, columns=(arms.column, *columns), values=values),
        formula=Formula.main_effects(column.name for column in columns),
    )
    told = {each.term for each in model_terms(crossed, np.ones(len(arms.names)), 0)}
    return crossed if len(told) == len(columns) else None
