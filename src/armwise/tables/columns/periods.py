"""The names of periods: which are one period however they are spelled, their dates, and their order."""

import re
import warnings
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, time
from functools import lru_cache
from itertools import permutations

import numpy as np
import pandas as pd

from armwise.tables.columns.labels import Labels
from armwise.tables.table import Table

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday"
_RANKS = {
    name[:length]: rank
    for rank, name in enumerate(f"{_MONTHS} {_WEEKDAYS}".split())
    for length in (3, 4, None)
}
_MONTH = "(?:{})".format("|".join(name for name, rank in _RANKS.items() if rank < 12))
_DAY = r"\d\d?(?:st|nd|rd|th)?"
# pandas would find a date in "1" or "t2", so it sees only what has the shape of one.
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[ ,]+)?(?P<date>"
    r"(?:(?P<first>\d\d?)(?P<mark>[/.-])(?P<second>\d\d?)(?P=mark)(?P<year>\d{4}|\d\d)"
    r"|\d{4}[/.-]\d\d?[/.-]\d\d?|20\d{6}|20\d\d[/-](?:0[1-9]|1[0-2])$"
    rf"|(?:{_DAY}[ ./-]*{_MONTH}|{_MONTH}[ ./-]*{_DAY}(?!\d))[ .,/-]*\d{{4}}"
    rf"|{_DAY}[ ./-]*{_MONTH}[ ./-]*\d\d(?=$| \d\d?:)"
    rf"|{_MONTH}[ ./-]*\d{{4}}|\d{{4}}[ /-]{_MONTH}[ /-]\d\d?)"
    r"(?P<time>[t ,]+\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[ap]m)? ?(?:z|utc|gmt|[+-]\d\d:?(?:\d\d)?)?)?)"
    r"(?P<rest>\D.*|)",
    re.IGNORECASE,
)
# What a spreadsheet makes of a date: a day without its year, or a count of days.
_PART_OF_DATE = re.compile(
    rf"{_DAY}[ ./-]*{_MONTH}|{_MONTH}[ ./-]*{_DAY}|\d\d?/\d\d?|[45]\d{{4}}", re.IGNORECASE
)

_NUMBERED = re.compile(r"(?:([^\W\d_]{1,12})[ ._-]*)?(\d{1,9})")
Words = tuple[tuple[int, int, str], ...]
Key = tuple[datetime, Words]
_UNDATED = datetime.max


def read_periods(table: Table, name: str, known: Sequence[str] = ()) -> Labels:
    """Each row's period, spelled as in `known` if it is one of those, and else in one way for all rows."""
    places, distinct = pd.factorize(table.labels(name))
    labels = distinct.tolist()
    table.refuse((distinct == "")[places], name, "names no period. Fill it in.")
    if clash := _clash([*known, *labels], labels):
        table.refuse(
            (distinct == clash[0])[places],
            name,
            f'is not written like "{clash[1]}", so one day could pass for two. A spreadsheet may have '
            "rewritten it. Write all dates in one way, as the first table did.",
        )
    keys = _keys([*known, *labels])
    spelled = {keys[label]: label for label in reversed(known)}
    for label in labels:
        spelled.setdefault(keys[label], _tidy(label, keys[label]))
    exact = set(known)
    periods = np.array([label if label in exact else spelled[keys[label]] for label in labels], dtype=object)
    return np.asarray(periods[places])


def period_order(labels: Sequence[str]) -> list[str]:
    """Periods in time order, as far as their names tell. A table's own order may depend on the outcomes."""
    return sorted(labels, key=_keys(labels).__getitem__)


def period_dates(labels: Sequence[str]) -> list[datetime | None]:
    """When each period begins, if its name is a date. Give all the labels: one may settle the others."""
    keys = _keys(labels)
    return [None if keys[label][0] == _UNDATED else keys[label][0] for label in labels]


