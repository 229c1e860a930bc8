"""Results by well, as a list or as a plate reader's grid, joined to the runs of one sheet."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from armwise.core.arrays import Indices, Vector
from armwise.core.errors import ArmwiseError, listing, warn
from armwise.options.search import RecordOptions
from armwise.search.intake.grids import Grid, find_grids
from armwise.search.intake.matching import identifying
from armwise.search.plates import ROW_NAMES, SHAPES, find_wells
from armwise.search.sheets import RUN, WELL
from armwise.search.state.ledger import Ledger
from armwise.search.state.runs import Sheet
from armwise.tables import Reading, Source, Table, as_names, as_text, find_name, read_grids, read_table

_HEADER_LINES = 30
_WELL_NAMES = (WELL, "well position", "well id", "wells", "position")
# A plate is one that was recorded before if this share of its values agree, and that is no chance: the
# odds against count a value that stands once on the plate as one in a thousand.
_AGREEING, _ODDS, _RAREST = 0.75, 1e6, 1e-3


def read_by_well(ledger: Ledger, options: RecordOptions, reading: Reading) -> Table | None:
    """The results with their runs' numbers. None if they have those already, or name no wells."""
    plate, outcomes = ledger.settings.plate, ledger.settings.outcome_names
    table = None
    if plate:
        grids = _grids(options.table, SHAPES[plate], outcomes, reading)
        if grids:
            table = _from_grids(
                _chosen(grids, outcomes, as_names(options.grid)), options.table, plate, reading
            )
        else:
            table = _from_list(ledger, options.table, reading)
    if table is None or not plate:
        if options.sheet is not None and not plate:
            raise ArmwiseError(
                "--sheet is for results by well, but this search has no --plate. Leave it out."
            )
        return None
    table = table.take(np.any([table.texts(name) != "" for name in outcomes if name in table], axis=0))
    wells = find_wells(plate, table.labels(WELL))
    table.refuse(wells < 0, WELL, f"is no well of a plate of {plate}. Fix it, or delete the row.")
    advice = "Record one plate at a time: pick its rows with --where, and give its --sheet."
    table.refuse(pd.Index(wells).duplicated(), WELL, f"is in the table twice. {advice}")
    sheet = _sheet(ledger, options.sheet, table, wells)
    places = _places(sheet, wells)
    if (places < 0).all():
        raise ArmwiseError(f"{table.source} has no result in a well of {sheet.name}. Check it, and --sheet.")
    if (places < 0).any():
        warn(
            f"No run of {sheet.name} is in {listing(table.labels(WELL)[places < 0], 4)}, which are left out."
        )
    return replace(table, cells=table.cells | {RUN: sheet.issued.first_run + places}).take(places >= 0)


def _grids(source: Source, shape: tuple[int, int], outcomes: Sequence[str], reading: Reading) -> list[Grid]:
    if isinstance(source, pd.DataFrame) and len(source) <= shape[1]:
        lettered = not pd.api.types.is_numeric_dtype(source.index)
        lines = [list(map(as_text, line)) for line in source.itertuples(index=lettered)]
        if not source.columns.equals(pd.RangeIndex(source.shape[1])):
            lines.insert(0, [""] * lettered + list(map(as_text, source.columns)))
        pages = {"": lines}
    else:
        pages = read_grids(source, **reading)
    # The settings on a filled sheet can look like a grid.
    headers = (
        line
        for lines in pages.values()
        for line in lines[:_HEADER_LINES]
        if find_name(RUN, line) or find_name(WELL, line)
    )
    if any(find_name(name, line) for line in headers for name in outcomes):
        return []
    return [
        replace(grid, name=f"{page}: {grid.name}".strip(": ") if len(pages) > 1 else grid.name)
        for page, lines in pages.items()
        for grid in find_grids(lines, shape)
    ]


def _chosen(grids: list[Grid], outcomes: Sequence[str], asked: Sequence[str]) -> dict[str, Grid]:
    """The grid of each outcome: the one that --grid names, or that bears its name, or the only one."""
    shown = "; ".join(f'{number} "{grid.name}"'.removesuffix(' ""') for number, grid in enumerate(grids, 1))

    def named(name: str) -> Grid | None:
        exact = [grid for grid in grids if find_name(name, [grid.name])]
        close = exact or [grid for grid in grids if find_name(name, re.split(r"\s*:\s*", grid.name)[:1])]
        return close[0] if len(close) == 1 else None

    chosen = {} if asked else {name: grid for name in outcomes if (grid := named(name))}
    for text in asked:
        owner = next((name for name in outcomes if text.casefold().startswith(f"{name.casefold()}=")), None)
        name = text if owner is None else text[len(owner) + 1 :]
        grid = named(name) or {str(number): grid for number, grid in enumerate(grids, 1)}.get(name)
        if grid is None:
            raise ArmwiseError(
                f'--grid "{text}" is not one of the grids, which are {shown}. Give its number.'
            )
        chosen[owner or outcomes[0]] = grid
    if not chosen and len(grids) == len(outcomes) == 1:
        return {outcomes[0]: grids[0]}
    if not chosen:
        option = "--grid N" if len(outcomes) == 1 else f'--grid "{outcomes[0]}=N", once for each outcome'
        raise ArmwiseError(f"The results have these grids: {shown}. Say which to record, with {option}.")
    return chosen


