"""Which probe a row of a user's table speaks of."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from armwise.core.arrays import Indices, Mask, Matrix
from armwise.core.errors import ArmwiseError, listing
from armwise.search.setup.catalog import Listing
from armwise.search.setup.levels import with_letters
from armwise.tables import Labels, Table, match_labels
from armwise.tables.spaces import read_points

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = re.compile(rf"\d+[-/.]\d+[-/.]\d+([ t][\d:]+)?|\d+[- ]{_MONTH}([- ]\d+)?|{_MONTH}[- ]\d+")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}([,.'’\s])\d{3}(\1\d{3})*([.,]\d+)?")
_READ_AS_DATE = re.compile(rf"\d+([-/.]\d+){{1,2}}|\d+[- ]?{_MONTH}([- ]?\d+)?|{_MONTH}[- ]?\d+")


def identifying(probes: Listing) -> list[str]:
    """The columns that say which probe a row is."""
    return list(dict.fromkeys([*probes.id_names, *probes.setting_names]))


def locate(table: Table, probes: Listing) -> Indices:
    """Each row's probe, or -1. It is found by its id, or by its settings if those say otherwise."""
    found, unnamed = np.full(len(table), -1), np.ones(len(table), dtype=bool)
    names = probes.setting_names or list(probes.cells)
    has_id, has_settings = (
        bool(part) and all(map(table.__contains__, part)) for part in (probes.id_names, names)
    )
    if not has_id and not has_settings:
        raise ArmwiseError(
            f"{table.source} does not say which item each row is. "
            f"It needs the column {listing(probes.id_names)}, as on a sheet."
        )
    if has_id:
        unnamed = np.all([table.texts(name) == "" for name in probes.id_names], axis=0)
        found[~unnamed] = match_labels(table.take(~unnamed).ids(probes.id_names, unique=False), probes.ids)
        named = np.flatnonzero(found >= 0)
        for _, _, wrong in _differences(table.take(named), probes, found[named]):
            found[named[wrong]], unnamed[named[wrong]] = -1, True
    if has_settings and unnamed.any():
        found[unnamed] = _by_settings(table.take(unnamed), probes, names)
    return found


def require(table: Table, probes: Listing) -> Indices:
    """Each row's probe. Refuses a row that names none, or two."""
    found = locate(table, probes)
    if (found < 0).any():
        raise table.error(
            int(found.argmin()),
            probes.id_names[0] if probes.id_names[0] in table and not probes.features else None,
            f"this is none of the search's items, which are {listing(probes.ids, 4)}. Fix its id or its "
            "settings, or leave the row out.",
        )
    for name, expected, wrong in _differences(table, probes, found):
        table.refuse(
            wrong,
            name,
            f'does not go with the rest of the row, which describes "{expected[wrong.argmax()]}". Fix one '
            "of them.",
        )
    return found


def read_settings(table: Table, probes: Listing) -> tuple[Listing, Matrix]:
    """The listing with any labels that only this table has, and the rows' settings."""
    if probes.sequence is not None and probes.sequence in table:
        table = with_letters(table, probes.sequence, probes.positions)
    today = {
        factor.name: np.full(len(table), factor.text(factor.low), dtype=object)
        for factor in probes.space.factors
        if factor.name in probes.context
    }
    read, settings = read_points(replace(table, cells=today | table.cells), probes.features)
    factors = zip(probes.space.factors, read, strict=True)
    return probes.with_factors(
        [own.with_labels(new.labels) if new.labels else own for own, new in factors]
    ), settings


def verify(table: Table, probes: Listing, issued: Indices) -> None:
    """Refuse a row whose id or settings are not those that its run was given."""
    for name, expected, wrong in _differences(table, probes, issued):
        table.refuse(
            wrong,
            name,
            f'is not what this run was given, which is "{expected[wrong.argmax()]}". The table may come from '
            "another search, or one of its columns was sorted alone. If another item was really measured, "
            "describe that one and empty the run number: it is then kept as an extra.",
        )


def _differences(table: Table, probes: Listing, rows: Indices) -> Iterator[tuple[str, Labels, Mask]]:
    """Each column that contradicts these probes: its name, what it should hold, and where it does not."""
    distinct, which = np.unique(rows, return_inverse=True)
    text = probes.text(distinct)
    for name in (name for name in identifying(probes) if name in table):
        expected = text[name][which]
        wrong = _changed(expected, table.labels(name), set(text[name]))
        if wrong.any():
            yield name, expected, wrong


def _by_settings(table: Table, probes: Listing, names: list[str]) -> Indices:
    if probes.features:
        return probes.space.find(read_settings(table, probes)[1])
    known = np.array([probes.cells[name].codes for name in names], dtype=np.int64)
    given = np.array([match_labels(table.labels(name), probes.cells[name].labels) for name in names])
    index = pd.MultiIndex.from_arrays(list(known))
    first = np.flatnonzero(~index.duplicated())
    places = index[first].get_indexer(pd.MultiIndex.from_arrays(list(given)))
    return np.where(places < 0, -1, first[places])


def _changed(issued: Labels, given: Labels, others: set[str]) -> Mask:
    wrong: Mask = (issued != given) & (given != "")
    pairs = list(zip(issued[wrong], given[wrong], strict=True))
    verdicts = {pair: not _resaved(*pair, pair[1] in others) for pair in set(pairs)}
    wrong[wrong] = [verdicts[pair] for pair in pairs]
    return wrong


def _resaved(issued: str, given: str, names_another: bool) -> bool:
    """Whether opening and saving in a spreadsheet can have turned one label into the other."""
    issued, given = issued.casefold(), given.casefold()
    was, now = _number(issued), _number(given)
    if issued == given or was == now or was == _number(_ungrouped(given)):
        return True
    if names_another:
        return False
    if _READ_AS_DATE.fullmatch(issued) and _DATE.fullmatch(given):
        return True
    if issued[:1] in "=+-@" and given.startswith("#"):
        return True
    # Long numbers come back rounded: to six digits in scientific notation, or else to the column's width.
    decimals = len(given.replace(",", ".").partition(".")[2])
    slack = abs(was) * (1e-5 if "e" in given else 1e-14)
    return bool(abs(was - now) <= max(slack, min(10.0**-decimals, abs(was) * 1e-3) if was % 1 else 0))


def _ungrouped(label: str) -> str:
    grouped = _GROUPED.fullmatch(label)
    return label.replace(grouped[1], "") if grouped else label


def _number(label: str) -> float:
    try:
        return float(label.strip("$€£% ").replace(",", ".")) / (100 if label.endswith("%") else 1)
    except ValueError:
        return np.nan
