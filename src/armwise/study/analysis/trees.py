"""The short rule: which columns it may cut, and its leaves in words."""

from collections.abc import Iterator, Sequence

import numpy as np

from armwise.contextual import Tree
from armwise.core.arrays import Mask, Matrix, Vector
from armwise.results.analysis import Branch
from armwise.study.settings import Roster
from armwise.tables import Column

# A category offers its commonest levels to cut on.
LEVELS = 30


def splitters(columns: Sequence[Column], roster: Roster) -> Matrix:
    """Each number as it is, and a 0/1 column for each level."""
    found = cuts(columns)
    matrix = np.empty((len(found), len(roster)))
    for row, (column, level) in zip(matrix, found, strict=True):
        values = roster.values[column.name]
        row[:] = values if level is None else values == level
    return matrix.T


def branches(
    tree: Tree, columns: Sequence[Column], arms: Sequence[str], values: Matrix, weights: Vector
) -> tuple[Branch, ...]:
    found = cuts(columns)

    # A second cut on the same side of a column is the tighter one, and replaces the first.
    def leaves(node: Tree, conditions: dict[tuple[int, bool], str], inside: Mask) -> Iterator[Branch]:
        if node.column is None or node.below is None or node.above is None:
            share = float(np.average(inside, weights=weights))
            yield Branch(tuple(conditions.values()), arms[node.arm], share)
            return
        over = values[:, node.column] > node.threshold
        below, above = _sides(*found[node.column], node.threshold)
        yield from leaves(node.below, conditions | {(node.column, False): below}, inside & ~over)
        yield from leaves(node.above, conditions | {(node.column, True): above}, inside & over)

    return tuple(leaves(tree, {}, np.ones(len(values), dtype=bool)))


def cuts(columns: Sequence[Column]) -> list[tuple[Column, str | None]]:
    found: list[tuple[Column, str | None]] = []
    for column in columns:
        if column.levels is None:
            found.append((column, None))
        else:
            common = np.sort(np.argsort(np.negative(column.shares), kind="stable")[:LEVELS])
            found += [(column, column.levels[at]) for at in common[len(common) <= 2 :]]
    return found


def _sides(column: Column, level: str | None, threshold: float) -> tuple[str, str]:
    name = column.name
    if level is None:
        blank = " (or blank)" if column.blanks else ""
        return f"{name} is at most {threshold:.12g}{blank}", f"{name} is over {threshold:.12g}"
    label = f'"{level}"' if level else "blank"
    return f"{name} is not {label}", f"{name} is {label}"