def _from_grids(grids: dict[str, Grid], source: Source, plate: int, reading: Reading) -> Table:
    what = "the data frame" if isinstance(source, pd.DataFrame) else str(source)
    for grid in grids.values():
        if (
            grid.shape != SHAPES[plate]
            and grid.shape in SHAPES.values()
            and len(grid.cells) >= 24
            and "A1" in grid.cells
        ):
            raise ArmwiseError(
                f"{what} holds a plate of {len(grid.cells)} wells, but this search's have {plate}. If it is "
                "one corner of the plate, give the results as a list of wells."
            )
    lines = {well: line for grid in reversed(grids.values()) for well, (_, line) in grid.cells.items()}
    cells = {name: [grid.cells.get(well, ("", 0))[0] for well in lines] for name, grid in grids.items()}
    table = read_table(
        pd.DataFrame({WELL: list(lines)} | cells), rest=True, what=what, shared=True, **reading
    )
    return replace(table, lines=np.array([lines[well] for well in table.labels(WELL)]))


def _from_list(ledger: Ledger, source: Source, reading: Reading) -> Table | None:
    settings = ledger.settings
    known = [RUN, *settings.outcome_names, *settings.covariates, *identifying(ledger.catalog.probes)]
    places = [name for name in (*_WELL_NAMES, "row", "column", "col") if not find_name(name, known)]
    table = read_table(source, optional=[*known, *places], rest=True, what="the data frame", **reading)
    name, column = (
        next((n for n in names if n in places and n in table), None)
        for names in (_WELL_NAMES, ("column", "col"))
    )
    if RUN in table or not (name or (column and "row" in table)):
        return None
    if name:
        wells = table.labels(name)
    else:
        letters = {str(number): letter for number, letter in enumerate(ROW_NAMES, 1)}
        wells = np.array([letters.get(row, row) for row in table.labels("row")], object) + table.labels(
            column or ""
        )
    cells = {name: own for name, own in table.cells.items() if name in known} | {WELL: wells}
    if not any(name in table for name in settings.outcome_names):
        others = [name for name in table.names if name not in (*known, *places)]
        value = others[0] if len(others) == 1 else find_name("value", others)
        if value is None or len(settings.outcomes) > 1:
            raise ArmwiseError(
                f"{table.source} has no column {listing(settings.outcome_names)}. Give that name to the "
                f"column of results{f', among {listing(others)}' if others else ''}."
            )
        cells[settings.outcome] = table.cells[value]
    return replace(table, cells=cells)


def _sheet(ledger: Ledger, number: int | None, table: Table, wells: Indices) -> Sheet:
    """The sheet asked for; or the one that has these very results; or the only one that is open."""
    sheets = {sheet.number: sheet for sheet in ledger.sheets if sheet.issued.wells is not None}
    if number is not None:
        if number not in sheets:
            raise ArmwiseError(
                f"There is no sheet {number}. The sheets are {listing(sheets) or 'yet to come'}."
            )
        return sheets[number]
    given = [(place, name) for place, name in enumerate(ledger.settings.outcome_names) if name in table]
    values = table.parse(given[0][1])[0]
    held = {number: _held(ledger, sheet, wells, given[0][0]) for number, sheet in sheets.items()}
    resent = [number for number, own in held.items() if _same_plate(values, own)]
    waiting = [number for number, sheet in sheets.items() if ledger.runs.blank[sheet.rows].any()]
    if len(ledger.settings.outcomes) > 1:
        # A sheet is also open for an outcome that none of its runs has yet.
        waiting = [number for number, own in held.items() if number in waiting or np.isnan(own).all()]
    likely = resent or waiting or list(sheets)
    if len(likely) != 1:
        among = (
            f"It could be sheet {' or '.join(map(str, likely))}: give --sheet."
            if likely
            else "Run `next` first."
        )
        raise ArmwiseError(f"{table.source} has wells, but does not say which sheet they hold. {among}")
    return sheets[likely[0]]


def _places(sheet: Sheet, wells: Indices) -> Indices:
    assert sheet.issued.wells is not None
    return np.asarray(pd.Index(sheet.issued.wells).get_indexer(pd.Index(wells)))


def _held(ledger: Ledger, sheet: Sheet, wells: Indices, outcome: int) -> Vector:
    return np.append(ledger.runs.values[sheet.rows, outcome], np.nan)[_places(sheet, wells)]


def _same_plate(values: Vector, held: Vector) -> bool:
    both = ~np.isnan(values) & ~np.isnan(held)
    values, agree = values[both], np.isclose(values[both], held[both], rtol=1e-9, atol=0)
    _, which, counts = np.unique(values, return_inverse=True, return_counts=True)
    chances = np.maximum((counts[which] - 1) / max(len(values) - 1, 1), _RAREST)
    surprise = -np.log(chances)
    return bool(surprise[agree].sum() >= max(np.log(_ODDS), _AGREEING * surprise.sum()))
