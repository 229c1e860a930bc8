"""From a table of levels or of rows to a space, and from its points back to the user's columns."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from armwise.core.arrays import Matrix
from armwise.core.errors import ArmwiseError
from armwise.options.reading import Reading
from armwise.options.types import Source
from armwise.space import Factor, Space, is_range, parse_range, parse_rules
from armwise.tables.columns.labels import Labels, as_names, find_name, in_order
from armwise.tables.columns.roles import Column
from armwise.tables.files.reader import read_table
from armwise.tables.table import Table

_REMARKS = re.compile(r"(?i)notes|remarks?|comments?")
# Among numbers, "about 5" or "6O" is a slip; "none" and "4+" make them all labels.
_ALMOST_NUMBER = re.compile(r".*\d.*(?<!\+)")
_ALMOST_RANGE = re.compile(r"-?[\d.]+\s*(-|–|to)\s*-?[\d.]+(\s+(by\s.*|log))?")


@dataclass(frozen=True)
class Levels:
    """The factors in a table of levels, and how each listed number was typed."""

    table: Table
    factors: tuple[Factor, ...]
    spellings: dict[str, dict[float, str]]

    @property
    def written(self) -> dict[str, tuple[str, ...]]:
        """The levels as text that reads back the same."""
        return {
            f.name: (f.describe(),) if f.ranged else tuple(texts_of(f, f.grid(), self.spellings.get(f.name)))
            for f in self.factors
        }

    def typed(self, points: Matrix) -> dict[str, Labels]:
        """These points as the user would have typed them into a table of rows."""
        return {
            factor.name: texts_of(factor, values, self.spellings.get(factor.name))
            for factor, values in zip(self.factors, points.T, strict=True)
        }


def read_levels(
    source: Source, categorical: Sequence[str] = (), skip: Sequence[str] = (), **reading: Unpack[Reading]
) -> Levels:
    """Read a table with a column for each factor but those in `skip`, or the columns factor and level."""
    if isinstance(source, Mapping):
        source = pd.DataFrame({name: pd.Series(_several(own), dtype=object) for name, own in source.items()})
    table = read_table(source, rest=True, what="the levels", shared=True, **reading)
    owner, level = find_name("factor", table.names), find_name("level", table.names)
    if owner and level:
        owners = table.labels(owner)
        table.refuse(owners == "", owner, "is empty. Name the factor on every row.")
        columns = {name: (table.take(owners == name), level) for name in pd.unique(owners)}
    else:
        names = (name for name in table.names if not (find_name(name, skip) or _REMARKS.fullmatch(name)))
        columns = {name: (table, name) for name in names}
    if not columns:
        raise ArmwiseError(f"{table.source} has no factors. Give a column of levels for each.")
    read = [_factor(name, *columns[name], find_name(name, categorical) is not None) for name in columns]
    return Levels(table, tuple(factor for factor, _ in read), {factor.name: typed for factor, typed in read})


def space_of_levels(
    levels: Levels, require: str | Iterable[str] | None, avoid: str | Iterable[str] | None, most: int = 0
) -> Space:
    """Every combination that meets the rules: listed if there are at most `most`."""
    rules = parse_rules(as_names(require), as_names(avoid), levels.factors)
    return Space.of_factors(levels.factors, rules, most)


def space_of_rows(
    table: Table,
    columns: Sequence[Column],
    require: str | Iterable[str] | None = None,
    avoid: str | Iterable[str] | None = None,
    outcomes: Sequence[str] = (),
    strict: bool = True,
) -> Space:
    """A point for each row of the table. It is `allowed` if it meets the rules, which may name any column."""
    factors, points = read_points(table, columns)
    space = Space.of_rows(factors, points)
    if not require and not avoid:
        return space
    more, settings = other_factors(table, [*space.names, *outcomes])
    rules = parse_rules(as_names(require), as_names(avoid), factors + more, outcomes, strict)
    settings = np.hstack([points, settings])
    for place in rules.columns if rules else ():
        name = (factors + more)[place].name
        table.refuse(np.isnan(settings[:, place]), name, "is not a number, which --require or --avoid needs.")
    judged = Space.of_rows(factors + more, np.nan_to_num(settings), rules=rules)
    return replace(space, allowed=judged.allowed, rules=rules.on_first(len(factors)))


def other_factors(table: Table, taken: Sequence[str]) -> tuple[tuple[Factor, ...], Matrix]:
    """`read_points` for the columns that have no role, so that rules can name them."""
    return read_points(table, [_plain_column(table, name) for name in table.names if name not in taken])


def read_points(table: Table, columns: Sequence[Column]) -> tuple[tuple[Factor, ...], Matrix]:
    """Factors whose levels are those in the rows, and the rows' settings. New labels come last."""
    factors, points = [], np.empty((len(table), len(columns)))
    for place, column in enumerate(columns):
        values, labels = column.read(table), None
        if column.levels is not None:
            codes, known = pd.factorize(np.concatenate([np.array(column.levels, dtype=object), values]))
            values, labels = codes[len(column.levels) :], tuple(known)
        points[:, place] = values
        levels = np.unique(values[~np.isnan(values)])
        factors.append(Factor(column.name, labels=labels).with_levels(levels if len(levels) else [0]))
    return tuple(factors), points


