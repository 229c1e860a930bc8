"""The arms: named by the user, listed in a table with their attributes, or found in the pilot."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Unpack

import numpy as np
import pandas as pd

from armwise.contextual.features import Floats, Integers
from armwise.core import limits
from armwise.core.errors import ArmwiseError, listing
from armwise.study.entries import Arms
from armwise.tables import (
    Column,
    Formula,
    Reading,
    Source,
    Table,
    as_text,
    match_labels,
    read_columns,
    read_table,
)

ArmsSource = Source | Sequence[object] | None
Capacity = Mapping[str, object] | Mapping[int, object] | None

_SUFFIXES = (".csv", ".tsv", ".txt", ".gz", ".xlsx", ".xls", ".ods", ".dta", ".sav", ".sas7bdat", ".parquet")


def read_arms_table(arms: ArmsSource, name: str, **reading: Unpack[Reading]) -> Table | None:
    """A list of names is a table with one column."""
    if arms is None:
        return None
    if isinstance(arms, list | tuple) and len(arms) == 1:
        arms = str(arms[0])
    if isinstance(arms, str) and Path(arms).suffix.lower() not in _SUFFIXES:
        arms = [label.strip() for label in arms.split(",")]
    if not isinstance(arms, str | PathLike | pd.DataFrame):
        return read_table(pd.DataFrame({name: [as_text(label) for label in arms]}), [name], what="--arms")
    return read_table(arms, [name], rest=True, what="the arms", shared=True, **reading)


def learn_arms(
    name: str, table: Table | None, pilot: Table | None, formula: Formula, categorical: Sequence[str]
) -> Arms:
    source = table or pilot
    if source is None:
        raise ArmwiseError("With no pilot, nothing says what the arms are. Name them: --arms A,B.")
    limits.check(len(set(source.labels(name))), limits.ARMS, "arms", advice=f'Is "{name}" the right column?')
    if table and (twice := pd.Index(table.labels(name)).duplicated()).any():
        raise ArmwiseError(
            f'{table.source} lists the arm "{table.labels(name)[twice][0]}" twice. List each once.'
        )
    column = Column.learn(name, [pilot or source], categorical=True)
    names = tuple(table.ids([name]) if table else (level for level in column.levels or () if level))
    if len(names) < 2:
        raise ArmwiseError(
            f'A study needs two arms or more, but "{name}" has {listing(names) or "none"} in '
            f"{source.source}. Name them all: --arms A,B."
        )
    if table is None:
        _refuse_lookalikes(source, name, names)
    attributes = [
        Column.learn(other, [source], categorical=other in categorical, blank=False)
        for other in (table.names if table else ())
        if other != name and other in formula.names
    ]
    values = {name: np.array(names, dtype=object), **read_columns(attributes, source)}
    return Arms((column.with_levels(names), *attributes), values)


def read_arms(arms: Arms, table: Table) -> Integers:
    """Each row's arm, or -1 for a blank."""
    labels = arms.column.read(table)
    codes = match_labels(labels, arms.names)
    advice = "Correct it; or if it means no arm, name it in --missing. `start --arms` sets the arms."
    table.refuse(
        (codes < 0) & (labels != ""), arms.column.name, f"is not one of {listing(arms.names)}. {advice}"
    )
    return codes


def arm_code(arms: Arms, label: object, option: str) -> int:
    """The arm with this name, or else with this code in a Stata or SPSS file."""
    text, names = as_text(label), arms.names
    named, coded = match_labels([text, arms.column.codes.get(text, text)], names).tolist()
    code: int = named if named >= 0 else coded
    if code < 0:
        raise ArmwiseError(f'{option} names "{label}", which is not an arm. The arms are {listing(names)}.')
    return code


def with_capacity(arms: Arms, standing: Floats, asked: Capacity) -> Floats:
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


def _refuse_lookalikes(pilot: Table, name: str, names: Sequence[str]) -> None:
    folded = [label.casefold() for label in names]
    if twins := [label for label in names if folded.count(label.casefold()) > 1]:
        raise ArmwiseError(
            f'{pilot.source}, column "{name}": {listing(twins)} differ only in letter case. Spell each arm '
            "one way, or list the arms with --arms."
        )
