"""`armwise.fit`."""

import numpy as np
import pandas as pd

from armwise.core import limits
from armwise.core.arrays import Indices, Vector
from armwise.core.errors import ArmwiseError
from armwise.core.threads import one_thread
from armwise.options import function_of
from armwise.options.design import FitOptions
from armwise.regression.anova import anova, outlier, overall_p
from armwise.regression.best import best_setting, region_of
from armwise.regression.model import Model, Runs, held_factors
from armwise.regression.terms import Coding, differences
from armwise.results.design import Alias
from armwise.results.fit import Fit
from armwise.runsheet.fitting.predictor import Predictor, columns_for
from armwise.runsheet.fitting.sheet import Results, read_results
from armwise.runsheet.reading import expand
from armwise.tables.spaces import values_of


@function_of(FitOptions)
@one_thread()
def fit(options: FitOptions) -> Fit:
    results = read_results(options)
    name, points, values = results.outcome.name, results.points, results.values
    held = _held(results, results.blocks)
    model = _fitted(results, random=bool(held))
    space = region_of(results.allowed, results.mixtures, results.rules)
    best = best_setting(space, model, results.outcome.sign)
    if best is None:
        raise ArmwiseError("The results predict no setting that --require and --avoid allow. Loosen them.")
    predictor, regression = Predictor(results, model, space, best.point), model.regression
    settings = {key: own.tolist()[0] for key, own in values_of(space.factors, best.point[None]).items()}
    residuals, effects = model.residuals(), _by_column(model, model.effects())
    variables = {own for column in model.terms.polynomial.columns if len(column) > 1 for own in column}
    names = [factor.name for factor in results.factors]
    between, odd = regression.between, outlier(model)
    return Fit(
        terms=_by_column(model, model.coefficients()),
        anova=pd.DataFrame(anova(model)),
        p_overall=overall_p(model),
        best=settings | dict(zip(columns_for(name), best[1:], strict=True)),
        outcome=name,
        minimize=results.outcome.minimize,
        model=results.formula.text,
        runs=len(values),
        missing=results.missing,
        outlier=None if odd is None else int(results.rows[odd]),
        aliases=tuple(Alias(*own) for own in model.aliases.items()),
        centres={
            f"log({names[own.factor]})" if own.log else names[own.factor]: own.centre
            for own in sorted(variables, key=lambda own: (own.factor, own.log))
            if own.centre
        },
        references={
            f.name: f.text(f.low) for f in results.factors[: len(results.formula.names)] if f.categorical
        },
        mixture=() if model.terms.blend is None else tuple(names[at] for at in model.terms.blend.parts),
        block=",".join(results.block) if results.blocks.any() else None,
        blocks=int(results.blocks.max()) + 1,
        replicates=model.runs.grouping if between and model.runs.groups.any() else None,
        per_block=held if between else (),
        sd=float(np.sqrt(regression.noise)),
        block_sd=None if between is None else float(np.sqrt(np.maximum(between.variance, 0))),
        best_was_run=bool(np.isclose(points, best.point, rtol=1e-9, atol=0).all(axis=1).any()),
        ruled=bool(results.rules),
        effects=effects[["term", "estimate", "low", "high"]].dropna(subset="estimate", ignore_index=True),
        residuals=pd.DataFrame({"row": results.rows, "fitted": values - residuals, "residual": residuals}),
        predictions=None
        if options.predict is None
        else predictor.predict(options.predict, {"encoding": options.encoding, "decimal": options.decimal}),
        _predictor=predictor,
    )


def _held(results: Results, blocks: Indices) -> tuple[str, ...]:
    steady = held_factors(results.factors, results.points, blocks)
    return tuple(name for name, own in zip(results.formula.names, steady, strict=False) if own)


def _fitted(results: Results, random: bool) -> Model:
    terms = Coding(results.factors, results.mixtures, differences).model(
        expand(results.formula, results.factors)
    )
    points, blocks = results.points, results.blocks
    width = len(terms.names) + int(blocks.max())
    limits.check(len(points) * width, limits.CELLS, "cells in the model matrix", "Use fewer rows or terms.")
    groups, grouping = blocks, ",".join(results.block)
    if random:
        # Whole replicates of a split plot, such as a farm's fields, take their shifts out of the blocks'.
        groups, grouping = results.groups * (not _held(results, results.groups)), results.block[0]
    return Model.fit(terms, Runs(points, results.values, blocks, random, groups, grouping))


def _by_column(model: Model, figures: dict[str, Vector]) -> pd.DataFrame:
    """A column of the model that was lost keeps its row, empty."""
    frame = pd.DataFrame(figures, index=model.kept).reindex(range(len(model.terms.names)))
    frame.insert(0, "term", list(model.terms.names))
    return frame
