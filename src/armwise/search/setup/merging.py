"""Put a new space in the place of a search's own, so that every row keeps its number and its results."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from armwise.core.arrays import Indices, Mask, Matrix
from armwise.core.errors import ArmwiseError, listing, warn
from armwise.search.intake.matching import read_settings
from armwise.search.setup.catalog import Cells, Listing
from armwise.search.setup.levels import with_letters
from armwise.space import Factor, Space, parse_rules
from armwise.tables import Labels, match_labels
from armwise.tables.spaces import space_of_rows

_START_ANEW = "start a new search, and give it this one's export as --earlier"


def with_open_space(old: Listing, factors: Sequence[Factor]) -> Listing:
    """With these levels and ranges, and no list. `ruled` then says which of the old rows are allowed."""
    given = {factor.name: factor for factor in factors}
    _refuse_new_factors(old, [factor.name for factor in factors if factor.count > 1])
    if missing := [name for name in old.setting_names if name not in given]:
        raise ArmwiseError(f"The new levels lack {listing(missing)}. Give levels for every factor.")
    new = old.with_factors(
        [_recoded(own, given[own.name]) if own.name in given else own for own in old.space.factors]
    )
    return replace(new, space=replace(new.space, complete=False, allowed=np.ones(len(old), dtype=bool)))


def ruled(old: Listing, require: Sequence[str], avoid: Sequence[str], outcomes: Sequence[str]) -> Listing:
    """Under these rules. No row that was dropped comes back."""
    if not old.space.complete:
        return replace(
            old, space=old.space.under(parse_rules(require, avoid, old.space.factors, outcomes, strict=False))
        )
    rows = np.flatnonzero(old.space.allowed)
    if not len(rows):
        return old
    judged = space_of_rows(old.as_table().take(rows), old.features, require, avoid, outcomes, strict=False)
    space = replace(old.space, rules=judged.rules)
    return replace(old, space=space.without(rows[~judged.allowed]))


def _refuse_new_factors(old: Listing, names: Sequence[str]) -> None:
    if extra := [name for name in names if name not in old.feature_names or name in old.context]:
        raise ArmwiseError(
            f"The results so far say nothing of {listing(extra)}, so it cannot become a factor. Leave it "
            f"out, or {_START_ANEW}."
        )


def _recoded(old: Factor, new: Factor) -> Factor:
    """The new levels, under the old one's codes."""
    if old.labels is None and new.labels is None:
        return new
    if old.labels is None or new.labels is None:
        raise ArmwiseError(
            f'"{old.name}" has held {"labels" if old.categorical else "numbers"}, and must go on doing so. '
            f"Fix its levels, or {_START_ANEW}."
        )
    names = np.array([new.text(level) for level in new.grid()], dtype=object)
    grown = old.with_labels(names[match_labels(names, old.labels) < 0])
    return grown.with_levels(match_labels(names, grown.labels or ()).tolist())


def with_listed_items(old: Listing, new: Listing, run: Mask) -> Listing:
    """The old rows, allowed only if `new` has them, then its others. Rows that were `run` keep their cost."""
    _refuse_new_factors(old, new.feature_names)
    table = new.as_table()
    if old.sequence is not None:
        table = with_letters(table, old.sequence, old.positions)
    old, settings = read_settings(table, old)
    rows = _same_rows(old, new, settings)
    known, fresh = rows >= 0, np.flatnonzero(rows < 0)
    if len(changed := new.ids[known][(old.settings[rows[known]] != settings[known]).any(axis=1)]):
        raise ArmwiseError(
            f"The search knows {listing(changed, 4)} with other settings. Give a changed item a new id."
        )
    rows[fresh] = len(old) + np.arange(len(fresh))
    size = len(old) + len(fresh)
    costs, kept = np.append(old.costs, new.costs[fresh]), np.append(run, np.zeros(len(fresh), bool))[rows]
    if (costs[rows] != new.costs)[kept].any():
        warn("Items that have been run keep their cost, since what was spent is counted from it.")
    costs[rows[~kept]] = new.costs[~kept]
    factors = tuple(
        f.with_levels(np.unique(own)) for f, own in zip(old.space.factors, settings.T, strict=True)
    )
    space = Space(factors, np.vstack([old.settings, settings[fresh]]), np.isin(np.arange(size), rows), costs)
    cells = {}
    for name in dict.fromkeys([*old.cells, *(name for name in new.cells if name not in old.positions)]):
        texts: Labels = np.full(size, "", dtype=object)
        if name in old.cells:
            texts[: len(old)] = old.cells[name].text(np.arange(len(old)))
        if name in new.cells:
            texts[rows] = new.cells[name].text(np.arange(len(new)))
        elif name in table:
            texts[rows] = table.labels(name)
        cells[name] = Cells.of(texts)
    ids = old.next_numbers(len(fresh)) if old.numbered else new.ids[fresh]
    return replace(old, ids=np.concatenate([old.ids, ids]), cells=cells, space=space)


def _same_rows(old: Listing, new: Listing, settings: Matrix) -> Indices:
    """Each new row's old one, or -1: by id, or else by settings, with equal rows paired in order."""
    if not old.numbered:
        # Exactly, where the table itself has the old spelling too.
        rows = match_labels(new.ids, old.ids)
        return np.where((rows < 0) | (old.ids[rows] == new.ids) | ~np.isin(old.ids[rows], new.ids), rows, -1)
    if old.features:
        keys = old.settings, settings
    else:
        if missing := [name for name in old.cells if name not in new.cells]:
            raise ArmwiseError(
                f"The items have no ids, so they are known by their columns. Add {listing(missing)}."
            )
        keys = (
            np.column_stack([own.codes for own in old.cells.values()]).astype(float),
            np.column_stack(
                [
                    match_labels(new.cells[name].labels, own.labels)[new.cells[name].codes]
                    for name, own in old.cells.items()
                ]
            ).astype(float),
        )
    before, after = (_counted(pd.DataFrame(own)) for own in keys)
    return before.get_indexer(after)


def _counted(keys: pd.DataFrame) -> pd.MultiIndex:
    return pd.MultiIndex.from_frame(keys.assign(nth=keys.groupby(list(keys.columns)).cumcount()))
