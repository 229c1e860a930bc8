"""A filled sheet, read: its settings as points, its results, and its blocks."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from armwise.core import limits
from armwise.core.arrays import Indices, Matrix, Vector
from armwise.core.errors import ArmwiseError, warn
from armwise.core.outcomes import Outcome
from armwise.options.design import FitOptions
from armwise.regression.mixtures import Mixture, exact_sums, find_mixtures
from armwise.runsheet.reading import block_column, named_columns, read_settings
from armwise.space import Factor, Rules, parse_rules
from armwise.tables import Column, Formula, Table, as_names, as_text, find_name, parse_formula, read_table
from armwise.tables.columns.missing_codes import refuse_codes
from armwise.tables.columns.outcomes import FAILURE, learn_outcome, read_outcome
from armwise.tables.spaces import read_levels

_MOST_OTHERS = 40  # Columns outside the model that are searched for the rest of a mixture.
_NO_LABEL = 'a label is needed here. Fill it in, with a word such as "none" if nothing was added.'


@dataclass(frozen=True)
class Results:
    """The runs that have a result. The model's factors come first, then others that a rule or a sum needs.

    A number's ends are those of the whole sheet, and a category's `levels` are the labels with a result.
    `allowed` are the same factors as the best setting may take them.
    """

    formula: Formula
    outcome: Outcome
    columns: list[Column]
    factors: tuple[Factor, ...]
    allowed: tuple[Factor, ...]
    mixtures: list[Mixture]
    rules: Rules
    points: Matrix
    values: Vector
    rows: Indices
    missing: int
    block: tuple[str, ...]
    blocks: Indices
    groups: Indices
    """The blocks by the first of their columns alone."""


def read_results(options: FitOptions) -> Results:
    name, block = as_text(options.outcome), as_names(options.block)
    table = read_table(options.table, [name], rest=True, what="the sheet", **options.reading)
    formula = parse_formula(options.model, table.names)
    if not formula.names:
        raise ArmwiseError('The model names no factor. Give some of the sheet\'s columns, as in "a + b".')
    if find_name(name, formula.names):
        raise ArmwiseError(f'The outcome "{name}" is also in the model. Take it out of the formula.')
    if not block and (own := block_column(table, [*formula.names, name])):
        block = (own,)
    block = tuple(named_columns(block, table.names, table, "of blocks"))
    if find_name(name, block) or (block and block[0] in formula.names and len(block) == 1):
        raise ArmwiseError(
            f'The block "{",".join(block)}" is also in the model or the outcome. Name it only in --block.'
        )
    outcome = learn_outcome(Outcome(name, aim="min" if options.minimize else "max"), table, FAILURE)
    values = read_outcome(outcome, table, FAILURE)
    if not options.correct:
        refuse_codes(table, name, values, confirm="add --correct", nines_only=True)
    known = ~np.isnan(values)
    if not known.any():
        raise ArmwiseError(
            f'{table.source}, column "{outcome.name}": there are no results yet. Fill them in.'
        )
    if outcome.binary:
        warn(f'"{outcome.name}" is 0 or 1, and is fitted as a number, so the intervals are only rough.')

    labelled = named_columns(as_names(options.categorical), table.names, table, "to read as categorical")
    levels = () if options.levels is None else read_levels(options.levels, labelled).factors
    given = {find_name(factor.name, table.names): factor for factor in levels}
    labelled += [*formula.categorical, *(str(name) for name, own in given.items() if own.categorical)]
    # A run with no result still shows the ranges, unless its settings are missing too.
    usable = known | np.all([table.labels(name) != "" for name in formula.names], axis=0)
    table, values, known = table.take(usable), values[usable], known[usable]
    names = [*formula.names, *_others(table, formula, [outcome.name, *block], options)]
    columns = [Column.learn(name, [table], categorical=name in labelled, blank=False) for name in names]
    factors, points = read_settings(table, columns)
    for factor, own in zip(factors, points.T, strict=True):
        if "" in (factor.labels or ()):
            raise table.error(int((own == 0).argmax()), factor.name, _NO_LABEL)
    factors = tuple(
        factor.with_levels(np.unique(own[known])) if factor.categorical else factor
        for factor, own in zip(factors, points.T, strict=True)
    )
    mixtures = find_mixtures(factors, points)
    return Results(
        formula,
        outcome,
        columns,
        factors,
        tuple(_allowed(factor, given.get(factor.name)) for factor in factors),
        mixtures,
        parse_rules(as_names(options.require), as_names(options.avoid), factors),
        exact_sums(points, mixtures)[known],
        values[known],
        table.lines[known].astype(np.int64),
        len(usable) - int(known.sum()),
        block,
        _blocks(table.take(known), block),
        _blocks(table.take(known), block[:1]),
    )


def _others(table: Table, formula: Formula, taken: list[str], options: FitOptions) -> list[str]:
    """Columns outside the model that a rule names, or that complete a mixture with some inside it."""
    rest = [name for name in table.names if name not in (*formula.names, *taken)]
    rules = " ".join([*as_names(options.require), *as_names(options.avoid)])
    parsed = {name: table.parse(name) for name in [*formula.names, *rest[:_MOST_OTHERS]]}
    numbers = {
        name: own for name, (own, wrong) in parsed.items() if np.isfinite(own).all() and not wrong.any()
    }
    factors = [Factor.numbers(name, (own.min(), own.max())) for name, own in numbers.items()]
    found = find_mixtures(factors, np.array([*numbers.values()]).reshape(-1, len(table)).T)
    parts = {
        factors[at].name for own in found if factors[own.parts[0]].name in formula.names for at in own.parts
    }
    return [
        name
        for name in rest
        if name in parts or re.search(rf"(?<!\w){re.escape(name)}(?!\w)", rules, re.IGNORECASE)
    ]


def _allowed(seen: Factor, given: Factor | None) -> Factor:
    """A number may be anywhere in the range that was run, or at those of its `--levels` that are."""
    if seen.categorical or seen.low == seen.high:
        return seen
    if given is None or given.continuous or given.count > limits.ITEMS:
        return Factor.between(seen.name, seen.low, seen.high)
    levels = given.grid()
    return seen.with_levels(levels[(levels >= seen.low) & (levels <= seen.high)])


def _blocks(table: Table, names: Sequence[str]) -> Indices:
    blocks = np.zeros(len(table), dtype=np.int64)
    for name in names:
        labels = Column.learn(name, [table], categorical=False, blank=True).read(table)
        if (blank := pd.isna(labels) | (labels == "")).any():
            raise table.error(int(blank.argmax()), name, "the block is blank. Fill it in.")
        blocks = pd.factorize(blocks * len(table) + pd.factorize(labels)[0])[0].astype(np.int64)
    limits.check(int(blocks.max()) + 1, limits.LEVELS, "blocks", "Check that --block names the right column.")
    return blocks
