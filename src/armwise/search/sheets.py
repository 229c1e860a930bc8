"""A sheet as the user gets it."""

from typing import Any

import numpy as np
import pandas as pd

from armwise.journal.runs import Issued
from armwise.search.plates import well_names
from armwise.search.setup.catalog import Listing
from armwise.search.setup.settings import Settings
from armwise.tables import find_name

RUN, WELL, COUNT, SHARE, N, SD = "run", "well", "count", "share", "n", "sd"


def own_columns(settings: Settings) -> list[str]:
    """The names that this search's sheets need for themselves."""
    return [RUN, *([WELL] if settings.plate else []), *([COUNT, SHARE, N, SD] if settings.totals else [])]


def sheet_frame(issued: Issued, probes: Listing, settings: Settings) -> pd.DataFrame:
    before: dict[str, Any] = {RUN: issued.first_run + np.arange(len(issued.probes))}
    if settings.plate:
        before[WELL] = [] if issued.wells is None else well_names(settings.plate, issued.wells)
    after: dict[str, Any] = {settings.outcome: np.full(len(issued.probes), np.nan)}
    if issued.counts is not None:
        after = {COUNT: issued.counts, SHARE: issued.counts / max(issued.counts.sum(), 1)} | after
        after |= {} if settings.binary else {SD: np.nan, N: np.nan}
    own = [*own_columns(settings), *after]
    columns = {name: cells for name, cells in probes.table(issued.probes).items() if not find_name(name, own)}
    return pd.DataFrame(before | columns | after)
