"""`armwise.fit`."""

import numpy as np
import pandas as pd
from scipy.linalg import helmert

from armwise.core import limits
from armwise.core.errors import ArmwiseError
from armwise.core.threads import one_thread
from armwise.optimal import span
from armwise.options import function_of
from armwise.options.design import FitOptions
from armwise.results.design import Alias
from armwise.results.fit import Fit
from armwise.runsheet.fitting.anova import anova
from armwise.runsheet.fitting.best import best_point, region_of
from armwise.runsheet.fitting.model import Model
from armwise.runsheet.fitting.predictor import Predictor
from armwise.runsheet.fitting.results import Results, read_results
from armwise.runsheet.regression import centred_within, least_squares, with_random_blocks
from armwise.runsheet.terms import Coding, differences, expand
from armwise.tables.spaces import values_of


@function_of(FitOptions)
@one_thread()
def fit(options: FitOptions) -> Fit:
    results = read_results(options)
    name, points, values = results.outcome.name, results.points, results.values
    held = _held(results)
    model, aliases = _fitted(results, random=bool(held))
    space = region_of(results.allowed, results.mixtures, results.rules)
    best = best_point(
        space, model.terms.polynomial, lambda own: results.outcome.sign * model.means(own), points
    )
    if best is None:
        raise ArmwiseError("The results predict no setting that --require and --avoid allow. Loosen them.")
    predictor, regression = Predictor(results, model, space, best), model.regression
    settings = {key: own.tolist()[0] for key, own in values_of(space.factors, best[None]).items()}
    fitted = model.means(points)
    shifts = centred_within((values - fitted)[:, None], results.blocks)[1][results.blocks, 0]
    residuals = values - fitted - (shifts if results.blocks.any() and regression.df else 0)
    variables = {own for column in model.terms.polynomial.columns if len(column) > 1 for own in column}
    names = [factor.name for factor in results.factors]
    between = regression.between
    return Fit(
        terms=model.table(),
        anova=anova(model, points, values, results.blocks, results.block),
        best=settings | {key: float(own[0]) for key, own in model.predictions(best[None], name).items()},
        outcome=name,
        minimize=results.outcome.minimize,
        model=results.formula.text,
        runs=len(values),
        missing=results.missing,
        aliases=aliases,
        centres={
            f"log({names[own.factor]})" if own.log else names[own.factor]: own.centre
            for own in sorted(variables, key=lambda own: (own.factor, own.log))
            if own.centre
        },
        references={
            f.name: f.text(f.low) for f in results.factors[: len(results.formula.names)] if f.categorical
        },
        mixture=() if model.terms.blend is None else tuple(names[at] for at in model.terms.blend.parts),
        block=results.block if results.blocks.any() else None,
        blocks=int(results.blocks.max()) + 1,
        per_block=held if between else (),
        sd=float(np.sqrt(regression.noise)),
        block_sd=None if between is None else float(np.sqrt(np.maximum(between.variance, 0))),
        best_was_run=bool(np.isclose(points, best, rtol=1e-9, atol=0).all(axis=1).any()),
        ruled=bool(results.rules),
        effects=model.effects(points),
        residuals=pd.DataFrame({"row": results.rows, "fitted": values - residuals, "residual": residuals}),
        predictions=None
        if options.predict is None
        else predictor.predict(options.predict, {"encoding": options.encoding, "decimal": options.decimal}),
        _predictor=predictor,
    )


def _held(results: Results) -> tuple[str, ...]:
    """The model's factors that vary between blocks but never within one."""
    blocks, points = results.blocks, results.points
    firsts = np.unique(blocks, return_index=True)[1]
    steady = (points == points[firsts][blocks]).all(axis=0) & (points != points[0]).any(axis=0)
    return tuple(name for name, own in zip(results.formula.names, steady, strict=False) if own)


def _fitted(results: Results, random: bool) -> tuple[Model, tuple[Alias, ...]]:
    terms = Coding(results.factors, results.mixtures, differences).model(
        expand(results.formula, results.factors)
    )
    points, blocks = results.points, results.blocks
    width = len(terms.names) + int(blocks.max())
    limits.check(len(points) * width, limits.CELLS, "cells in the model matrix", "Use fewer rows or terms.")
    X = terms.polynomial(points)
    shifts = np.empty((len(X), 0)) if random else helmert(blocks.max() + 1).T[blocks]
    kept, aliases = terms.separable(np.hstack([shifts, X]), [str(results.block)] * shifts.shape[1])
    if not len(kept):
        raise ArmwiseError("No term of the model varies among the runs with a result. Check the model.")
    if random:
        regression = with_random_blocks(X[:, kept], results.values, blocks)
    else:
        regression = least_squares(np.hstack([X[:, kept], shifts]), results.values)
    return Model(terms, kept, span(X), regression), aliases
