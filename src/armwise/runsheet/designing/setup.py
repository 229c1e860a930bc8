"""From the options and the candidates to what the search for runs is asked."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from armwise.core import limits
from armwise.core.arrays import Indices, Matrix, as_amount
from armwise.core.errors import ArmwiseError, listing, warn
from armwise.optimal import span
from armwise.optimal.coordinate.plan import Request
from armwise.optimal.exact import refuse_too_many
from armwise.optimal.layout import deal
from armwise.options.design import DesignOptions
from armwise.regression.mixtures import exact_sums, find_mixtures
from armwise.regression.terms import Aliases, Coding, Terms
from armwise.runsheet.designing.candidates import Candidates, not_yet_run
from armwise.runsheet.designing.centre import centre_runs
from armwise.runsheet.reading import block_column, expand

SAMPLED = (100, 4)  # The points that stand for ranges: so many, and so many more for each coefficient.
# Where each run is moved in turn: on ranges and in split plots.
MOST_RUNS, MOST_COEFFICIENTS, MOST_BLOCKS = 5000, 300, 200


@dataclass(frozen=True)
class Setup:
    """`points` are the allowed candidates as typed, or a sample of ranges. The request has the `free` ones.

    `model` is coded as the criterion takes it, and `tested` as `fit` will test it.
    """

    request: Request
    points: Matrix
    free: Indices
    centres: Matrix
    places: Indices
    coding: Coding
    model: Terms
    tested: Terms
    omitted: Terms
    aliases: Aliases


def set_up(
    options: DesignOptions, candidates: Candidates, sizes: Indices, center: int, rng: np.random.Generator
) -> Setup:
    space, factors = candidates.space, candidates.factors
    products = expand(candidates.formula, factors)
    width = sum(map(Coding(factors, []).width, products))
    _check_size(candidates, sizes, width)
    rows = np.flatnonzero(space.allowed)
    points = space.points[rows] if space.complete else space.sample(SAMPLED[0] + SAMPLED[1] * width, rng)
    mixtures = find_mixtures(space.factors, points)
    centres, places = centre_runs(space, points, mixtures, candidates.held, sizes, center)
    every = exact_sums(np.vstack([points, candidates.made, centres]), mixtures)
    units = np.column_stack([every.mean(axis=0), every.std(axis=0)]) if candidates.table else None
    coding = Coding(factors, mixtures, units=units)
    model, omitted = coding.model(products), coding.omitted(products)
    seen = model.polynomial(every)
    targets = _targets(candidates, coding, model, seen)
    kept, aliases = model.separable(seen)
    tested = model if units is None else Coding(factors, mixtures).model(products)
    model, tested = model.take(kept), tested.take(kept)

    criterion = str(options.criterion).upper() if options.criterion else "D" if targets is None else "I"
    if targets is None and criterion not in ("D", "A") and space.complete:
        targets = every[: len(points)]
    free = np.arange(len(points))
    if not options.replicates:
        free = np.searchsorted(rows, not_yet_run(candidates, rows))
        refuse_too_many(int(sizes.sum()) - center, len(free))
    request = Request(
        space=space,
        points=every[free],
        model=model.polynomial,
        omitted=omitted.polynomial,
        criterion=criterion,
        targets=targets,
        blocks=deal(sizes - np.bincount(places, minlength=len(sizes))),
        decided=every[len(points) :],
        places=np.r_[_earlier_blocks(candidates, len(sizes)), places],
        held=candidates.held,
        replicates=options.replicates,
        effort=as_amount(options.effort, "effort"),
    )
    return Setup(request, points, free, centres, places, coding, model, tested, omitted, aliases)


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
        limits.check(len(sizes), MOST_BLOCKS, "blocks on ranges or in a split plot", advice)
    logged = {factor.name for term in candidates.formula.terms for factor in term if factor.form == "log"}
    if plain := [f.name for f in space.factors if f.log and f.name in set(candidates.formula.names) - logged]:
        warn(f"The model has {listing(plain)} on the plain scale. For the log scale, write log({plain[0]}).")


def _targets(candidates: Candidates, coding: Coding, model: Terms, seen: Matrix) -> Matrix | None:
    if candidates.wanted is None or candidates.targets is None:
        return None
    targets = exact_sums(candidates.targets, coding.mixtures)
    if not (inside := span(seen).contains(model.polynomial(targets))).all():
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
