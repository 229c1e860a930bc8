"""Reading sources whose columns already have types: data frames, Stata, SPSS, SAS and Parquet."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from armwise.core import limits
from armwise.core.errors import ArmwiseError
from armwise.tables.columns import value_labels
from armwise.tables.columns.labels import as_text
from armwise.tables.files.header import Wanted
from armwise.tables.table import Cells, Table

STATISTICAL = {".dta": "dta", ".sav": "sav", ".zsav": "sav", ".sas7bdat": "sas7bdat", ".xpt": "xport"}


def table_from_frame(frame: pd.DataFrame, wanted: Wanted, source: str) -> Table:
    """Rows are numbered from 1, and a named index counts as a column."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if named:
        frame = frame.reset_index(level=named)
    header = [as_text(name) for name in frame.columns.tolist()]
    places = wanted.locate(header, source)
    limits.check_table(len(frame), len(places), source)
    series = {name: frame.iloc[:, at] for name, at in places.items()}
    declared = frozenset(
        name for name, column in series.items() if isinstance(column.dtype, pd.CategoricalDtype)
    )
    cells = {name: _cells(column) for name, column in series.items()}
    table = Table(source, cells, np.arange(1, len(frame) + 1), tuple(header), declared=declared)
    # Only a row that is empty in every column, read or not, is no row at all.
    first = next(iter(cells.values()), np.empty(0))
    suspects = np.flatnonzero(np.isnan(first) if first.dtype.kind in "fiu" else first == "")
    if suspects.size == 0:
        return table
    rows = frame.iloc[suspects]
    empty = suspects[(rows.isna() | rows.eq("")).all(axis=1).to_numpy()]
    return table.take(np.delete(np.arange(len(table)), empty))


def read_statistical(path: Path, wanted: Wanted, encoding: str | None) -> Table:
    import pyreadstat

    read = getattr(pyreadstat, f"read_{STATISTICAL[path.suffix.lower()]}")
    try:
        _, about = read(path, metadataonly=True, encoding=encoding)
        header = about.column_names
        places = wanted.locate(header, path.name)
        limits.check_table(about.number_rows or 0, len(places), path.name)
        frame, about = read(path, usecols=[header[at] for at in places.values()], encoding=encoding)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeError) as error:
        raise ArmwiseError(
            f"{path.name} cannot be read ({error}). Export it again, or name its --encoding."
        ) from None
    singles = [name for name in frame.columns if about.readstat_variable_types[name] == "float"]
    frame = frame.astype({name: np.float32 for name in singles if frame[name].dtype.kind == "f"})
    table = replace(table_from_frame(frame, wanted, path.name), header=tuple(header))
    for name, at in places.items():
        if labels := about.variable_value_labels.get(header[at]):
            table = _with_labels(table, name, labels)
    return table


def _with_labels(table: Table, name: str, given: Mapping[Any, str]) -> Table:
    """Settle, once, what a labelled column's cells are: no value, their labels, or scores that have names."""
    numeric = table.cells[name].dtype.kind in "fiu"
    # Stata's .a to .z have labels too, and their cells are already blank.
    labels = {
        as_text(code): as_text(label) or as_text(code)
        for code, label in given.items()
        if not (numeric and isinstance(code, str))
    }
    blank = value_labels.unanswered(labels)
    missing = {**table.missing, name: tuple(labels[code] for code in blank)}
    labels |= dict.fromkeys(blank, "")
    table = replace(table.without(name, blank), missing=missing)
    texts = table.texts(name).tolist()
    # Labels on some codes only, as on 99 for age, leave a number.
    if any(labels.values()) and set(texts) <= {"", *labels}:
        table = replace(table, declared=table.declared | {name})
    if not value_labels.arbitrary(labels):
        return replace(table, value_labels={**table.value_labels, name: labels})
    cells = np.array([labels.get(text, text) for text in texts], dtype=object)
    return replace(table, cells={**table.cells, name: cells}, decoded={**table.decoded, name: labels})


def read_parquet(path: Path, wanted: Wanted) -> Table:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise ArmwiseError(f"Reading {path.name} needs pyarrow. Run: pip install pyarrow") from None
    try:
        with parquet.ParquetFile(path) as file:
            header = file.schema_arrow.names
            places = wanted.locate([as_text(name) for name in header], path.name)
            limits.check_table(file.metadata.num_rows, len(places), path.name)
            columns = file.read([header[at] for at in places.values()])
        frame = columns.to_pandas(ignore_metadata=True, integer_object_nulls=True)
    except ArrowException as error:
        raise ArmwiseError(f"{path.name} cannot be read as Parquet ({error}). Export it again.") from None
    return replace(table_from_frame(frame, wanted, path.name), header=tuple(header))


def _cells(column: "pd.Series[Any]") -> Cells:
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiu":
        return column.to_numpy()
    if column.dtype.kind == "f":
        # Single precision stays so, for `Table` to widen through its digits.
        return column.to_numpy(getattr(column.dtype, "numpy_dtype", float), na_value=np.nan)
    if isinstance(column.dtype, pd.StringDtype):
        return column.to_numpy(object, na_value="")
    values = column.tolist()
    # Numbers held as objects stay numbers, unless that would cost a long id its last digits.
    if all(value is None or (type(value) in (int, float) and not abs(value) >= 2**53) for value in values):
        return np.array(values, dtype=float)
    return np.array([as_text(value) for value in values], dtype=object)
