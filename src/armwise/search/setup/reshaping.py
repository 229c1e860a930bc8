"""What `amend` does to the space: other levels or items, and further rules."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod

import numpy as np
import pandas as pd

from armwise.core.arrays import Indices
from armwise.core.errors import ArmwiseError, listing, warn
from armwise.options.search import AmendOptions
from armwise.search.setup.catalog import Catalog, Listing
from armwise.search.setup.dropping import without_named
from armwise.search.setup.items import Sources, as_sources, read_catalog, space_to_search
from armwise.search.setup.levels import with_descriptors
from armwise.search.setup.merging import ruled, with_listed_items, with_open_space
from armwise.search.state.ledger import Ledger
from armwise.space import is_range, parse_requirements, parse_rules
from armwise.tables import (
    Encoder,
    Reading,
    Table,
    as_names,
    check_reading,
    find_name,
    parse_formula,
    read_table,
)
from armwise.tables.spaces import Levels, read_levels


def reshaped(ledger: Ledger, options: AmendOptions) -> tuple[Catalog | None, Indices]:
    """The new catalog, if dropping rows is not all that changes; and the listed rows that are dropped."""
    old, outcomes = ledger.catalog.without(ledger.dropped), ledger.settings.outcome_names
    reading = options.reading | Reading(usual_decimal=ledger.settings.decimal)
    new, tables = _with_rules(ledger, old, options), list[Table]()
    if options.items is not None or options.levels is not None:
        new, tables = _with_space(ledger, new, options, reading)
    described = [
        read_table(own, rest=True, what="the descriptors", shared=True, **reading)
        for own in as_sources(options.descriptors)
    ]
    check_reading(tables + described, options.reading)
    items = new.items
    if described and ledger.settings.kind != "factors":
        raise ArmwiseError("--descriptors describe the levels of --factors, which this search has not.")
    items = items.with_factors(with_descriptors(items.space.factors, described))
    if not described:
        _warn_of_undescribed(old.items, items)
    if options.require or options.avoid:
        parse_rules(
            [text for text in new.require if text not in old.require],
            [text for text in new.avoid if text not in old.avoid],
            items.all_factors(),
            outcomes,
        )
    items, ids = without_named(items, as_names(options.drop))
    if (items.space.factors, new.require, new.avoid) != (
        old.item_space.factors,
        old.require,
        old.avoid,
    ) or tables:
        items = ruled(items, new.require, new.avoid, outcomes)
    new = replace(new, items=items).without(ids)
    if new.item_space.complete and not new.item_space.allowed.any():
        raise ArmwiseError("That would drop every item. Keep at least one.")
    gone = np.flatnonzero(old.item_space.allowed & ~new.item_space.allowed[: len(old.items)])
    dropped = gone if new.item_space.complete else np.intersect1d(gone, ids)
    return None if _same(old.without(dropped), new) and not described else new, dropped


def _with_rules(ledger: Ledger, old: Catalog, options: AmendOptions) -> Catalog:
    """Rules add to those in force. With a new space, they replace those of their kind."""
    settings, require, avoid = ledger.settings, as_names(options.require), as_names(options.avoid)
    anew = options.items is not None or options.levels is not None
    if (require or avoid or anew) and old.separate_probes is not None:
        raise ArmwiseError("A search with --probes cannot change its space. You can --drop items.")
    standing = [rule.text for rule in settings.requirements]
    fresh = [text for text in require if text not in standing]
    if fresh and parse_requirements(fresh, settings.outcome_names, old.items.all_factors()):
        raise ArmwiseError(
            "A condition on an outcome is part of the question, which cannot change. Start a new search, and "
            "give it this one's export as --earlier."
        )

    def rules(held: tuple[str, ...], given: tuple[str, ...]) -> tuple[str, ...]:
        lifted = [text for text in held if text not in (*given, *standing)] if anew and given else []
        if lifted:
            warn(f"The new space is not held to {listing(lifted)}. To keep that, give it again with amend.")
        return tuple(text for text in dict.fromkeys(held + given) if text not in lifted)

    return replace(old, require=rules(old.require, require), avoid=rules(old.avoid, avoid))


def _with_space(
    ledger: Ledger, old: Catalog, options: AmendOptions, reading: Reading
) -> tuple[Catalog, list[Table]]:
    if options.items is not None and options.levels is not None:
        raise ArmwiseError("Give either --items or --levels, not both.")
    settings, items = ledger.settings, old.items
    own = [column for column in items.features if column.name not in (*items.positions, *items.context)]
    sources = Sources(
        items=options.items,
        levels=None,
        probes=None,
        descriptors=(),
        id=() if items.numbered else items.id_names,
        model=old.model,
        factors=() if old.model else tuple(column.name for column in own),
        sequence=items.sequence,
        categorical=tuple(column.name for column in own if column.levels is not None),
    )
    written, tables = None, []
    if options.levels is not None:
        levels = _levels(
            old, read_levels(options.levels, sources.categorical, settings.outcome_names, **reading)
        )
        space = space_to_search(
            levels, replace(sources, require=old.require, avoid=old.avoid), settings, strict=False
        )
        written, tables = levels.written, [levels.table]
        if not space.complete:
            return replace(old, items=with_open_space(items, space.factors), levels=written), tables
        sources, reading = replace(sources, items=pd.DataFrame(levels.typed(space.points))), {}
    new, read = read_catalog(sources, settings, **reading)
    run = np.isin(np.arange(len(items)), np.r_[ledger.runs.points, ledger.results.points])
    items = with_listed_items(items, new.items, run)
    if back := [row for row in ledger.dropped if items.space.allowed[row]]:
        warn(f"The new space brings back {listing(items.ids[back], 4)}. If that is not meant, --drop again.")
    encoder = old.encoder
    if old.model and items.features != old.items.features:
        encoder = Encoder.fit(parse_formula(old.model, items.feature_names), items.features)
    return replace(old, items=items, encoder=encoder, levels=written), tables or read


def _levels(old: Catalog, given: Levels) -> Levels:
    """The given levels. The other factors keep theirs, but for those dropped."""
    items = old.items
    columns = [*(() if items.numbered else items.id_names), *items.cells]
    held = {find_name(name, columns) or name: texts for name, texts in (old.levels or _grid(items)).items()}
    named = {find_name(factor.name, columns) or factor.name: factor for factor in given.factors}
    for name, factor in named.items():
        changed = set(given.written[factor.name]) != set(held.get(name, ()))
        if held and changed and name not in (items.feature_names or held) and name != items.sequence:
            raise ArmwiseError(
                f'The results so far say nothing of "{name}", so it cannot become a factor or change. Start '
                "a new search, and give it this one's export as --earlier."
            )
        if factor.labels is not None and len(factor.labels) == 1 and is_range(factor.labels[0]):
            raise ArmwiseError(f'"{name}" holds labels, so it cannot become a range. List its levels.')
    if missing := [name for name in items.setting_names if name not in (*named, *held, *items.positions)]:
        raise ArmwiseError(f"The items are no grid, so {listing(missing)} needs levels too. Or give --items.")
    spellings = {name: given.spellings[factor.name] for name, factor in named.items()}
    if kept := {name: _left(items, name, texts) for name, texts in held.items() if name not in named}:
        others = read_levels(kept, [f.name for f in items.space.factors if f.categorical], decimal=".")
        named, spellings = named | dict(zip(kept, others.factors, strict=True)), spellings | others.spellings
    return Levels(given.table, tuple(replace(named[name], name=name) for name in held | named), spellings)


def _grid(items: Listing) -> dict[str, tuple[str, ...]]:
    """The levels of a list that holds every combination of them, and else nothing."""
    rows = np.flatnonzero(items.space.allowed)
    levels = {name: tuple(pd.unique(own.text(rows))) for name, own in items.cells.items()}
    return levels if items.numbered and prod(map(len, levels.values())) == len(rows) else {}


def _left(items: Listing, name: str, texts: Sequence[str]) -> list[str]:
    """The levels that have not been dropped."""
    if is_range(texts[0]):
        return list(texts)
    if not items.space.complete:
        own = (list(map(f.text, f.grid())) for f in items.space.factors if f.name == name)
        return next(own, list(texts))
    cells = items.text(np.arange(len(items)))[name]
    gone = set(cells) - set(cells[items.space.allowed])
    return [text for text in texts if text not in gone]


def _warn_of_undescribed(old: Listing, new: Listing) -> None:
    for before, after in zip(old.space.factors, new.space.factors, strict=True):
        if before.descriptors is not None and (labels := (after.labels or ())[len(before.labels or ()) :]):
            warn(f"{listing(labels)} has the average descriptors until `amend --descriptors` gives its own.")


def _same(old: Catalog, new: Catalog) -> bool:
    before, after = old.item_space, new.item_space
    if (old.require, old.avoid, before.complete, len(before)) != (
        new.require,
        new.avoid,
        after.complete,
        len(after),
    ):
        return False
    rows = np.flatnonzero(after.allowed)
    shown = [
        {name: own.tolist() for name, own in catalog.items.text(rows).items()}
        for catalog in (old, new)
        if old.items.cells is not new.items.cells
    ]
    return (
        (before.complete or before.factors == after.factors)
        and np.array_equal(before.allowed, after.allowed)
        and np.array_equal(before.costs, after.costs)
        and shown[:1] == shown[1:]
    )
