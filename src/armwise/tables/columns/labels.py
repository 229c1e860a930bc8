"""Cells as text, and when two spellings mean the same name or label."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, time
from decimal import Decimal
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Labels = NDArray[np.object_]
ID_JOINER = "|"
_PLAIN_NUMBER = re.compile(r"[+-]?(\d{1,40}[.,]?\d{0,40}|[.,]\d{1,40})(e[+-]?\d{1,3})?")
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b")) | {0xA0: " "}


def as_text(value: Any) -> str:
    """A cell as a person would type it, so 7 in a workbook and 7 in a CSV are the same. Blank is ""."""
    if isinstance(value, str):
        if not value.isascii():
            value = unicodedata.normalize("NFC", value).translate(_INVISIBLE)
        return str(value.strip())
    if isinstance(value, bytes):
        return as_text(value.decode(errors="backslashreplace"))
    if isinstance(value, float | np.floating):
        exact = float(value)
        if math.isnan(exact):
            return ""
        return str(int(exact)) if exact.is_integer() and abs(exact) < 2**53 else str(value)
    if value is None or value is pd.NA or value is pd.NaT:
        return ""
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return str(value)


def as_labels(cells: list[Any]) -> Labels:
    """`as_text` for a column, quickly if it is all plain text."""
    try:
        tidy = str.strip if "".join(cells).isascii() else as_text
    except TypeError:
        tidy = as_text
    return np.array(list(map(tidy, cells)), dtype=object)


def as_names(names: str | Iterable[Any] | None) -> tuple[str, ...]:
    """One name or several, as a tuple."""
    if names is None:
        return ()
    several = isinstance(names, Iterable) and not isinstance(names, str)
    return tuple(map(as_text, names if several else [names]))


def name_key(name: str) -> str:
    """What is left of a column name once case and spacing are set aside."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())


def find_name(name: str, names: Iterable[str]) -> str | None:
    """The name itself, or else the only one that differs from it just in case or spacing."""
    names = list(names)
    if name in names:
        return name
    key = name_key(name)
    close = {other for other in names if name_key(other) == key}
    return close.pop() if len(close) == 1 else None


def free_name(name: str, taken: Iterable[str]) -> str:
    """A name for a column that armwise adds: `name`, or one that steps aside for the user's own column."""
    keys = set(map(name_key, taken))
    while name_key(name) in keys:
        name = f"{name} no"
    return name


def label_key(label: str) -> str | Decimal:
    """What survives retyping, and a spreadsheet, which rewrites True as TRUE and 0.50 as 0,5."""
    folded = " ".join(unicodedata.normalize("NFKC", label).casefold().split()).rstrip(".\0") or label
    return Decimal(folded.replace(",", ".")) if _PLAIN_NUMBER.fullmatch(folded) else folded


def match_labels(labels: Iterable[str], known: Iterable[str]) -> NDArray[np.intp]:
    """Each label's index in `known`, or -1: exactly, else as the only one with the same `label_key`."""
    places = {label: place for place, label in enumerate(known)}
    labels = labels.tolist() if isinstance(labels, np.ndarray) else list(labels)
    strangers = set(labels).difference(places)
    if strangers:
        keys = {label: label_key(label) for label in places}
        shared = Counter(keys.values())
        loose = {key: places[label] for label, key in keys.items() if shared[key] == 1}
        places |= {label: loose.get(label_key(label), -1) for label in strangers}
    return np.fromiter(map(places.__getitem__, labels), np.intp, len(labels))


def in_order(labels: Iterable[str]) -> tuple[str, ...]:
    """Distinct labels in an order that does not depend on the rows': numbers by size, then text."""
    return tuple(
        sorted(set(labels), key=lambda label: (isinstance(key := label_key(label), str), key, label))
    )


def join_ids(parts: Sequence[Labels]) -> Labels:
    return reduce(lambda left, right: left + ID_JOINER + right, parts)


def split_ids(ids: Iterable[str], names: Sequence[str]) -> dict[str, Labels]:
    """The columns that `join_ids` joined."""
    if len(names) == 1:
        return {names[0]: np.array(ids if isinstance(ids, np.ndarray) else list(ids), dtype=object)}
    parts = np.array([key.split(ID_JOINER) for key in ids], dtype=object).reshape(-1, len(names))
    return dict(zip(names, parts.T, strict=True))
