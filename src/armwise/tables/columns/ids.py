"""When two ids that are spelled differently are probably one."""

import re
from collections.abc import Iterable

import numpy as np

from armwise.core.arrays import Indices

# Spaces, and the zeros that a spreadsheet or a typist drops or adds: 007, P007, 7.0.
# The usual id can have only leading zeros, and a pattern that begins with a literal is quick to search for.
_ZEROS = re.compile(r"0(?<![\d.,]0)0*(?=\d)")
_DASHES = dict.fromkeys(map(ord, "_‐‑‒–—−"), "-")
# A dash counts only between numbers, where it tells 1-11 from 11-1.
_PADDING = re.compile(rf"\s+|(?<=[^\W\d])-(?=\w)|{_ZEROS.pattern}|(?<=\d)[.,]0+(?=$|\|)")


def id_key(label: str) -> str:
    """What is left of an id once case, spaces, dashes and padding zeros are set aside."""
    if label.isdigit():
        return label.lstrip("0") or "0"
    if label.isalnum():
        return _ZEROS.sub("", label.casefold())
    return _PADDING.sub("", label.casefold().translate(_DASHES))


def probably_same(ids: Iterable[str], known: Iterable[str]) -> Indices:
    """Each id's index in `known`, or -1: exactly, else as the first with the same `id_key`."""
    ids, places = list(ids), {label: place for place, label in enumerate(known)}
    if strangers := set(ids).difference(places):
        loose = {id_key(label): place for label, place in reversed(places.items())}
        places |= {label: loose.get(id_key(label), -1) for label in strangers}
    return np.fromiter(map(places.__getitem__, ids), np.intp, len(ids))
