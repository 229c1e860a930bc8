"""Reading sources whose columns already have types: data frames of any library, dicts and Parquet."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from armwise.core import limits
from armwise.core.errors import ArmwiseError
from armwise.tables.columns.labels import as_text
from armwise.tables.files.header import Wanted
from armwise.tables.table import Cells, Table, as_cells


def read_frame(source: Any, wanted: Wanted, what: str) -> Table:
    """A pandas frame, a dict of columns, one row as a dict or a series, or any frame that narwhals knows."""
    if isinstance(source, pd.Series):
        source = source.to_dict()
    if isinstance(source, Mapping):
        source = _from_dict(source, what)
    if isinstance(source, pd.DataFrame):
        return table_from_frame(source, wanted, what)

    import narwhals as nw

    frame = nw.from_native(source, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    elif not isinstance(frame, nw.DataFrame):
        if not hasattr(source, "__arrow_c_stream__"):
            raise ArmwiseError(
                f"Give {what} as a data frame, a dict or a path, not a {type(source).__name__}."
            )
        frame = nw.from_arrow(source, backend="pyarrow")

    def column(name: str) -> "pd.Series[Any]":
        series = frame[name]
        if series.dtype.is_float() or (series.dtype.is_integer() and not series.null_count()):
            return pd.Series(series.to_numpy())
        return pd.Series(
            series.to_list(), dtype="category" if series.dtype in (nw.Categorical, nw.Enum) else object
        )

    return table_from_columns(
        frame.columns,
        len(frame),
        lambda names: pd.DataFrame({name: column(name) for name in names}),
        wanted,
        what,
    )


def read_parquet(path: Path, wanted: Wanted) -> Table:
    try:
        from pyarrow import ArrowException, parquet
    except ImportError:
        raise ArmwiseError(f"Reading {path.name} needs pyarrow. Run: pip install pyarrow") from None
    try:
        with parquet.ParquetFile(path) as file:
            return table_from_columns(
                file.schema_arrow.names,
                file.metadata.num_rows,
                lambda names: file.read(names).to_pandas(ignore_metadata=True, integer_object_nulls=True),
                wanted,
                path.name,
            )
    except ArrowException as error:
        raise ArmwiseError(f"{path.name} cannot be read as Parquet ({error}). Export it again.") from None


def table_from_columns(
    names: Sequence[str], rows: int, load: Callable[[list[str]], pd.DataFrame], wanted: Wanted, source: str
) -> Table:
    """A table from a source that can `load` just the wanted ones of its columns."""
    header = tuple(map(as_text, names))
    places = wanted.locate(header, source)
    limits.check_table(rows, len(places), source)
    frame = load([names[at] for at in places.values()]) if places else pd.DataFrame(index=range(rows))
    return replace(table_from_frame(frame, wanted, source), header=header)


def table_from_frame(frame: pd.DataFrame, wanted: Wanted, source: str) -> Table:
    """Rows are numbered from 1, and a named index counts as a column."""
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    if named:
        frame = frame.reset_index(level=named)
    header = [as_text(name) for name in frame.columns.tolist()]
    places = wanted.locate(header, source)
    limits.check_table(len(frame), len(places), source)
    # Going through the columns is four times as fast, for each, as looking one up.
    columns = [column for _, column in islice(frame.items(), max(places.values(), default=-1) + 1)]
    series = {name: columns[at] for name, at in places.items()}
    declared = frozenset(
        name for name, column in series.items() if isinstance(column.dtype, pd.CategoricalDtype)
    )
    cells = {name: _cells(column) for name, column in series.items()}
    table = Table(source, cells, np.arange(1, len(frame) + 1), tuple(header), declared=declared, custom=".")
    # Only a row that is empty in every column, read or not, is no row at all.
    first = next(iter(cells.values()), np.empty(0))
    suspects = np.flatnonzero(np.isnan(first) if first.dtype.kind in "fiu" else first == "")
    if suspects.size == 0:
        return table
    rows = frame.iloc[suspects].astype(object)
    empty = suspects[rows.where(rows.notna(), "").eq("").all(axis=1).to_numpy()]
    return table.take(np.delete(np.arange(len(table)), empty))


def _from_dict(source: Mapping[Any, Any], what: str) -> pd.DataFrame:
    """Single values fill their columns, so a dict of nothing else is one row."""
    columns = {name: _as_column(values) for name, values in source.items()}
    lengths = {name: len(column) for name, column in columns.items() if is_list_like(column)}
    if len(set(lengths.values())) > 1:
        sizes = ", ".join(f'"{name}" has {length:,}' for name, length in lengths.items())
        raise ArmwiseError(f"The columns of {what} need the same number of values, but {sizes}.")
    try:
        return pd.DataFrame(columns, index=None if lengths else [0])
    except ValueError as error:
        raise ArmwiseError(f"The columns of {what} do not make a table: {error}.") from None


def _as_column(values: Any) -> Any:
    # Left to itself, pandas would round long ids that stand beside a None.
    kept = not is_list_like(values) or isinstance(values, np.ndarray | pd.Series | pd.Categorical | dict)
    return values if kept else np.fromiter(values, dtype=object)


def _cells(column: "pd.Series[Any]") -> Cells:
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.categories.dtype.kind == "f":
        column = column.astype(column.dtype.categories.dtype)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "fiu":
        return column.to_numpy()
    if column.dtype.kind == "f":
        # Single precision stays so, for `Table` to widen through its digits.
        return column.to_numpy(getattr(column.dtype, "numpy_dtype", float), na_value=np.nan)
    if isinstance(column.dtype, pd.StringDtype):
        return column.to_numpy(object, na_value="")
    return as_cells(column.tolist())
