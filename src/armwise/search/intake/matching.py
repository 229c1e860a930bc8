"""Which probe a row of a user's table speaks of."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from armwise.core.arrays import Indices, Mask, Matrix, Vector
from armwise.core.errors import ArmwiseError, listing
from armwise.search.setup.catalog import Listing
from armwise.search.setup.levels import with_letters
from armwise.space import Factor
from armwise.tables import Labels, Table, match_labels
from armwise.tables.columns.labels import label_key
from armwise.tables.spaces import read_points

# As shares of a factor's range: a setting further outside it is taken for a typing error, and a table whose
# settings mostly miss their runs' by more than a near miss, for another search's.
FAR_OUTSIDE, NEAR_MISS = 1.0, 0.2
_KEEP_AS_EXTRA = (
    "If another item was really measured, describe that one and empty the run number: it is then kept as an "
    "extra."
)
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
        for _, _, wrong in _differences(table.take(found >= 0), probes, found[named]):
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
        table.refuse(wrong, name, _not_given(expected, wrong))


def as_run(table: Table, probes: Listing, issued: Indices, held: Indices, sure: bool) -> Matrix:
    """The settings at which these runs were really made: the table's, or else those of the `held` points.

    What looks like a slip, or like another search's sheet, is refused unless the user is `sure`.
    """
    settings, suspects = probes.settings[held], []
    moved = {name: wrong for name, _, wrong in _differences(table, probes, held)}
    for name, expected, wrong in _differences(table, probes, issued):
        if name not in probes.feature_names or name == probes.sequence:
            table.refuse(wrong & moved.get(name, False), name, _not_given(expected, wrong))
        else:
            suspects.append((name, expected, wrong & moved.get(name, False)))
    for place, (column, factor) in enumerate(zip(probes.features, probes.space.factors, strict=True)):
        if column.name in moved:
            wrong = moved[column.name]
            own = table.take(wrong)
            values = read_points(own, [column])[1][:, 0]
            _refuse_strange(own, factor, values, sure)
            settings[wrong, place] = values
    if not sure:
        _refuse_slips(table, probes, probes.settings[issued], settings, suspects)
    return settings


def unlisted(table: Table, probes: Listing, sure: bool) -> Matrix:
    """The settings of rows that no sheet asked for, and that are none of the items."""
    settings = read_settings(table, probes)[1]
    for factor, values in zip(probes.space.factors, settings.T, strict=True):
        if factor.name in table:
            _refuse_strange(table, factor, values, sure)
    return settings


def _refuse_strange(table: Table, factor: Factor, values: Vector, sure: bool) -> None:
    if factor.labels is not None:
        advice = "Fix it, or add it first with `amend --levels` or `amend --items`."
        table.refuse(values >= len(factor.labels), factor.name, f"is none of the levels. {advice}")
        return
    table.refuse(np.isnan(values), factor.name, "is not a number. Give the setting of this run.")
    table.refuse(
        (np.abs(_shares(factor, values) - 0.5) > 0.5 + FAR_OUTSIDE) & (not sure),
        factor.name,
        f"is far outside {factor.text(factor.low)} to {factor.text(factor.high)}. Fix it, or if the run was "
        "really made so, give --correct.",
    )


def _refuse_slips(
    table: Table, probes: Listing, asked: Matrix, made: Matrix, suspects: list[tuple[str, Labels, Mask]]
) -> None:
    """A run may miss its numbers. Other labels, a shuffled column or misses everywhere are likelier slips."""
    factors, numeric = probes.space.factors, probes.space.numeric
    far = [
        (place, pair)
        for place in numeric
        for pair in zip(*(_shares(factors[place], own[:, place]) for own in (asked, made)), strict=True)
        if abs(pair[0] - pair[1]) > NEAR_MISS
    ]
    foreign = len(set(far)) > 1 and 2 * len(far) > len(asked) * len(numeric)
    for name, expected, wrong in suspects:
        place = probes.feature_names.index(name)
        shuffled = np.array_equal(np.sort(asked[:, place]), np.sort(made[:, place]))
        if foreign or shuffled or place not in numeric:
            table.refuse(wrong, name, _not_given(expected, wrong, "If it was really run so, give --correct."))


def _shares(factor: Factor, values: Vector) -> Vector:
    """Where values lie in the factor's range. One with a single level has no range, so its size serves."""
    return (
        factor.to_unit(values)
        if factor.high > factor.low
        else 0.5 + (values - factor.low) / (factor.low or 1)
    )


def _not_given(expected: Labels, wrong: Mask, advice: str = _KEEP_AS_EXTRA) -> str:
    return (
        f'is not what this run was given, which is "{expected[wrong.argmax()]}". The table may come from '
        f"another search, or one of its columns was sorted alone. {advice}"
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
    if label_key(issued) == label_key(given) or was == now or was == _number(_ungrouped(given)):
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
