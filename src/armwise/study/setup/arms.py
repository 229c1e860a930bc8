"""The arms: named by the user, listed in a table with their attributes, or found in the pilot."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from itertools import product
from os import PathLike
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from armwise.core import limits
from armwise.core.arrays import Indices, Matrix, Vector
from armwise.core.errors import ArmwiseError, listing
from armwise.options.types import NamesOrSource, Pairs
from armwise.study.people.roster import named
from armwise.study.settings import Arms
from armwise.tables import (
    ID_JOINER,
    Column,
    Formula,
    Labels,
    Reading,
    Source,
    Table,
    as_names,
    as_text,
    match_labels,
    read_columns,
    read_table,
    split_ids,
)
from armwise.tables.columns.labels import join_ids, label_key

Capacity = Mapping[str, object] | Mapping[int, object] | None

# Shares typed to two decimals may miss 1 by this much.
ROUNDING = 0.021
_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".xlsx", ".xls", ".ods", ".dta", ".sav", ".sas7bdat", ".parquet")


def read_arms_table(arms: NamesOrSource | None, names: Sequence[str], reading: Reading) -> Table | None:
    """The arms, one to a row. `names` are the arm column, or the factors of a factorial trial."""
    if arms is None:
        return None
    if isinstance(arms, list | tuple) and len(arms) == 1:
        arms = str(arms[0])
    if isinstance(arms, str) and Path(arms).suffix.lower() not in _SUFFIXES:
        arms = [label.strip() for label in arms.split(",")]
    if isinstance(arms, Mapping) and len(names) > 1:
        arms = pd.DataFrame({name: pd.Series(as_names(levels)) for name, levels in arms.items()})
    if not isinstance(arms, str | PathLike | Mapping) and np.ndim(arms) == 1:  # type: ignore[arg-type]
        labels = as_names(arms)
        if len(names) > 1 and (odd := [x for x in labels if x.count(ID_JOINER) != len(names) - 1]):
            raise ArmwiseError(
                f'--arms has "{odd[0]}", but an arm of this factorial has the form {ID_JOINER.join(names)}. '
                "List them so, or give a table with a column of levels for each factor."
            )
        return read_table(pd.DataFrame(split_ids(labels, names)), names, what="--arms")
    table = read_table(cast(Source, arms), names, rest=True, what="the arms", shared=True, **reading)
    return _crossed(table, names) if len(names) > 1 else table


def _crossed(table: Table, names: Sequence[str]) -> Table:
    """Every combination, if the table lists each factor's levels once; otherwise it lists the arms."""
    levels = [[label for label in table.labels(name) if label] for name in names]
    if any(len(set(labels)) < len(labels) for labels in levels):
        return table
    limits.check(math.prod(map(len, levels)), limits.ARMS, "arms", advice="Use fewer factors or levels.")
    return read_table(pd.DataFrame(product(*levels), columns=list(names)), names, what=table.source)


def arm_column(headers: Sequence[str]) -> str:
    """The arm's name in a model. A factorial's is in no table."""
    return " × ".join(headers)


def learn_arms(
    headers: Sequence[str],
    table: Table | None,
    pilot: Table | None,
    formula: Formula,
    categorical: Sequence[str],
) -> Arms:
    source = table or pilot
    if source is None:
        raise ArmwiseError("With no pilot, nothing says what the arms are. Name them: --arms A,B.")
    if table and (twice := pd.Index(_joined(table, headers)).duplicated()).any():
        raise ArmwiseError(
            f'{table.source} lists the arm "{_joined(table, headers)[twice][0]}" twice. List each once.'
        )
    factors = tuple(_factor(name, table, pilot or source) for name in headers)
    if len(factors) == 1:
        column, factors = factors[0], ()
    else:
        labels = _labels(factors, source)
        parts = [match_labels(factor.read(source), factor.levels or ()) for factor in factors]
        names = dict.fromkeys(labels if table else labels[np.lexsort(parts[::-1])])
        limits.check(len(names), limits.ARMS, "arms", advice="Use fewer factors or levels.")
        column = Column(arm_column(headers)).with_levels(filter(None, names))
        if table is None:
            frame = pd.DataFrame(split_ids(column.levels or (), headers))
            source = read_table(frame, headers, what=source.source)
    attributes = [
        _attribute(source, name, factors, categorical, formula)
        for name in (source.names if table or factors else ())
        if name != column.name and (name in formula.names or name in headers)
    ]
    values = {column.name: np.array(column.levels, dtype=object), **read_columns(attributes, source)}
    return Arms((column, *attributes), values, factors)


def _factor(name: str, table: Table | None, source: Table) -> Column:
    """A column whose levels are as the table of arms lists them, or else as the pilot has them."""
    listed = table or source
    limits.check(len(set(listed.labels(name))), limits.ARMS, "arms", advice=f'Is "{name}" the right column?')
    column = Column.learn(name, [source], categorical=True)
    levels = named(*(table.ids([name], unique=False) if table else column.levels or ()))
    if len(levels) < 2:
        raise ArmwiseError(
            f'A study needs two arms or more, but "{name}" has {listing(levels) or "none"} in '
            f"{listed.source}. Name them all: --arms A,B."
        )
    if table is None:
        _refuse_lookalikes(source, name, levels)
    return column.with_levels(levels)