def column_of(factor: Factor) -> Column:
    """The factor as an encoder takes it."""
    if factor.labels is not None:
        return Column(factor.name, rows=len(factor.labels)).with_levels(factor.labels)
    values = factor.grid(101)
    return Column(factor.name, rows=len(values)).with_numbers(values)


def values_of(factors: Sequence[Factor], points: Matrix) -> dict[str, Any]:
    """Points as columns in the user's units: labels, and numbers, which are integers if all are whole."""
    columns = {}
    for factor, values in zip(factors, points.T, strict=True):
        if factor.labels is not None:
            columns[factor.name] = np.array(factor.labels, dtype=object)[values.astype(int)]
        else:
            marks = np.append(values, factor.levels or (factor.low, factor.step or 0.5))
            whole = not (marks % 1).any() and np.abs(marks).max() < 1e15
            columns[factor.name] = values.astype(np.int64) if whole else values
    return columns


def texts_of(factor: Factor, values: np.ndarray, spellings: Mapping[float, str] | None = None) -> Labels:
    distinct, places = np.unique(values, return_inverse=True)
    return np.array([(spellings or {}).get(value) or factor.text(value) for value in distinct], object)[
        places
    ]


def _several(levels: Any) -> list[Any]:
    if isinstance(levels, set | frozenset):
        return list(in_order(as_names(levels)))
    return list(levels) if isinstance(levels, Iterable) and not isinstance(levels, str) else [levels]


def _plain_column(table: Table, name: str) -> Column:
    """Numbers if every cell is one or is blank, and otherwise labels."""
    values, wrong = table.parse(name)
    labelled = wrong.any() or (len(values) and np.isnan(values).all()) or name in table.value_labels
    return Column(name).with_levels(in_order(table.labels(name))) if labelled else Column(name)


def _factor(name: str, table: Table, column: str, categorical: bool) -> tuple[Factor, dict[float, str]]:
    table = table.take(table.labels(column) != "")
    cells = table.labels(column)
    if not len(cells):
        raise ArmwiseError(
            f'{table.source}, column "{column}": a factor has no levels. List them, or delete it.'
        )
    advice = "Give each level once." + (name == column) * (
        " Every column is read as a factor's levels, so delete this one if it is no factor."
    )
    table.refuse(pd.Index(cells).duplicated(), column, f"is listed twice. {advice}")
    if not categorical:
        ranges = np.array(list(map(is_range, cells)))
        if len(cells) == 1 and ranges[0]:
            return parse_range(name, cells[0], table.decimal), {}
        label = f'If it is a label, give --categorical "{name}".'
        table.refuse(ranges & ~ranges.all(), column, f"is a range, so it must be the only level. {label}")
        if len(cells) == 1 and _ALMOST_RANGE.fullmatch(cells[0]):
            raise table.error(0, column, f'"{cells[0]}" is not a range, which is written 40..120. {label}')
        values, wrong = table.parse(column)
        strays = np.isnan(values) & (~wrong | [bool(_ALMOST_NUMBER.fullmatch(cell)) for cell in cells])
        lone = strays.sum() == np.isnan(values).sum() == 1 < len(cells) - 1
        if lone or not (wrong.any() or strays.all()):
            table.refuse(strays, column, f"is not a number, as the other levels are. Fix it. {label}")
        if not (wrong.any() or np.isnan(values).any() or column in table.value_labels):
            table.refuse(pd.Index(values).duplicated(), column, f"equals an earlier level. {label}")
            # Only this table knows whether its commas are decimal points.
            typed = (
                {} if any("," in cell for cell in cells) else dict(zip(values.tolist(), cells, strict=True))
            )
            return Factor.numbers(name, values), typed
    labels = in_order(cells)
    places = {label: place for place, label in enumerate(labels)}
    return Factor.category(name, labels).with_levels(places[cell] for cell in cells), {}
