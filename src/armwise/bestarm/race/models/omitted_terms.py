"""The terms that a model may have left out: each number's bend, and each two-way interaction."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from armwise.core.arrays import Matrix, Vector
from armwise.space import Factor, Space

FREE_LEVELS = 8  # A number with no more settings than this may have any curve.
KNOTS = (0.25, 0.5, 0.75)
MOST_COLUMNS, MOST_CELLS = 1500, 20_000_000  # In all the terms together. The widest are left unchecked.


@dataclass(frozen=True)
class Term:
    """A term's columns, for the items and for the probes."""

    name: str
    items: Matrix
    probes: Matrix


def omitted_terms(items: Space, probes: Space | None) -> tuple[list[Term], list[str]]:
    """Every candidate, whether or not the model has it; and the names of those too wide to check."""
    points = items.points if probes is None else np.vstack([items.points, probes.points])
    room, terms, unchecked = min(MOST_COLUMNS, MOST_CELLS // len(points)), [], []
    for name, first, second in sorted(_products(items.factors, points), key=lambda term: _width(*term[1:])):
        if (room := room - _width(first, second)) < 0:
            unchecked.append(name)
            continue
        columns = (first[:, :, None] * second[:, None]).reshape(len(points), -1).astype(float)
        terms.append(Term(name, columns[: len(items)], columns if probes is None else columns[len(items) :]))
    return terms, unchecked


def _products(factors: tuple[Factor, ...], points: Matrix) -> Iterator[tuple[str, Matrix, Matrix]]:
    mains, ones = {}, np.ones((len(points), 1))
    for factor, values in zip(factors, points.T, strict=True):
        if 1 < len(levels := np.unique(values)) <= (MOST_COLUMNS if factor.categorical else np.inf):
            scaled = (values - values.mean()) / values.std()
            mains[factor.name] = values[:, None] == levels if factor.categorical else scaled[:, None]
            if factor.categorical:
                yield factor.name, mains[factor.name], ones
            else:
                yield f"a bend in {factor.name}", _curve(scaled), ones
    for one, other in combinations(mains, 2):
        yield f"{one} × {other}", mains[one], mains[other]


def _curve(values: Vector) -> Matrix:
    if len(levels := np.unique(values)) <= FREE_LEVELS:
        return np.asarray(values[:, None] == levels)
    return np.column_stack([values, values**2, np.maximum(values[:, None] - np.quantile(levels, KNOTS), 0)])


def _width(first: Matrix, second: Matrix) -> int:
    return int(first.shape[1] * second.shape[1])
