"""`start`: check the options, read the tables, and write a search's first entries."""

from dataclasses import replace

import numpy as np

from armwise.core import limits
from armwise.core.errors import ArmwiseError
from armwise.journal import Journal, searches
from armwise.journal.columns import recast
from armwise.journal.search_formats import LAYOUT
from armwise.options.search import StartOptions
from armwise.search.intake.earlier import read_earlier, record_earlier
from armwise.search.intake.values import remember_missing
from armwise.search.setup.catalog import Catalog
from armwise.search.setup.engines import check_support
from armwise.search.setup.items import Sources, as_sources, read_catalog
from armwise.search.setup.settings import settings_of, with_items
from armwise.search.sheets import own_columns
from armwise.search.state.ledger import Ledger
from armwise.search.state.replay import Replay
from armwise.space import parse_requirements
from armwise.tables import Table, as_names, as_text, check_reading, find_name, free_name, read_table


def start(options: StartOptions) -> Replay:
    Journal.refuse_existing(options.path)
    settings = settings_of(options)
    sources = _sources(options)
    catalog, tables = read_catalog(sources, settings, **options.reading)
    columns = catalog.items.all_factors() if sources.require else ()
    requirements = parse_requirements(sources.require, settings.outcome_names, columns)
    settings = replace(
        with_items(settings, options, catalog),
        requirements=recast(requirements, tuple[searches.Requirement, ...]),
    )
    if settings.control is None and any(requirement.control for requirement in requirements):
        raise ArmwiseError("--require compares with the control, but there is none. Name it with --control.")
    check_support(settings, cases=options.cases is not None)
    cases = _read_cases(options, settings, catalog, tables)
    campaign = None
    if options.earlier is not None:
        campaign = read_earlier(options.earlier, catalog, settings, cases, options.reading)
        catalog, tables = campaign.catalog, [*tables, campaign.table]
    with Journal.create(options.path, LAYOUT) as journal:
        journal.append("start", settings)
        journal.append("catalog", catalog.store())
        if cases is not None:
            journal.append("cases", cases)
        ledger = Ledger(journal)
        reading = remember_missing(ledger, options.reading, correct=True)
        if campaign is not None:
            record_earlier(ledger, campaign)
        check_reading(tables, reading)
        replay = Replay(ledger.refreshed())
        _ = replay.loop.engine  # Whatever the statistics refuse is refused before the file is kept.
    return replay


def _sources(options: StartOptions) -> Sources:
    return Sources(
        items=options.items,
        levels=options.levels,
        probes=options.probes,
        descriptors=as_sources(options.descriptors),
        id=as_names(options.id),
        model=options.model,
        factors=as_names(options.factors),
        sequence=options.sequence,
        categorical=as_names(options.categorical),
        require=as_names(options.require),
        avoid=as_names(options.avoid),
    )


def _read_cases(
    options: StartOptions, settings: searches.Settings, catalog: Catalog, tables: list[Table]
) -> searches.Cases | None:
    """Without --case, cases are named by the first column if its cells all differ, and else numbered."""
    if options.cases is None:
        if options.case is not None:
            raise ArmwiseError("--case names a column of --cases. Give that table too.")
        return None
    named = [] if options.case is None else [as_text(options.case)]
    table = read_table(options.cases, named, rest=True, what="the cases", shared=True, **options.reading)
    limits.check(len(table), limits.ITEMS, "cases")
    tables.append(table)
    taken = [*own_columns(settings), *settings.outcome_names, *catalog.items.id_names, *catalog.items.cells]
    name = named[0] if named else table.names[0]
    if named and find_name(name, taken):
        raise ArmwiseError(f'--case is "{name}", but sheets have another column of that name. Rename one.')
    labels = table.labels(name)
    if named or (len(set(labels) - {""}) == len(table) and not find_name(name, taken)):
        columns = {name: table.ids([name])}
    else:
        numbers = np.arange(1, len(table) + 1).astype(str).astype(object)
        columns = {free_name("case", [*taken, *table.names]): numbers}
    for other in table.names:
        if other not in columns and not find_name(other, settings.outcome_names):
            columns[free_name(other, [*taken, *columns])] = table.labels(other)
    return searches.Cases(columns)