def _attribute(
    arms: Table, name: str, factors: Sequence[Column], categorical: Sequence[str], formula: Formula
) -> Column:
    """A factor is a number only if --model names it and all its levels are numbers."""
    factor = next((factor for factor in factors if factor.name == name), None)
    if factor and (name in categorical or name not in formula.names or arms.parse(name)[1].any()):
        return factor
    return Column.learn(name, [arms], categorical=name in categorical, blank=False)


def _joined(table: Table, headers: Sequence[str]) -> Labels:
    return join_ids([table.labels(name) for name in headers])


def _labels(factors: Sequence[Column], table: Table) -> Labels:
    """Each row's arm as the study would spell it, and a blank if any factor is blank."""
    parts = [factor.read(table) for factor in factors]
    return np.where(np.any([part == "" for part in parts], axis=0), "", join_ids(parts))


def arm_codes(arms: Arms, table: Table) -> Indices:
    """Each row's arm, or -1 for anything else."""
    return match_labels(_labels(arms.factors or [arms.column], table), arms.names)


def read_arms(arms: Arms, table: Table) -> Indices:
    """Each row's arm, or -1 for a blank."""
    labels = _labels(arms.factors or [arms.column], table)
    codes = match_labels(labels, arms.names)
    advice = "Correct it; or if it means no arm, name it in --missing. `start --arms` sets the arms."
    if (wrong := (codes < 0) & (labels != "")).any():
        text = f'"{labels[wrong][0][:80]}" is not one of {listing(arms.names)}. {advice}'
        raise table.error(int(wrong.argmax()), None if arms.factors else arms.column.name, text)
    return codes


def arm_code(arms: Arms, label: object, option: str) -> int:
    """The arm with this name, or else with this code in a Stata or SPSS file.

    An arm of a factorial may also be given as a list of its levels, or as a level by factor.
    """
    if isinstance(label, Mapping):
        label = [label.get(name) for name in arms.headers]
    text = ID_JOINER.join(as_names(label)) if isinstance(label, list | tuple) else as_text(label)
    other = text.replace(",", ID_JOINER) if arms.factors else arms.column.codes.get(text, text)
    exact, loose = match_labels([text, other], arms.names).tolist()
    code: int = exact if exact >= 0 else loose
    if code < 0:
        raise ArmwiseError(
            f'{option} names "{label}", which is not an arm. The arms are {listing(arms.names)}.'
        )
    return code


def with_capacity(arms: Arms, standing: Matrix, asked: Capacity) -> Vector:
    """The standing capacities, changed where asked."""
    if asked is None:
        return standing
    if not hasattr(asked, "items"):
        raise ArmwiseError(f'capacity must give places by arm, as in {{"A": 50}}, not {asked!r}.')
    capacity = standing.copy()
    for label, text in asked.items():
        try:
            places = np.inf if str(text).lower() == "none" else float(str(text))
        except ValueError:
            places = np.nan
        if not (places >= 0 and places == np.floor(places)):
            raise ArmwiseError(
                f'--capacity gives "{label}" {text} places. Give a whole number, or "none" for no limit.'
            )
        capacity[arm_code(arms, label, "--capacity")] = places
    return capacity


def fixed_shares(arms: Arms, asked: Pairs) -> Vector:
    """Shares that sum to 1, from shares, percentages or a ratio of whole numbers."""
    if not hasattr(asked, "items"):
        raise ArmwiseError(f'shares must be given by arm, as in {{"A": 0.6, "B": 0.4}}, not {asked!r}.')
    shares = np.full(len(arms.names), np.nan)
    for label, text in asked.items():
        try:
            share = float(Fraction(str(text).removesuffix("%"))) / (100 if str(text).endswith("%") else 1)
        except (ValueError, ZeroDivisionError):
            share = -1.0
        if share < 0:
            raise ArmwiseError(f'--shares gives "{label}" {text}. Give a share, such as 0.25 or 1/3.')
        shares[arm_code(arms, label, "--shares")] = share
    unnamed, total = np.isnan(shares), float(np.nansum(shares))
    if unnamed.any() and total < 1:
        shares[unnamed] = (1 - total) / unnamed.sum()
    elif unnamed.any():
        raise ArmwiseError(
            f"--shares leaves nothing for {listing(np.array(arms.names)[unnamed])}. Name every arm."
        )
    elif abs(total - 1) > ROUNDING and (shares % 1).any():
        raise ArmwiseError(f"--shares add up to {total:g}. Make that 1, or give a ratio of whole numbers.")
    if (shares > 0).sum() < 2:
        raise ArmwiseError("--shares must give people to two arms or more.")
    shares /= shares.sum()
    return shares


def _refuse_lookalikes(pilot: Table, name: str, names: Sequence[str]) -> None:
    keys = [label_key(label) for label in names]
    if twins := [label for label in names if keys.count(label_key(label)) > 1]:
        raise ArmwiseError(
            f'{pilot.source}, column "{name}": {listing(twins)} differ only in spelling. Write each arm '
            "one way, or list the arms with --arms."
        )
