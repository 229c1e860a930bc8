"""A factorial's main effects and interactions, and a dose's slope, as contrasts of the arms' means."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from armwise.core.arrays import Matrix, Vector
from armwise.optimal import span

# A term is a product of factors, each to a power.
Term = tuple[tuple[str, int], ...]


@dataclass(frozen=True, eq=False)
class TermContrast:
    """One column of a `term`: each of its categories' level (None for a number), and the arms' weights."""

    term: Term
    levels: tuple[int | None, ...]
    weights: Vector


def term_contrasts(
    factors: Mapping[str, NDArray[Any]], terms: Iterable[Sequence[tuple[str, int]]], shares: Vector
) -> list[TermContrast]:
    """The coefficients of least squares on the arms' means, weighted by each arm's share of people.

    `factors` holds each arm's value: floats for a number, and integer codes for a category, whose level 0 is
    the reference. Categories are centred at their shares and numbers at mid-range, so a main effect is the
    average one. Lower terms are added to those given, and the highest orders are left out if the arms that
    have people cannot tell them apart.
    """
    complete = sorted(_with_lower_terms(terms, list(factors)), key=_order)
    parts = {name: _columns(values, shares) for name, values in factors.items()}
    for highest in range(max(map(_order, complete), default=0), 0, -1):
        labels, columns = [], [np.ones(len(shares))]
        for term in complete:
            for levels in product(*(parts[name] for name, _ in term)) if _order(term) <= highest else ():
                pieces = (
                    parts[name][level] ** power for (name, power), level in zip(term, levels, strict=True)
                )
                labels.append((term, levels))
                columns.append(np.prod(list(pieces), axis=0))
        design: Matrix = np.column_stack(columns)
        basis = span(design * np.sqrt(shares)[:, None]).basis
        if basis.shape[1] == len(columns):
            weights = basis @ (design @ basis).T * shares
            weights[np.abs(weights) < 1e-12 * np.abs(weights).max(axis=1, keepdims=True)] = 0
            return [TermContrast(*label, row) for label, row in zip(labels, weights[1:], strict=True)]
    return []


def _order(term: Term) -> int:
    return sum(power for _, power in term)


def _with_lower_terms(terms: Iterable[Sequence[tuple[str, int]]], names: list[str]) -> list[Term]:
    found: dict[Term, None] = {}
    for term in terms:
        ordered = sorted(term, key=lambda part: names.index(part[0]), reverse=True)
        for powers in product(*(range(power + 1) for _, power in ordered)):
            lower = [(name, power) for (name, _), power in zip(ordered, powers, strict=True) if power]
            found[tuple(reversed(lower))] = None
    return [term for term in found if term]


def _columns(values: NDArray[Any], shares: Vector) -> dict[int | None, Vector]:
    tried = np.unique(values[shares > 0])
    if values.dtype.kind != "f":
        return {
            level: (values == level) - np.average(values == level, weights=shares)
            for level in tried[1:].tolist()
        }
    # A number with two values is a category in all but name.
    centre = np.average(values, weights=shares) if len(tried) == 2 else (tried[0] + tried[-1]) / 2
    return {None: values - centre} if len(tried) > 1 else {}
