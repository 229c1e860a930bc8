"""A sheet as the user gets it."""

from typing import Any

import numpy as np
import pandas as pd

from armwise.core.arrays import Indices
from armwise.journal.searches import Cases, Settings, Sheet
from armwise.search.plates import well_names
from armwise.search.setup.catalog import Listing
from armwise.tables import find_name

RUN, WELL, COUNT, SHARE, N, SD = "run", "well", "count", "share", "n", "sd"


def own_columns(settings: Settings) -> list[str]:
    """The names that this search's sheets need for themselves."""
    return [RUN, *([WELL] if settings.plate else []), *([COUNT, SHARE, N, SD] if settings.totals else [])]


def sd_columns(settings: Settings) -> list[str]:
    """The column of each outcome's sd, in a table of totals."""
    return [SD, *(f"{name}_{SD}" for name in settings.outcome_names[1:])]


def case_columns(cases: Cases | None, rows: Indices | None) -> dict[str, Any]:
    return {name: cells[rows] for name, cells in cases.columns.items()} if cases and rows is not None else {}


def sheet_frame(issued: Sheet, probes: Listing, settings: Settings, cases: Cases | None) -> pd.DataFrame:
    before: dict[str, Any] = {RUN: issued.first_run + np.arange(len(issued.points))}
    if settings.plate:
        before[WELL] = [] if issued.wells is None else well_names(settings.plate, issued.wells)
    after: dict[str, Any] = {}
    blanks = [*settings.covariates, *settings.outcome_names]
    if issued.counts is not None:
        after, blanks = (
            {COUNT: issued.counts, SHARE: issued.counts / max(issued.counts.sum(), 1)},
            settings.outcome_names,
        )
        if settings.outcomes[0].family != "binary":
            blanks = [name for pair in zip(blanks, sd_columns(settings), strict=True) for name in pair] + [N]
    after |= {name: np.full(len(issued.points), np.nan) for name in blanks}
    own = [*own_columns(settings), *after]
    columns = {name: cells for name, cells in probes.table(issued.points).items() if not find_name(name, own)}
    return pd.DataFrame(before | columns | case_columns(cases, issued.cases) | after)
