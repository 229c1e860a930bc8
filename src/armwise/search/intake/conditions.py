"""What the other columns of earlier results say: which rows share a sheet or site, and which substrate."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from armwise.core.arrays import Indices, Matrix, Vector
from armwise.core.observations import groups
from armwise.search.setup.catalog import Listing
from armwise.space import Factor
from armwise.tables import Labels, Table, match_labels
from armwise.tables.spaces import column_of

TODAY = "this search"
MOST_CONTEXTS, MOST_CONTEXT_LEVELS = 3, 12
# A column whose values have fewer rows each, on average, describes single runs and not their conditions.
LEAST_ROWS = 3
_SHIFTS = re.compile(
    r"(?i)(.*[\s_.-])?(sheet|plate|block|whole.?plot|batch|rep|replicate|site|loc|location|env|environment|"
    r"field|farm|zone|region|county|lab|day|date|week|period|season|year)([\s_.-]?(id|no|number|name))?"
)
_REMARKS = re.compile(
    r"(?i)(run|well|item|probe|row|col|column|order|count|share|state|status|recorded.in|units?|"
    r"(note|comment|remark|result|observation)s?)( no)?"
)


def find_conditions(table: Table, names: Sequence[str], settings: Matrix, values: Vector) -> list[str]:
    """Which of these columns tell how runs were made: not remarks, properties of levels, or grades."""
    found = []
    for name in (name for name in names if not _REMARKS.fullmatch(name)):
        codes, labels = pd.factorize(table.labels(name))
        if _SHIFTS.fullmatch(name):
            found += [name] * (1 < len(labels) <= len(table) / 2)
        elif len(labels) == 1:
            found += [name] * (labels[0] != "")
        elif len(labels) <= len(table) / LEAST_ROWS and not _grades(codes, values):
            owners = (pd.factorize(own, use_na_sentinel=False)[0] for own in settings.T)
            found += [name] * (
                not any(len(groups(own, codes)[0]) == own.max() + 1 <= len(own) / 2 for own in owners)
            )
    return found


def shared_shifts(table: Table, names: Sequence[str], values: Vector) -> tuple[list[str], Indices]:
    """The columns whose rows may share a shift, and each row's group.

    A column with a name such as "plate" counts, and any other if it explains the outcomes (by the BIC).
    """
    codes = {name: pd.factorize(table.labels(name))[0] for name in names}
    chosen: list[str] = []
    group = np.zeros(len(table), dtype=np.int64)
    for name in sorted(names, key=lambda name: (not _SHIFTS.fullmatch(name), _bic(codes[name], values))):
        firsts, finer = groups(group, codes[name])
        splits = group.max() + 1 < len(firsts) <= len(table) / (LEAST_ROWS if chosen else 1)
        if splits and (_SHIFTS.fullmatch(name) or _bic(finer, values) < _bic(group, values)):
            chosen, group = [*chosen, name], finer
    return chosen, group


def with_contexts(probes: Listing, table: Table, names: Sequence[str]) -> tuple[Listing, Matrix]:
    """Add a factor for each condition that is not a sheet's or a site's, fixed at this search's value, 0.

    Also returns the rows' settings of them.
    """
    seen: list[Indices] = []
    for name in (name for name in names if not _SHIFTS.fullmatch(name)):
        own = probes.cells.get(name)
        labels: Labels = np.append(TODAY if own is None else own.labels[0], table.labels(name)).astype(object)
        labels[match_labels(labels, labels[:1]) == 0] = labels[0]
        codes, distinct = pd.factorize(labels)
        novel = not any(np.array_equal(codes, other) for other in seen)
        if novel and 1 < len(distinct) <= MOST_CONTEXT_LEVELS + 1 and len(seen) < MOST_CONTEXTS:
            seen.append(codes)
            factor = Factor.category(name, distinct[:1]).with_labels(distinct)
            probes = replace(
                probes,
                features=(*probes.features, column_of(factor)),
                space=probes.space.with_constant(factor),
                context=(*probes.context, name),
            )
    return probes, np.array(seen, dtype=float).reshape(len(seen), len(table) + 1).T[1:]


def _grades(codes: Indices, values: Vector) -> bool:
    """Whether the column only bins the outcome, as "pass" and "fail" do: no gap sets its groups apart."""
    ends = pd.Series(values).groupby(codes).agg(["min", "max"]).dropna().sort_values("min")
    gaps = ends["min"].to_numpy()[1:] - ends["max"].to_numpy()[:-1]
    widest = (ends["max"] - ends["min"]).max()
    return bool(len(ends) < 2 or ((gaps >= 0).all() and (gaps.min() < widest / 4 or not widest)))


def _bic(group: Indices, values: Vector) -> float:
    residuals = (values - pd.Series(values).groupby(group).transform("mean")).dropna()
    size = max(len(residuals), 1)
    return float(size * np.log((residuals**2).sum() / size + 1e-300) + group.max() * np.log(size))
