"""The one way a table comes in, from a file of any kind or from a data frame."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Unpack

from armwise.core.errors import ArmwiseError, listing
from armwise.options.reading import Reading
from armwise.options.types import File, Source
from armwise.tables.columns.labels import as_names, as_text, find_name, in_order
from armwise.tables.files import frames, statistical
from armwise.tables.files.delimited import delimited_grid, read_delimited
from armwise.tables.files.header import Wanted
from armwise.tables.files.sampling import Sample
from armwise.tables.table import Table

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def read_table(
    source: Source,
    columns: Iterable[str] = (),
    *,
    optional: Iterable[str] = (),
    rest: bool = False,
    what: str = "the table",
    shared: bool = False,
    sample: Sample | None = None,
    **reading: Unpack[Reading],
) -> Table:
    """Read `columns`, any of `optional`, and with `rest` all others. `what` names a frame in messages.

    With `shared`, the options serve several tables and may name columns that this one lacks;
    `check_reading` then makes sure that each is in at least one. With `sample`, only that is returned.
    """
    where, missing = _options(reading)
    asked = tuple(dict.fromkeys(columns))
    offered = tuple(name for name in dict.fromkeys(optional) if name not in asked)
    filters = tuple(name for name in where if find_name(name, asked + offered) is None)
    # Rows can be passed over while reading only if no filter has to see them first.
    table = _load(source, Wanted(asked, offered + filters, rest, None if where else sample), what, reading)
    table = replace(table, decimal=reading.get("decimal"), usual=reading.get("usual_decimal"))
    if len(table) == 0:
        raise ArmwiseError(f"{table.source} has column names but no rows.")
    if not shared:
        check_reading([table], reading)
    for name, values in where.items():
        if column := find_name(name, table.names):
            table = _select(table, column, values)
    if sample and len(table) > sample.most:
        kept = sample.offer(len(table), [table.texts(name) for name in sample.ids if name in table])
        table = table.take(kept[sample.chosen()])
    for name, codes in missing.items():
        if column := find_name(name, table.names):
            table = table.without(column, codes)
    return replace(
        table, cells={name: cells for name, cells in table.cells.items() if rest or name not in filters}
    )


def read_grids(source: Source, **reading: Unpack[Reading]) -> dict[str, list[list[str]]]:
    """Every cell of a text file or of each worksheet, with no header looked for. Other sources have none.

    Rows may differ in length. A workbook's numbers are written with a point.
    """
    _options(reading)
    if not isinstance(source, str | PathLike):
        return {}
    with _opening(source) as path:
        if path.suffix.lower() in _WORKBOOKS:
            from armwise.tables.files.workbook import workbook_grids

            return workbook_grids(path, reading.get("worksheet"))
        if path.suffix.lower() in (*statistical.FORMATS, ".parquet", ".pq"):
            return {}
        return {path.name: [list(map(as_text, row)) for row in delimited_grid(path, reading.get("encoding"))]}


def check_reading(tables: Iterable[Table | None], reading: Reading) -> None:
    """Refuse a --where or --missing whose column is in none of the tables: a typo must not pass."""
    present = [table for table in tables if table is not None]
    for option, named in zip(("--where", "--missing"), _options(reading), strict=True):
        for name in named:
            if not any(find_name(name, table.header) for table in present):
                sources = " or ".join(table.source for table in present) or "any table"
                raise ArmwiseError(f'{option} names the column "{name}", which is not in {sources}.')


def _options(reading: Reading) -> tuple[dict[str, tuple[str, ...]], dict[str, tuple[str, ...]]]:
    unknown = set(reading).difference(Reading.__annotations__)
    if unknown:
        raise ArmwiseError(f"There is no option {listing(sorted(unknown))}.")
    if reading.get("decimal") not in (None, ".", ","):
        raise ArmwiseError('--decimal must be "." or ",".')
    try:
        "".encode(encoding := reading.get("encoding") or "utf-8")
    except LookupError:
        raise ArmwiseError(f'--encoding "{encoding}" is not a text encoding. Try cp1252 or utf-16.') from None
    where, missing = reading.get("where") or {}, reading.get("missing") or {}
    if not isinstance(where, Mapping) or not isinstance(missing, Mapping):
        raise ArmwiseError('`where` and `missing` map columns to values, as in {"event": "baseline"}.')
    return (
        {as_text(name): as_names(values) for name, values in where.items()},
        {as_text(name): as_names(codes) for name, codes in missing.items()},
    )


def _load(source: Source, wanted: Wanted, what: str, reading: Reading) -> Table:
    if not isinstance(source, str | PathLike):
        return frames.read_frame(source, wanted, what)
    with _opening(source) as path:
        if path.suffix.lower() in _WORKBOOKS:
            from armwise.tables.files.workbook import read_workbook

            return read_workbook(path, wanted, reading.get("worksheet"))
        if path.suffix.lower() in statistical.FORMATS:
            return statistical.read_statistical(path, wanted, reading.get("encoding"))
        if path.suffix.lower() in (".parquet", ".pq"):
            return frames.read_parquet(path, wanted)
        return read_delimited(path, wanted, reading.get("encoding"))


@contextmanager
def _opening(source: File) -> Iterator[Path]:
    try:
        path = Path(source).expanduser()
        path.stat()
        yield path
    except OSError as error:
        raise ArmwiseError(f"{source} cannot be read: {error.strerror or error}. Check the path.") from None


def _select(table: Table, name: str, values: tuple[str, ...]) -> Table:
    kept = table.says(name, values)
    if not kept.any():
        raise ArmwiseError(
            f'{table.source}: no row has {listing(values)} in column "{name}", which holds '
            f"{listing(in_order(table.labels(name)))}. Change --where."
        )
    return table.take(kept)
