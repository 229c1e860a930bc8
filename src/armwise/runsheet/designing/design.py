"""`armwise.design`."""

from dataclasses import replace

import numpy as np
import pandas as pd

from armwise.core import limits
from armwise.core.arrays import Indices, Matrix, as_amount, as_count, as_positive
from armwise.core.errors import ArmwiseError, listing, warn
from armwise.core.threads import one_thread
from armwise.journal import new_seed
from armwise.optimal import span
from armwise.optimal.coordinate.lines import Lines
from armwise.optimal.coordinate.plan import Plan, Request, plan_runs
from armwise.optimal.coordinate.ranges import outline
from armwise.optimal.exact import TooFewRuns, refuse_too_many
from armwise.optimal.layout import block_sizes, deal, fixed_blocks
from armwise.options import function_of
from armwise.options.design import DesignOptions
from armwise.report.progress import working
from armwise.results.design import RunSheet
from armwise.runsheet.designing import appraisal
from armwise.runsheet.designing.candidates import Candidates, not_yet_run, read_candidates
from armwise.runsheet.designing.centre import centre_runs
from armwise.runsheet.designing.sheet import make_sheet, shuffled
from armwise.runsheet.mixtures import exact_sums, find_mixtures
from armwise.runsheet.reading import block_column
from armwise.runsheet.regression import centred_within
from armwise.runsheet.terms import Coding, Terms, expand
from armwise.tables import as_text, find_name
from armwise.tables.spaces import values_of

SAMPLED = (100, 4)  # The points that stand for ranges: so many, and so many more for each coefficient.
# Where each run is moved in turn, on ranges and in split plots.
MOST_RUNS, MOST_COEFFICIENTS, MOST_PLOTS = 5000, 300, 200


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

    products = expand(formula, candidates.factors)
    width = sum(map(Coding(candidates.factors, []).width, products))
    _check_size(candidates, sizes, width)
    rows = np.flatnonzero(space.allowed)
    points = space.points[rows] if space.complete else space.sample(SAMPLED[0] + SAMPLED[1] * width, rng)
    mixtures = find_mixtures(space.factors, points)
    centres, places = centre_runs(space, points, mixtures, held, sizes, center)
    decided = exact_sums(np.vstack([candidates.made, centres]), mixtures)
    every = np.vstack([exact_sums(points, mixtures), decided])
    units = np.column_stack([every.mean(axis=0), every.std(axis=0)]) if candidates.table else None
    coding = Coding(candidates.factors, mixtures, units=units)
    model, omitted = coding.model(products), coding.omitted(products)
    seen = model.polynomial(every)
    targets = _targets(candidates, coding, model, seen)
    kept, aliases = model.separable(seen)
    model = model.take(kept)

    criterion = str(options.criterion).upper() if options.criterion else "D" if targets is None else "I"
    free = np.arange(len(points))
    if not options.replicates:
        free = np.searchsorted(rows, not_yet_run(candidates, rows))
        refuse_too_many(runs - center, len(free))
    if targets is None and criterion not in ("D", "A") and space.complete:
        targets = seen[: len(points)]
    request = Request(
        space,
        space.complete,
        every[free],
        model.polynomial,
        omitted.polynomial,
        criterion,
        None if targets is None else targets[:, kept],
        deal(sizes - np.bincount(places, minlength=len(sizes))),
        decided,
        np.r_[_earlier_blocks(candidates, len(sizes)), places],
        held,
        options.replicates,
        as_amount(options.effort, "effort"),
    )
    with working("Choosing runs"):
        plan = _plan(request, center, rng)
        matched = (
            (None, None) if held else plan.design.runs_to_match(rng, None if space.complete else len(points))
        )
    even, random = (count and count + center for count in matched)

    chosen = free[plan.design.runs] if space.complete else plan.design.runs
    shown = points if space.complete else plan.points
    order, blocks = shuffled(np.r_[request.blocks, places], rng)
    # A candidate's other columns may name it, so a centre point takes them only if it may be repeated.
    found = space.find(centres) if center and options.replicates else np.full(center, -1)
    listed = np.r_[rows[chosen] if space.complete else chosen, found][order]
    whole = np.vstack([plan.points[plan.design.runs], decided])
    correlations, confounding = appraisal.correlations(model, omitted, whole)
    noise_runs, block_runs, power = plan.design.spare, None, None
    if held or size:
        noise_runs, block_runs, power = _analysis(
            request, replace(coding, units=None).model(products).take(kept), whole, size, rng
        )
    return RunSheet(
        sheet=make_sheet(
            space.factors,
            np.vstack([shown[chosen], centres])[order],
            blocks,
            candidates.table,
            listed,
            outcome,
        ),
        efficiency=plan.design.efficiency,
        criterion=criterion,
        value=plan.design.value,
        model=formula.text,
        coefficients=len(kept),
        aliases=aliases,
        even_runs=even if candidates.table else None,
        random_runs=random,
        made=len(candidates.made),
        blocks=len(sizes),
        replicates=options.replicates,
        noise_runs=noise_runs,
        seed=seed,
        settings=pd.DataFrame(values_of(space.factors, shown)),
        counts=tuple(np.bincount(chosen, minlength=len(shown)).tolist()),
        variances=tuple(plan.design.variances(model.polynomial(exact_sums(shown, mixtures))).tolist()),
        source="table" if candidates.table else "levels" if space.complete else "ranges",
        center=center,
        per_block=tuple(space.names[at] for at in held),
        block_runs=block_runs,
        confounding=confounding,
        correlations=correlations,
        two_levels=appraisal.unseen_curves(space.factors, formula.names, whole),
        power=power,
        effect=options.effect,
        sd=options.sd,
    )


