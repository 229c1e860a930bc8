"""From the options of `plan` to the test that it must power, and the noise that the test will face."""

from dataclasses import dataclass, replace

import numpy as np

from armwise.contextual import Setting
from armwise.contextual.inference.factorial import Term, term_contrasts
from armwise.contextual.planning import noise
from armwise.contextual.planning.noise import Clusters
from armwise.contextual.planning.power import Hypothesis, Variation
from armwise.core.arrays import Mask, Matrix, Vector, as_amount, as_fraction, as_positive
from armwise.core.errors import ArmwiseError, listing
from armwise.options.study import PlanOptions
from armwise.study.evidence import Evidence
from armwise.study.ledger import Ledger
from armwise.study.people.roster import strata_codes
from armwise.study.settings import Arms, Settings
from armwise.study.setup.arms import arm_code
from armwise.tables import as_names, match_labels, parse_formula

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
    factors = _factors(arms, numbers=options.terms is not None)
    terms = _asked(options, factors) if options.terms is not None else []
    if options.terms is None and control is None:
        terms = _main_effects(ledger.settings, factors)
    if not terms:
        return Question(Hypothesis.of_arms(len(arms.names), control, alpha, margin), control)
    model = [*terms, *(_model_terms(ledger.settings) if options.terms is not None else ())]

    def contrasts(shares: Vector) -> Matrix:
        rows = []
        found = term_contrasts(factors, model, shares)
        for term in terms:
            own = [contrast.weights for contrast in found if set(contrast.term) == set(term)]
            if not own:
                raise ArmwiseError(
                    f"These arms cannot tell {_title(term)} from the other terms. Leave it out of --terms."
                )
            # Any two levels of a factor may be the ones that differ.
            rows += own + [a - b for at, a in enumerate(own) for b in own[:at] if len(term) == 1]
        return np.array(rows)

    sloped = any(factors[name].dtype.kind == "f" for term in terms for name, _ in term)
    return Question(Hypothesis(contrasts, True, alpha, margin), control, tuple(map(_title, terms)), sloped)


def control_rate(evidence: Evidence, options: PlanOptions, control: int | None) -> float | None:
    """The share of 1s on the control, or without one among everyone. None for any other outcome."""
    outcome, everyone = evidence.ledger.outcome, evidence.everyone
    if options.rate is not None:
        if outcome.family not in (None, "binary"):
            raise ArmwiseError(f'--rate is for a yes/no outcome, and "{outcome.name}" is not one. Give --sd.')
        if options.sd is not None:
            raise ArmwiseError(
                "A yes/no outcome's spread follows from its rate. Give --rate or --sd, not both."
            )
        return as_fraction(options.rate, "--rate")
    if outcome.binary and options.sd is None:
        for rows in (everyone.observed & (everyone.arms == control), everyone.observed):
            if rows.sum() > noise.FREEDOM and np.ptp(everyone.outcomes[rows]):
                return float(everyone.outcomes[rows].mean())
    return None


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
        found = noise.Adjusted(float(options.explained))
    if clusters is not None:
        # Unless the pilot shows otherwise, covariates explain nothing of how clusters differ.
        left = min(clusters.correlation / (1 - found.explained), 1.0)
        shown = found.correlation if options.correlation is None else None
        clusters = replace(clusters, correlation=left if shown is None else shown)
    columns = int((np.ptp(setting.people.values, axis=0) > 0).sum())
    shared = Variation(explained=found.explained, columns=columns, clusters=clusters)
    if not strata.any():
        strata = strata_codes(settings, evidence.pool)[0]
    count = int(strata.max()) + 1
    each = len(strata) / count / (clusters.size if clusters else 1)
    if count > 1 and each <= MATCHED * setting.pool.arms:
        return replace(shared, stratum_size=max(each, 2.0))
    return replace(shared, strata=count)


def _factors(arms: Arms, numbers: bool) -> dict[str, np.ndarray]:
    """Each arm's value of each attribute: a code, or with `numbers` a float where it is one."""
    factors: dict[str, np.ndarray] = {}
    for column in arms.columns[1:]:
        values = arms.values[column.name]
        if column.levels is not None:
            factors[column.name] = match_labels(values, column.levels)
        else:
            factors[column.name] = values if numbers else np.unique(values, return_inverse=True)[1]
    return factors


def _main_effects(settings: Settings, factors: dict[str, np.ndarray]) -> list[Term]:
    """A factorial trial's usual question. Nothing, if the arms do not cross two or more factors."""
    terms: list[Term] = [((name, 1),) for name in factors]
    arms = settings.arms
    crossed = len(factors) > 1 and (arms.factors or arms.column.name not in settings.formula.names)
    return terms if crossed and term_contrasts(factors, terms, np.ones(len(arms.names))) else []


def _model_terms(settings: Settings) -> list[Term]:
    attributes = {column.name for column in settings.arms.columns[1:]}
    terms = (term for term in settings.formula.terms if term and {part.name for part in term} <= attributes)
    return [tuple((part.name, part.power) for part in term) for term in terms]


def _asked(options: PlanOptions, factors: dict[str, np.ndarray]) -> list[Term]:
    if not factors:
        raise ArmwiseError(
            "--terms is for a factorial trial (`start --arm A,B`) or for arms with attributes in --model, "
            "such as a dose. To compare arms, use --control."
        )
    formula = parse_formula(" + ".join(as_names(options.terms)) or "1", list(factors))
    terms = [tuple((part.name, part.power) for part in term) for term in formula.terms if term]
    if not terms:
        raise ArmwiseError(f"--terms names no term. It can use {listing(factors)}.")
    return terms


def _title(term: Term) -> str:
    return ":".join(name if power == 1 else f"I({name}**{power})" for name, power in term)
