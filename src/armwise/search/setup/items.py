"""Read the tables that a search starts from into its catalog."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Unpack, cast

import numpy as np
import pandas as pd

from armwise.core import limits
from armwise.core.errors import ArmwiseError, listing, warn
from armwise.journal.searches import Settings
from armwise.search.setup.catalog import Catalog, Cells, Listing
from armwise.search.setup.levels import MOST_POSITIONS_SHOWN, find_positions, with_descriptors, with_letters
from armwise.search.sheets import own_columns
from armwise.space import Space, parse_rules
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
from armwise.tables.spaces import Levels, column_of, read_levels, read_points, space_of_rows

# Ranges with steps are listed up to this many combinations. Beyond, drawing candidates is quicker.
MOST_STEPS_LISTED = 5_000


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
    require: tuple[str, ...] = ()
    avoid: tuple[str, ...] = ()


def as_sources(tables: Source | Sequence[Source] | None) -> Sequence[Source]:
    if isinstance(tables, list | tuple):
        return tables
    return [] if tables is None else [cast(Source, tables)]


def read_catalog(
    sources: Sources, settings: Settings, **reading: Unpack[Reading]
) -> tuple[Catalog, list[Table]]:
    """The catalog, and the tables that were read for it."""
    _check_sources(sources, settings)
    described = [
        read_table(table, rest=True, what="the descriptors", shared=True, **reading)
        for table in sources.descriptors
    ]
    needed = [*sources.id, *sources.factors, *as_names(sources.sequence), *sources.categorical]
    priced = [*settings.per_sheet, *as_names(settings.cost)]
    needed += priced if sources.probes is None else []
    written = None
    if sources.items is not None:
        items = read = read_table(sources.items, needed, rest=True, what="the items", shared=True, **reading)
    else:
        assert sources.levels is not None
        levels = read_levels(sources.levels, sources.categorical, settings.outcome_names, **reading)
        space, read = space_to_search(levels, sources, settings), levels.table
        written = levels.written
        if not space.complete:
            listed = _open_listing(space, described, sources, settings)
            return Catalog(listed, None, None, None, sources.require, sources.avoid, written), [
                read,
                *described,
            ]
        if settings.kind == "plain":
            warn(
                "Without --factors or --model, each combination of levels is a separate item that must "
                "be measured on its own. To let similar combinations inform each other, start with --model, "
                "or with --factors and --budget."
            )
        varying = (factor.name for factor in levels.factors if factor.count > 1)
        if settings.kind == "factors" and (idle := [name for name in varying if not find_name(name, needed)]):
            warn(
                f"{listing(idle)} has several levels in {read.source}, but is not in --factors, so its "
                "effect is not learned. Add it to --factors, or delete its column."
            )
        items = read_table(pd.DataFrame(levels.typed(space.points)), needed, rest=True, what=read.source)
        # The levels have settled which columns hold labels. The grid's rows are not the user's.
        items = replace(items, declared=items.declared.union(f.name for f in space.factors if f.categorical))
    limits.check(len(items), limits.ITEMS, "items")
    formula = None if sources.model is None else parse_formula(sources.model, items.names)
    names = sources.factors if formula is None else formula.names
    positions = {} if sources.sequence is None else find_positions(items, sources.sequence)
    tables = [items if sources.sequence is None else with_letters(items, sources.sequence, positions)]
    names += tuple(positions)
    if sources.probes is not None:
        probes = read_table(
            sources.probes,
            [*names, *priced],
            optional=sources.id,
            rest=True,
            what="the probes",
            shared=True,
            **reading,
        )
        limits.check(len(probes), limits.ITEMS, "probes")
        tables.append(probes)
    _check_names([*sources.id, *names], settings)
    categorical = [*sources.categorical, *(formula.categorical if formula else ())]
    features = tuple(_feature(name, tables, find_name(name, categorical) is not None) for name in names)
    listed = _listing(tables[0], "item", features, sources, settings, priced=len(tables) == 1)
    listed = listed.with_factors(with_descriptors(listed.space.factors, described))
    hidden = positions if len(positions) > MOST_POSITIONS_SHOWN else {}
    cells = {name: own for name, own in listed.cells.items() if name not in hidden}
    listed = replace(listed, cells=cells, sequence=sources.sequence, positions=positions)
    separate = _listing(tables[1], "probe", features, sources, settings, priced=True) if tables[1:] else None
    encoder = None if formula is None else Encoder.fit(formula, features)
    catalog = Catalog(listed, separate, encoder, sources.model, sources.require, sources.avoid, written)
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


def space_to_search(levels: Levels, sources: Sources, settings: Settings, strict: bool = True) -> Space:
    """A search by factors leaves open what it cannot list. A certificate needs the list."""
    rules = parse_rules(sources.require, sources.avoid, levels.factors, settings.outcome_names, strict)
    ranges = [factor for factor in levels.factors if factor.ranged]
    screened = settings.kind == "factors" and not (sources.id or sources.sequence or settings.cost)
    space = Space.of_factors(
        levels.factors, rules, MOST_STEPS_LISTED if ranges and screened else limits.ITEMS
    )
    if not space.complete and not screened:
        way_out = (
            "leave out --id, --sequence and --cost"
            if settings.kind == "factors"
            else "search with --factors and --budget"
        )
        if endless := [factor for factor in ranges if factor.continuous]:
            raise ArmwiseError(
                f'"{endless[0].name}" is a range, so the items cannot be listed. Give it a step, as in '
                f"40..120 by 5, or {way_out}."
            )
        raise ArmwiseError(
            f"Too many combinations of levels: the limit is {limits.ITEMS:,}. List fewer, or {way_out}."
        )
    return space


def _open_listing(space: Space, described: Sequence[Table], sources: Sources, settings: Settings) -> Listing:
    """No items yet: they are numbered as they are proposed. Whatever varies is a factor."""
    named = {find_name(name, space.names): name for name in sources.factors}
    if None in named:
        raise ArmwiseError(
            f'--factors names "{named[None]}", but the levels are of {listing(space.names)}. Fix the name.'
        )
    factors = [replace(factor, name=named.get(factor.name, factor.name)) for factor in space.factors]
    space = replace(space, factors=with_descriptors(factors, described))
    _check_names(space.names, settings)
    none = np.empty(0, dtype=object)
    id_name = free_name("item", [*space.names, *settings.outcome_names])
    cells = dict.fromkeys(space.names, Cells.of(none))
    fixed = tuple(f.name for f in space.factors if f.count == 1 and f.name not in sources.factors)
    return Listing((id_name,), True, none, cells, tuple(map(column_of, space.factors)), space, context=fixed)


def _check_names(used: Sequence[str], settings: Settings) -> None:
    for outcome in (name for name in settings.outcome_names if find_name(name, used)):
        raise ArmwiseError(
            f'"{outcome}" is the outcome, so it cannot also identify or describe the items. '
            "Take it out of --id, --factors and --model."
        )
    for name in own_columns(settings):
        if taken := find_name(name, [*used, *settings.outcome_names]):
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
    table: Table, noun: str, features: tuple[Column, ...], sources: Sources, settings: Settings, priced: bool
) -> Listing:
    """The rows that meet the rules. They keep the numbers that they have in the table."""
    id_names, outcomes = sources.id, settings.outcome_names
    numbered = not id_names or any(name not in table for name in id_names)
    if numbered:
        id_names = (free_name(noun, [*table.names, *outcomes]),)
    ids = np.arange(1, len(table) + 1).astype(str).astype(object) if numbered else table.ids(id_names)
    ignored = [found for name in outcomes if (found := find_name(name, table.names))]
    for name in (name for name in ignored if (table.labels(name) != "").any()):
        warn(f'The column "{name}" in {table.source} is ignored. To use earlier results, give --earlier.')
    for name in filter(None, (find_name(own, table.names) for own in own_columns(settings) if priced)):
        warn(f'The column "{name}" in {table.source} is left off the sheets, which have one of that name.')
    table = replace(table, cells={name: own for name, own in table.cells.items() if name not in ignored})
    space = space_of_rows(
        table, features, sources.require, sources.avoid, outcomes, strict=sources.levels is None
    )
    if not space.allowed.all():
        table, ids = table.take(space.allowed), ids[space.allowed]
        space = replace(Space.of_rows(*read_points(table, features)), rules=space.rules)
    if priced and settings.cost:
        space = replace(space, costs=table.numbers(settings.cost, blank=False))
        table.refuse(space.costs <= 0, settings.cost, "is not a possible cost. Give each run a cost above 0.")
    cells = {name: Cells.of(table.labels(name)) for name in table.names if name not in id_names}
    return Listing(id_names, numbered, ids, cells, features, space)
