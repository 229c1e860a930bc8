"""Read the tables that a search starts from into its catalog."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Unpack

import numpy as np

from armwise.core import limits
from armwise.core.errors import ArmwiseError, listing, warn
from armwise.search.intake.matching import read_settings
from armwise.search.setup import levels as level_tables
from armwise.search.setup.catalog import Catalog, Cells, Listing
from armwise.search.setup.settings import Settings
from armwise.search.sheets import own_columns
from armwise.tables import (
    Column,
    Encoder,
    Reading,
    Source,
    Table,
    as_names,
    find_name,
    free_name,
    parse_formula,
    read_table,
)


@dataclass(frozen=True)
class Sources:
    """The tables given to `start`, and the columns named in them."""

    items: Source | None
    levels: Source | Mapping[str, Sequence[object]] | None
    probes: Source | None
    descriptors: Sequence[Source]
    id: tuple[str, ...]
    model: str | None
    factors: tuple[str, ...]
    sequence: str | None
    categorical: tuple[str, ...]


def read_catalog(
    sources: Sources, settings: Settings, **reading: Unpack[Reading]
) -> tuple[Catalog, list[Table]]:
    """The catalog, and the tables that were read for it."""
    _check_sources(sources, settings)
    items, read = _read_items(sources, settings, reading)
    limits.check(len(items), limits.ITEMS, "items")
    formula = None if sources.model is None else parse_formula(sources.model, items.names)
    names = sources.factors if formula is None else formula.names
    if sources.sequence is not None:
        items, positions = level_tables.with_positions(items, sources.sequence)
        names += positions
    tables = [items]
    if sources.probes is not None:
        needed = [*names, *settings.per_sheet, *filter(None, [settings.cost])]
        probes = read_table(
            sources.probes, needed, optional=sources.id, rest=True, what="the probes", shared=True, **reading
        )
        limits.check(len(probes), limits.ITEMS, "probes")
        tables.append(probes)
    _check_names([*sources.id, *names], settings)
    categorical = [*sources.categorical, *(formula.categorical if formula else ())]
    features = tuple(_feature(name, tables, find_name(name, categorical) is not None) for name in names)
    described = [
        read_table(table, rest=True, what="the descriptors", shared=True, **reading)
        for table in sources.descriptors
    ]
    catalog = Catalog(
        _listing(items, sources.id, "item", features, settings, priced=len(tables) == 1),
        _listing(tables[1], sources.id, "probe", features, settings, priced=True) if tables[1:] else None,
        None if formula is None else Encoder.fit(formula, features),
        sources.model,
        level_tables.read_descriptors(described, features),
    )
    return catalog, [read, *tables[1:], *described]


def _check_sources(sources: Sources, settings: Settings) -> None:
    if (sources.items is None) == (sources.levels is None):
        raise ArmwiseError(
            "Give either --items, a table with one row for each item, or --levels, a table of each factor's "
            "levels from which every combination is made."
        )
    if sources.probes is not None and settings.kind != "model":
        raise ArmwiseError("--probes needs --model, which says what measuring a probe tells about the items.")
    if sources.descriptors and settings.kind != "factors":
        raise ArmwiseError(
            "--descriptors describe the levels of --factors. Give those too, or leave them out."
        )
    if len(set(sources.factors)) < len(sources.factors):
        raise ArmwiseError(f"--factors names a column twice: {listing(sources.factors)}. Name each once.")
    if settings.kind == "factors" and (loose := set(settings.per_sheet) - set(sources.factors)):
        raise ArmwiseError(f"--per-sheet names {listing(sorted(loose))}. Add that to --factors as well.")


def _read_items(sources: Sources, settings: Settings, reading: Reading) -> tuple[Table, Table]:
    """The items, and the user's table that they came from."""
    needed = [*sources.id, *sources.factors, *as_names(sources.sequence), *sources.categorical]
    if sources.probes is None:
        needed += [*settings.per_sheet, *filter(None, [settings.cost])]
    if sources.items is not None:
        items = read_table(sources.items, needed, rest=True, what="the items", shared=True, **reading)
        return items, items
    source = level_tables.as_frame(sources.levels) if isinstance(sources.levels, Mapping) else sources.levels
    assert source is not None
    levels = read_table(source, rest=True, what="the levels", shared=True, **reading)
    if settings.kind == "plain":
        warn(
            "Without --factors or --model, each combination of levels is a separate item that must be "
            "measured on its own. To let similar combinations inform each other, start with --factors and "
            "--budget."
        )
    grid = level_tables.grid(levels, skip=settings.outcome)
    return read_table(grid, needed, rest=True, what=levels.source), levels


def _check_names(used: Sequence[str], settings: Settings) -> None:
    if find_name(settings.outcome, used):
        raise ArmwiseError(
            f'"{settings.outcome}" is the outcome, so it cannot also identify or describe the items. '
            "Take it out of --id, --factors and --model."
        )
    for name in own_columns(settings):
        if taken := find_name(name, [*used, settings.outcome]):
            raise ArmwiseError(f'Sheets have a column "{name}" of their own. Rename your column "{taken}".')


def _feature(name: str, tables: Sequence[Table], categorical: bool) -> Column:
    column = Column.learn(name, tables, categorical=categorical)
    if column.levels is None:
        for table in tables:
            table.refuse(
                np.isnan(table.numbers(name)),
                name,
                f'is not a number. Write 0 if none is added, or give --categorical "{name}" to make a blank '
                "a level of its own.",
            )
    elif column.blanks:
        warn(
            f'"{name}" is blank in {column.blanks:,} rows. A blank is read as a level of its own: none added.'
        )
    return column


def _listing(
    table: Table,
    id_names: tuple[str, ...],
    noun: str,
    features: tuple[Column, ...],
    settings: Settings,
    priced: bool,
) -> Listing:
    numbered = not id_names or any(name not in table for name in id_names)
    if numbered:
        id_names = (free_name(noun, [*table.names, settings.outcome]),)
    ids = np.arange(1, len(table) + 1).astype(str).astype(object) if numbered else table.ids(id_names)
    outcome = find_name(settings.outcome, table.names)
    if outcome and (table.labels(outcome) != "").any():
        warn(f'The column "{outcome}" in {table.source} is ignored. To use earlier results, give --earlier.')
    for name in filter(None, (find_name(own, table.names) for own in own_columns(settings) if priced)):
        warn(f'The column "{name}" in {table.source} is left off the sheets, which have one of that name.')
    costs = np.ones(len(table))
    if priced and settings.cost:
        costs = table.numbers(settings.cost, blank=False)
        table.refuse(costs <= 0, settings.cost, "is not a possible cost. Give each run a cost above 0.")
    cells = {name: Cells.of(table.labels(name)) for name in table.names if name not in (*id_names, outcome)}
    return Listing(id_names, numbered, ids, cells, features, read_settings(table, features), costs)
