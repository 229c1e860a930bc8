"""`armwise.design`."""

import numpy as np
import pandas as pd

from armwise.core import limits
from armwise.core.arrays import as_count, as_positive
from armwise.core.errors import ArmwiseError
from armwise.core.threads import one_thread
from armwise.journal import new_seed
from armwise.optimal.coordinate.plan import Plan, Request, plan_runs
from armwise.optimal.exact import TooFewRuns
from armwise.optimal.layout import block_sizes
from armwise.options import function_of
from armwise.options.design import DesignOptions
from armwise.regression import confounding, power
from armwise.regression.mixtures import exact_sums
from armwise.report.progress import working
from armwise.results.design import Alias, Confounding, RunSheet
from armwise.runsheet.designing.candidates import read_candidates
from armwise.runsheet.designing.setup import set_up
from armwise.runsheet.designing.sheet import make_sheet
from armwise.tables import as_text, find_name
from armwise.tables.spaces import values_of

MOST_MAPPED = 45  # Omitted terms in the map of correlations. The most confounded are kept.


@function_of(DesignOptions)
@one_thread()
def design(options: DesignOptions) -> RunSheet:
    if options.model is None or options.runs is None:
        raise ArmwiseError(
            'Give --model, such as "a + b + a:b", and the number of --runs that you can afford.'
        )
    runs, center = as_count(options.runs, "runs", least=1), as_count(options.center, "center")
    limits.check(runs, limits.RUNS, "runs on a sheet")
    if center >= runs:
        raise ArmwiseError(
            f"The {center:,} centre points count among the {runs:,} runs, and leave none. Add runs."
        )
    size = _effect_size(options)
    # No secret, so short enough to type.
    seed = new_seed(None) % 10**9 if options.seed is None else new_seed(options.seed)
    rng, sizes = np.random.default_rng(seed), block_sizes(options.blocks, runs)
    candidates = read_candidates(options, options.model)
    space, formula, held = candidates.space, candidates.formula, candidates.held
    outcome = None if options.outcome is None else as_text(options.outcome)
    if outcome is not None and find_name(outcome, space.names):
        raise ArmwiseError(f'The outcome "{outcome}" is also in the model. Give the outcome another name.')

    setup = set_up(options, candidates, sizes, center, rng)
    request, model = setup.request, setup.model
    with working("Choosing runs"):
        plan = _plan(request, center, rng)
        sample = None if space.complete else len(setup.points)
        matched = (None, None) if held else plan.design.runs_to_match(rng, sample)
    even, random = (count and count + center for count in matched)

    shown, chosen = (
        (setup.points, setup.free[plan.design.runs]) if space.complete else (plan.points, plan.design.runs)
    )
    sheet = make_sheet(candidates, setup, shown, chosen, outcome, rng)
    every_run = np.vstack([plan.points[plan.design.runs], request.decided])
    correlations, worst = _correlation_map(confounding.correlations(model, setup.omitted, every_run))
    outlook = power.Outlook(plan.design.spare, None, None)
    if held or size:
        outlook = power.outlook(request, setup.tested, every_run, size, rng)
    return RunSheet(
        sheet=sheet,
        efficiency=plan.design.efficiency,
        criterion=request.criterion,
        value=plan.design.value,
        model=formula.text,
        coefficients=len(model.terms),
        aliases=tuple(Alias(*own) for own in setup.aliases.items()),
        even_runs=even if candidates.table else None,
        random_runs=random,
        made=len(candidates.made),
        blocks=len(sizes),
        replicates=options.replicates,
        noise_runs=outlook.noise_runs,
        seed=seed,
        settings=pd.DataFrame(values_of(space.factors, shown)),
        counts=tuple(np.bincount(chosen, minlength=len(shown)).tolist()),
        variances=tuple(
            plan.design.variances(model.polynomial(exact_sums(shown, setup.coding.mixtures))).tolist()
        ),
        source="table" if candidates.table else "levels" if space.complete else "ranges",
        center=center,
        per_block=tuple(space.names[at] for at in held),
        block_runs=outlook.block_runs,
        confounding=worst,
        correlations=correlations,
        two_levels=confounding.unseen_curves(space.factors, formula.names, every_run),
        power=None if outlook.power is None else pd.DataFrame(outlook.power, columns=power.Power._fields),
        effect=options.effect,
        sd=options.sd,
    )


def _correlation_map(found: confounding.Correlations) -> tuple[pd.DataFrame, Confounding | None]:
    """With the worst of its omitted terms."""
    sizes, terms, omitted = found
    if not omitted:
        return pd.DataFrame(sizes, terms, terms), None
    outside = sizes[:, len(terms) :]
    shown = np.sort(np.argsort(-outside.max(axis=0), kind="stable")[:MOST_MAPPED])
    frame = pd.DataFrame(
        np.hstack([sizes[:, : len(terms)], outside[:, shown]]), terms, terms + [omitted[at] for at in shown]
    )
    term, other = np.unravel_index(outside.argmax(), outside.shape)
    return frame, Confounding(terms[term], omitted[other], float(outside[term, other]))


def _effect_size(options: DesignOptions) -> float | None:
    if options.effect is None and options.sd is None:
        return None
    if options.effect is None or options.sd is None:
        raise ArmwiseError(
            "Power needs both --effect, the change that matters, and --sd, the noise. Give both."
        )
    return as_positive(options.effect, "effect") / as_positive(options.sd, "sd")


def _plan(request: Request, center: int, rng: np.random.Generator) -> Plan:
    """The runs, or a refusal that says what would do."""
    try:
        return plan_runs(request, rng)
    except TooFewRuns as error:
        if error.needed > error.runs:
            raise TooFewRuns(error.runs + center, error.needed + center) from None
        between = sum(all(own.factor in request.held for own in column) for column in request.model.columns)
        advice = (
            f"at least {between + 1} blocks, or more runs in each"
            if request.held
            else "more runs or larger blocks"
        )
        raise ArmwiseError(
            f"No {error.runs + center:,} runs were found that estimate the whole model in these blocks. "
            f"Allow {advice}, or simplify the model."
        ) from None
