"""The candidates, the targets and the runs already made, as rows of one model matrix."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from armwise.core.arrays import Indices, Matrix
from armwise.core.errors import ArmwiseError, listing
from armwise.optimal import span
from armwise.results.design import Alias
from armwise.tables import Column, Encoder, Formula, Table, find_name, read_columns


@dataclass(frozen=True)
class Model:
    """`kept` lists the columns of the model matrix that the candidates and the earlier runs can separate."""

    columns: tuple[Column, ...]
    candidates: Matrix
    made: Matrix
    targets: Matrix | None
    kept: Indices
    aliases: tuple[Alias, ...]


def encode(
    formula: Formula, candidates: Table, made: Table | None, targets: Table | None, categorical: Sequence[str]
) -> Model:
    unknown = [name for name in categorical if find_name(name, candidates.names) is None]
    if unknown:
        raise ArmwiseError(
            f"{candidates.source} has no column {listing(unknown)} to read as categorical. "
            f"Its columns are {listing(candidates.names)}."
        )
    tables = [table for table in (candidates, made, targets) if table is not None]
    labelled = [*categorical, *formula.categorical]
    columns = tuple(
        Column.learn(name, tables, categorical=find_name(name, labelled) is not None, blank=False)
        for name in formula.names
    )
    encoder = Encoder.fit(formula, columns)

    def rows(table: Table) -> Matrix:
        return encoder.matrix(read_columns(columns, table), len(table))

    new = rows(candidates)
    old = new[:0] if made is None else rows(made)
    wanted = None if targets is None else rows(targets)
    space = span(np.vstack([new, old]) if len(old) else new)
    if targets is not None and wanted is not None and not (inside := space.contains(wanted)).all():
        raise targets.error(
            int(inside.argmin()),
            None,
            "no choice of candidates can predict the outcome here under this model. "
            "Remove the row, add candidates like it, or simplify the model.",
        )
    dependent = space.dependencies()
    kept = np.setdiff1d(np.arange(encoder.width), list(dependent))
    return Model(columns, new, old, wanted, kept, _aliases(dependent, encoder.terms))


def _aliases(dependent: dict[int, list[int]], terms: Sequence[str]) -> tuple[Alias, ...]:
    others: dict[str, dict[str, None]] = {}
    for column, parts in dependent.items():
        others.setdefault(terms[column], {}).update(dict.fromkeys(terms[part] for part in parts))
    return tuple(
        Alias(term, tuple(other for other in parts if other != term)) for term, parts in others.items()
    )


def not_yet_run(candidates: Table, made: Table, model: Model) -> Indices:
    """The candidates left when each earlier run has used one up: itself if named, else one like it."""
    modelled = [column.name for column in model.columns]
    shared = [name for name in candidates.names if name in made and name not in modelled]

    def keys(table: Table, rows: Matrix) -> list[tuple[object, ...]]:
        return list(zip(map(tuple, rows.round(9).tolist()), *map(table.labels, shared), strict=True))

    free, owed = dict(enumerate(keys(candidates, model.candidates))), Counter(keys(made, model.made))
    for length in (1 + len(shared), 1):
        owed = Counter(key[:length] for key in owed.elements())
        for place, key in list(free.items()):
            if owed[key[:length]]:
                owed[key[:length]] -= 1
                del free[place]
    return np.array(list(free), dtype=np.int64)
