"""From people's values to the features that the statistics work on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from armwise.contextual import Product
from armwise.core import limits
from armwise.core.arrays import Indices
from armwise.study.settings import Model, Roster, Settings
from armwise.study.setup.covariates import is_seen
from armwise.tables import Column, Encoder, Formula, in_order

# A category first met after the start joins the known ones once this many people have it.
ESTABLISHED = 10
# A level that is not COMMON needs PER_ARM people for each arm, and a place among the MOST_LEVELS largest.
# Otherwise some arm lacks it altogether, and the uncertainty about a few people swamps everyone else's.
COMMON, PER_ARM, MOST_LEVELS = 0.01, 5, 50


def encode(settings: Settings, columns: Sequence[Column]) -> Model:
    """Terms in a covariate that has had no values yet are left out."""
    seen, unseen = tuple(filter(is_seen, columns)), {column.name for column in columns if not is_seen(column)}
    terms = tuple(term for term in settings.formula.terms if unseen.isdisjoint(part.name for part in term))
    formula = replace(settings.formula, terms=terms)
    if settings.arms.values.keys().isdisjoint(formula.names):
        formula = Formula.per_arm(settings.arms.column.name, ())
    modelled = [without_rare(column, len(settings.arms.names)) for column in seen]
    return Model(seen, Encoder.fit(formula, [*settings.arms.columns, *modelled]))


def refreshed(column: Column, rosters: Sequence[Roster]) -> Column:
    """The column as these people show it: a small pilot must not fix the categories for good."""
    values: NDArray[Any] = np.concatenate([roster.values[column.name] for roster in rosters])
    column = replace(column, rows=len(values))
    if column.levels is None:
        return column.with_numbers(values)
    counts, known = pd.Series(values, dtype=object).value_counts(), set(column.levels)
    kept = counts[(counts >= ESTABLISHED) | counts.index.isin(known)]
    levels = in_order(kept.index[: limits.LEVELS])
    if not levels:
        return column
    shares = tuple(kept[list(levels)] / kept[list(levels)].sum())
    return replace(column, levels=levels, shares=shares, blanks=int(counts.get("", 0)))


def features(settings: Settings, model: Model, roster: Roster) -> Product:
    column, firsts = _person_parts(settings, model)
    people = model.encoder.matrix(roster.values, len(roster), keep=firsts)
    arms = model.encoder.matrix(settings.arms.values, len(settings.arms.names))
    return Product.of(people, column, arms, roster.available)


def covariate_codes(settings: Settings, model: Model) -> tuple[Indices, list[str]]:
    """For each column of the features' values, a code for the covariates behind it; and the codes' names."""
    involved = (model.encoder.involves[first] for first in _person_parts(settings, model)[1])
    titles = [" × ".join(name for name in names if name in settings.covariates) for names in involved]
    codes, names = pd.factorize(np.array(titles, dtype=object))
    return codes, names.tolist()


def without_rare(column: Column, arms: int) -> Column:
    """The column less its rare levels, or its blanks if they are rare. Those people get the average."""
    common, least = COMMON * column.rows, PER_ARM * arms
    if column.levels is None:
        return column if column.blanks >= min(common, least) else replace(column, blanks=0)
    counts = (pd.Series(column.shares, column.levels) * column.rows).round()
    leading = counts.rank(method="first", ascending=False) <= MOST_LEVELS
    counts = counts[(counts >= common) | (leading & (counts >= least))]
    if counts.empty:
        return column
    return replace(column, levels=tuple(counts.index), shares=tuple(counts / counts.sum()))


def _person_parts(settings: Settings, model: Model) -> tuple[Indices, list[int]]:
    """Which distinct function of the person each model column uses, and the first column to use each."""
    column = model.encoder.distinct(settings.covariates)
    return column, np.unique(column, return_index=True)[1].tolist()
