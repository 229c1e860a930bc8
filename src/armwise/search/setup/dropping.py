"""`amend --drop`: items by their ids, and levels as COLUMN=VALUE."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from armwise.core.arrays import Indices
from armwise.core.errors import ArmwiseError, listing
from armwise.search.setup.catalog import Listing
from armwise.tables import find_name, match_labels


def without_named(items: Listing, texts: Sequence[str]) -> tuple[Listing, Indices]:
    """The listing without the levels named, and the rows of the ids named.

    An id or a level may hold any sign, so only what is neither is read as COLUMN=VALUE, or as a list.
    """
    if not texts:
        return items, np.arange(0)
    words = [*texts, *(part.strip() for text in texts for part in text.split(","))]
    known = dict(zip(words, match_labels(words, items.ids).tolist(), strict=True))
    rows, pieces = [], [(text, False) for text in texts[::-1]]
    column: str | None = None
    while pieces:
        text, continues = pieces.pop()
        name, label = _pair(items, text) or (column if continues else None, text)
        if known[text] >= 0 and not (continues and column):
            rows.append(known[text])
            column = None
        elif name is not None and (smaller := _without_level(items, name, label)) is not None:
            items, column = smaller, name
        elif "," in text:
            parts = [part.strip() for part in text.split(",")]
            pieces += [(part, place > 0) for place, part in enumerate(parts)][::-1]
        elif name is not None:
            raise ArmwiseError(
                f'--drop: "{label}" is no level of "{name}". Name one; for part of a range, give --avoid '
                f'"{name} > 100", or new --levels.'
            )
        else:
            raise ArmwiseError(
                f'--drop names "{text}", but the items are {listing(items.ids, 4) or "yet to come"}. '
                "Give their ids, or COLUMN=VALUE."
            )
    return items, np.array(rows, dtype=np.int64)


def _pair(items: Listing, text: str) -> tuple[str, str] | None:
    """The longest column name before an equals sign, and what follows it."""
    columns = [*items.id_names, *items.cells, *items.positions]
    for cut in (place for place in reversed(range(len(text))) if text[place] == "="):
        if name := find_name(text[:cut].strip(), columns):
            return name, text[cut + 1 :].strip()
    return None


def _without_level(items: Listing, name: str, label: str) -> Listing | None:
    """None if the column has no such level."""
    if items.space.complete:
        having = items.as_table().says(name, [label])
        return replace(items, space=items.space.without(np.flatnonzero(having))) if having.any() else None
    factors = {factor.name: factor for factor in items.space.factors}
    if name not in factors or (factor := factors[name]).ranged:
        return None
    place = match_labels([label], factor.labels or map(factor.text, factor.grid()))[0]
    if place < 0:
        return None
    level = place if factor.categorical else factor.grid()[place]
    factors[name] = factor.with_levels(own for own in factor.grid() if own != level)
    return items.with_factors(list(factors.values()))