def _keys(labels: Sequence[str]) -> dict[str, Key]:
    """Where no label shows whether the day or the month comes first, the reading that spans less time."""
    shown = {_day_first(label) for label in labels} - {None}
    readings = [{label: _key(label, bool(first)) for label in labels} for first in shown or (True, False)]

    def span(keys: dict[str, Key]) -> float:
        dates = [date for date, _ in keys.values() if date != _UNDATED]
        return (max(dates) - min(dates)).total_seconds() if dates else 0.0

    return min(readings, key=span)


def _clash(labels: Sequence[str], new: Sequence[str]) -> tuple[str, str] | None:
    """A new label and another one, written in ways that cannot be compared."""
    day_first, month_first = ([x for x in labels if _day_first(x) is first] for first in (True, False))
    dated = [label for label in labels if _key(label, True)[0] != _UNDATED]
    numeric = {label for label in dated if (found := _DATE.fullmatch(label)) and found["first"]}
    doubtful = [label for label in dated if _key(label, True) != _key(label, False)]
    partial = [label for label in labels if _PART_OF_DATE.fullmatch(label)]
    pairs = [(day_first, month_first), (partial, dated)]
    if not day_first and not month_first:
        pairs.append((doubtful, [label for label in dated if label not in numeric]))
    pairs += [([short], [long]) for short, long in _abbreviations(labels)]
    for these, those in pairs:
        for ours, theirs in ((these, those), (those, these)):
            if theirs and (fresh := set(new).intersection(ours)):
                return min(fresh, key=new.index), theirs[0]
    return None


def _abbreviations(labels: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Pairs of labels with one number, of which the first shortens the word before it: Wk 1 and Week 1."""
    words: dict[int, dict[str, str]] = {}
    for label in labels:
        if found := _NUMBERED.fullmatch(label):
            words.setdefault(int(found[2]), {})[(found[1] or "").casefold()] = label
    for alike in words.values():
        for short, long in permutations(alike, 2):
            if len(long) > 2 and long not in _RANKS and re.match(".*".join(short), long):
                yield alike[short], alike[long]


@lru_cache(maxsize=65_536)
def _day_first(label: str) -> bool | None:
    """Whether a date such as 13/3/2027 shows that the day comes first; None if it does not tell."""
    found = _DATE.fullmatch(label)
    if not found or not found["first"] or _key(label, True)[0] == _UNDATED:
        return None
    if int(found["second"]) > 12:
        return False
    return True if int(found["first"]) > 12 or found["mark"] == "." else None


@lru_cache(maxsize=65_536)
def _key(label: str, day_first: bool) -> Key:
    found = _DATE.fullmatch(label)
    if found is None:
        return _UNDATED, _words(label)
    try:
        with warnings.catch_warnings(action="ignore"):
            text = found["date"].upper()
            stamp = pd.to_datetime(text, dayfirst=day_first) if found["first"] else pd.Timestamp(text)
            date = stamp.to_pydatetime()
    except (ValueError, OverflowError):
        return _UNDATED, _words(label)
    # Midnight in any zone names a day; other times are compared in UTC.
    if date.tzinfo and date.time() != time():
        date = date.astimezone(UTC)
    return date.replace(tzinfo=None), _words(found["rest"].lstrip("-"))


def _words(label: str) -> Words:
    """A name's numbers and words, whatever their case, spacing and leading zeros."""
    parts = re.findall(
        r"^-\d{1,30}|(?<= )-\d{1,30}|\d{1,30}|[^\d\s_.,/:-]+", label.casefold().removesuffix(".0")
    )
    words = [
        (0, _RANKS[part], "")
        if part in _RANKS
        else (1, int(part), "")
        if part[-1].isdecimal()
        else (2, 0, part)
        for part in parts
    ]
    # 1 Mar is Mar 1.
    return tuple(sorted(words) if len(words) == 2 and min(words) < (0, 12) else words)


def _tidy(label: str, key: Key) -> str:
    """A date as 2027-03-01. One such as 13/3/2027 keeps its form, since it settles those that follow."""
    found = _DATE.fullmatch(label)
    if found is None or key[0] == _UNDATED or key[1] or re.fullmatch(r"[\d/-]{7}|\D+\d{4}", label):
        return label
    return label if found["first"] else key[0].isoformat(" ").removesuffix(" 00:00:00")