def _effect_size(options: DesignOptions) -> float | None:
    if options.effect is None and options.sd is None:
        return None
    if options.effect is None or options.sd is None:
        raise ArmwiseError(
            "Power needs both --effect, the change that matters, and --sd, the noise. Give both."
        )
    return as_positive(options.effect, "effect") / as_positive(options.sd, "sd")


def _check_size(candidates: Candidates, sizes: Indices, width: int) -> None:
    space, runs = candidates.space, int(sizes.sum())
    limits.check(runs * width, limits.CELLS, "cells in the runs' model matrix", "Ask for fewer runs.")
    limits.check(len(space) * width, limits.CELLS, "cells in the model matrix", "Use fewer rows or terms.")
    if candidates.held and len(sizes) == 1:
        raise ArmwiseError("--per-block needs --blocks: say how many times those factors can be set.")
    if candidates.held or not space.complete:
        advice = "List the candidates, without --per-block, or ask for less."
        limits.check(runs, MOST_RUNS, "runs on ranges or in a split plot", advice)
        limits.check(width, MOST_COEFFICIENTS, "coefficients on ranges or in a split plot", advice)
        limits.check(len(sizes), MOST_PLOTS, "blocks on ranges or in a split plot", advice)
    logged = {factor.name for term in candidates.formula.terms for factor in term if factor.form == "log"}
    if plain := [f.name for f in space.factors if f.log and f.name in set(candidates.formula.names) - logged]:
        warn(f"The model has {listing(plain)} on the plain scale. For the log scale, write log({plain[0]}).")


def _targets(candidates: Candidates, coding: Coding, model: Terms, seen: Matrix) -> Matrix | None:
    if candidates.wanted is None or candidates.targets is None:
        return None
    targets = model.polynomial(exact_sums(candidates.targets, coding.mixtures))
    if not (inside := span(seen).contains(targets)).all():
        raise candidates.wanted.error(
            int(inside.argmin()),
            None,
            "no choice of candidates can predict the outcome here under this model. "
            "Remove the row, add candidates like it, or simplify the model.",
        )
    return targets


def _earlier_blocks(candidates: Candidates, count: int) -> Indices:
    """In a split plot, earlier runs share a block if their held settings and any `block` column agree."""
    made, earlier = candidates.made, candidates.earlier
    if earlier is None or not candidates.held:
        return np.full(len(made), -1)
    name = block_column(earlier, candidates.space.names)
    marks = pd.factorize(earlier.labels(name))[0] if name else np.zeros(len(made))
    return (
        count + np.unique(np.column_stack([made[:, candidates.held], marks]), axis=0, return_inverse=True)[1]
    )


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


def _analysis(
    request: Request, model: Terms, runs: Matrix, size: float | None, rng: np.random.Generator
) -> tuple[int, int | None, pd.DataFrame | None]:
    """The degrees of freedom within and between blocks, and the power, that `fit` will have."""
    X, blocks = model.polynomial(runs), np.r_[request.blocks, request.places]
    if not request.held:
        X = fixed_blocks(request.blocks, X[len(request.blocks) :], request.places).rows(
            X[: len(request.blocks)]
        )
    if span(X).null.size:
        if size:
            raise ArmwiseError(
                "These runs serve the targets only, so terms have no power. Leave out --effect."
            )
        within = span(centred_within(X, blocks)[0].round(12)).rank
        return len(X) - int(blocks.max()) - 1 - within, None, None
    regression = appraisal.planned_regression(X, blocks, bool(request.held))
    between = len(X) - X.shape[1] - regression.df if request.held else None
    if size is None:
        return regression.df, between, None
    region = request.points
    if not request.listed:
        region = np.vstack([runs, outline(Lines(request.space, model.polynomial, region), rng)])
    return regression.df, between, appraisal.power(model, regression, region, size)
