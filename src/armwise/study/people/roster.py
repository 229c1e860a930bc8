"""Read people from a table: ids, covariates, strata, clusters and the arms open to them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from armwise.core.arrays import Indices, Mask
from armwise.core.errors import listing, warn
from armwise.study.ledger import Ledger
from armwise.study.settings import Roster, Settings
from armwise.tables import Column, Table, match_labels, read_columns, split_ids


def named(*names: str | None) -> tuple[str, ...]:
    """The names that were given, once each."""
    return tuple(dict.fromkeys(name for name in names if name))


def read_roster(settings: Settings, columns: Sequence[Column], table: Table, ids: NDArray[Any]) -> Roster:
    """Strata and clusters that the table lacks are left blank, and every arm is then open."""
    blank = np.full(len(table), "", dtype=object)
    values = {name: table.labels(name) if name in table else blank for name in settings.strata}
    clusters = blank
    if settings.cluster and settings.cluster in table:
        clusters = table.labels(settings.cluster)
        if (clusters == "").any():
            text = "the cell is blank. Everyone needs a cluster; someone alone can have a label of their own."
            raise table.error(int(np.argmax(clusters == "")), settings.cluster, text)
    return Roster(ids, values | read_columns(columns, table), _available(settings, table), clusters)


def differing(one: Roster, other: Roster) -> dict[str, Mask]:
    """For each thing known of a person, the rows in which two rosters of one length disagree."""
    return {
        **{name: ~_same(values, other.values[name]) for name, values in one.values.items()},
        "cluster": one.clusters != other.clusters,
        "eligible arms": (one.available != other.available).any(axis=1),
    }


def distinct(table: Table, roster: Roster) -> tuple[Roster, Indices]:
    """Each person once, and each row's place among them. Rows of one id that disagree are refused."""
    places, ids = pd.factorize(roster.ids)
    if len(ids) == len(roster):
        return roster, places
    once = roster.take(first_rows(places))
    for name, rows in differing(roster, once.take(places)).items():
        refuse_conflict(table, roster.ids, rows, name)
    return once, places


def strata_codes(settings: Settings, roster: Roster) -> tuple[Indices, list[str]]:
    """Each person's stratum, and each stratum's values in lower case, a line for each column."""
    parts = [roster.values[name] for name in settings.strata]
    combined = np.zeros(len(roster), dtype=np.int64)
    for part in parts:
        codes, levels = pd.factorize(part, use_na_sentinel=False)
        combined = pd.factorize(combined * len(levels) + codes)[0]
    names = ["\n".join(str(part[row]).casefold() for part in parts) for row in first_rows(combined)]
    merged, distinct = pd.factorize(np.array(names, dtype=object))
    return merged[combined], distinct.tolist()


def first_rows(places: Indices) -> Indices:
    return np.unique(places, return_index=True)[1]


def refuse_conflict(table: Table, ids: NDArray[Any], rows: Mask, name: str) -> None:
    if rows.any():
        row = int(np.argmax(rows))
        raise table.error(
            row,
            None,
            f'id "{ids[row]}" is on an earlier row too, which differs in "{name}". Keep one row for each '
            "person; if the table has a row for each visit, choose one visit with --where COLUMN=VALUE.",
        )


def tell_unusual(columns: Sequence[Column], roster: Roster) -> None:
    """Nobody is refused an arm for a blank or a new category, but the user should know."""
    for column in columns:
        values = roster.values[column.name]
        unusual = column.unusual(values)
        if not unusual.any():
            continue
        blank = is_blank(values)
        if blank.any():
            warn(f'"{column.name}" is blank for {_who(roster, blank)}. A blank is no bar to any arm.')
        if (new := unusual & ~blank).any():
            warn(
                f'"{column.name}" has a category not seen before, {listing(pd.unique(values[new]), 3)}, '
                f"for {_who(roster, new)}. It is treated as the average category."
            )


def is_blank(values: NDArray[Any]) -> Mask:
    blank: Mask = values == "" if values.dtype == object else np.isnan(values)
    return blank


def text_frame(columns: dict[str, NDArray[Any]]) -> pd.DataFrame:
    """A frame in which labels are strings, even when there are no rows."""
    return pd.DataFrame(
        {
            name: pd.array(cells, dtype="str") if cells.dtype == object else cells
            for name, cells in columns.items()
        },
        copy=False,
    )


def arm_frame(settings: Settings, ids: NDArray[Any], arms: Indices, **more: NDArray[Any]) -> pd.DataFrame:
    """The ids, the arms and any `more` columns. A factor of a factorial trial has a column of its own."""
    labels = split_ids(settings.arms.names, settings.arms.headers)
    given = {name: part[arms] for name, part in labels.items()}
    return text_frame(split_ids(ids, settings.id) | given | more)


def roster_frame(ledger: Ledger, roster: Roster) -> pd.DataFrame:
    """The people under the user's own column names, as `assign` would read them."""
    settings = ledger.settings
    names = named(*settings.covariates, *settings.strata)
    columns = split_ids(roster.ids, settings.id)
    columns |= {name: roster.values[name] for name in names if name not in columns}
    if settings.cluster:
        columns.setdefault(settings.cluster, roster.clusters)
    if settings.eligible:
        lists, codes = np.unique(roster.available, axis=0, return_inverse=True)
        texts = [";".join(np.array(ledger.arms)[allowed]) for allowed in lists]
        columns[settings.eligible] = np.array(texts, dtype=object)[codes]
    return text_frame(columns)


def _who(roster: Roster, rows: Mask) -> str:
    number = int(rows.sum())
    return f"{'id' if number == 1 else f'{number:,} people:'} {listing(roster.ids[rows], 3)}"


def _same(one: NDArray[Any], other: NDArray[Any]) -> Mask:
    if one.dtype == object:
        return np.asarray(one == other)
    # Stata's single precision, or a spreadsheet's fifteen digits, does not make another person.
    return np.asarray(np.isclose(one, other, rtol=2e-7, atol=0.0, equal_nan=True))


def _available(settings: Settings, table: Table) -> Mask:
    name, arms = settings.eligible, settings.arms.names
    if name is None or name not in table:
        return np.ones((len(table), len(arms)), dtype=bool)
    codes, lists = pd.factorize(table.labels(name))
    available = np.zeros((len(lists), len(arms)), dtype=bool)
    for code, text in enumerate(lists):
        labels = [label.strip() for label in text.split(";") if label.strip()]
        listed = match_labels(np.array(labels, dtype=object), arms)
        if (listed < 0).any():
            fault = f'"{labels[np.argmin(listed)]}" is not an arm'
            advice = f'List the arms that this person may get, out of {listing(arms)}, with ";" between them.'
            raise table.error(int(np.argmax(codes == code)), name, f"{fault}. {advice}")
        available[code, listed if labels else slice(None)] = True
        if not labels:
            warn(f'{table.source}: where "{name}" is blank, every arm is taken to be open.')
    return available[codes]
