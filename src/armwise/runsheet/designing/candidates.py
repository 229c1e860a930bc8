"""What may be run, what has been, and where predictions matter, as points of one space."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from armwise.core.arrays import Indices, Matrix
from armwise.core.errors import ArmwiseError
from armwise.options.design import DesignOptions
from armwise.runsheet.reading import named_columns, read_settings
from armwise.space import Factor, Space
from armwise.tables import (
    Column,
    Formula,
    Table,
    as_names,
    check_reading,
    find_name,
    parse_formula,
    read_table,
)
from armwise.tables.spaces import column_of, read_levels, space_of_levels, space_of_rows

MOST_LISTED = 5000  # Combinations of levels that are searched as a list, which proves the efficiency.
MOST_WITHOUT_REPLICATES = 200_000


@dataclass(frozen=True)
class Candidates:
    """`factors` are the space's, knowing also the labels that only `made` or `targets` have.

    With a `table`, the space's points are its rows. `held` are the factors of `--per-block`.
    """

    formula: Formula
    space: Space
    factors: tuple[Factor, ...]
    held: list[int]
    table: Table | None
    earlier: Table | None
    made: Matrix
    wanted: Table | None
    targets: Matrix | None


def read_candidates(options: DesignOptions, model: str) -> Candidates:
    if (options.table is None) == (options.levels is None):
        raise ArmwiseError("Say what can be run in one way: a table of candidates, or --levels.")
    reading, categorical = options.reading, as_names(options.categorical)
    if options.levels is not None:
        levels = read_levels(options.levels, categorical, **reading)
        source, names = levels.table, [factor.name for factor in levels.factors]
    else:
        assert options.table is not None
        source = read_table(options.table, rest=True, what="the candidates", shared=True, **reading)
        names = list(source.names)
    formula = parse_formula(model, names)
    labelled = [*named_columns(categorical, names, source, "to read as categorical"), *formula.categorical]
    per_block = named_columns(as_names(options.per_block), names, source, "to hold within blocks")
    needed = list(dict.fromkeys([*formula.names, *per_block]))
    earlier, wanted = (
        None if given is None else read_table(given, own, rest=True, what=what, shared=True, **reading)
        for given, own, what in (
            (options.made, needed, "the runs made"),
            (options.targets, formula.names, "the targets"),
        )
    )
    check_reading([source, earlier, wanted], reading)

    if options.levels is not None:
        if formula.categorical:
            levels = read_levels(options.levels, labelled, **reading)
        most = MOST_LISTED if options.replicates else MOST_WITHOUT_REPLICATES
        space = space_of_levels(levels, options.require, options.avoid, most)
        if not (space.complete or options.replicates):
            raise ArmwiseError(
                f"--no-replicates needs a list of at most {most:,} candidates. Give each range a step, as in "
                "40..120 by 5, or allow replicates."
            )
        columns = [column_of(factor) for factor in space.factors]
    else:
        tables = [source, earlier, wanted]
        columns = [Column.learn(name, tables, categorical=name in labelled, blank=False) for name in needed]
        space = space_of_rows(source, columns, options.require, options.avoid)
    factors, made = _points(earlier, space.factors, columns)
    factors, targets = _points(wanted, factors, columns)
    held = [space.names.index(name) for name in per_block]
    table = source if options.levels is None else None
    return Candidates(
        formula, space, factors, held, table, earlier, made, wanted, targets if wanted else None
    )


def _points(
    table: Table | None, factors: Sequence[Factor], columns: Sequence[Column]
) -> tuple[tuple[Factor, ...], Matrix]:
    """The factors with any new labels, and the rows as points. A factor that they lack is at its lowest."""
    known, points = list(factors), np.tile([factor.low for factor in factors], (len(table or ()), 1))
    for at, column in enumerate(columns):
        if table is not None and (name := find_name(column.name, table.names)):
            labels = known[at].labels
            own = replace(column if labels is None else column.with_levels(labels), name=name)
            (seen,), points[:, [at]] = read_settings(table, [own])
            known[at] = replace(known[at], labels=seen.labels)
    return tuple(known), points


def not_yet_run(candidates: Candidates, free: Indices) -> Indices:
    """The candidates left when each earlier run has used one up: itself if named, else one like it."""
    table, made, space = candidates.table, candidates.earlier, candidates.space
    if made is None:
        return free
    shared = [name for name in (table.names if table else ()) if name in made and name not in space.names]
    given = [at for at, name in enumerate(space.names) if find_name(name, made.names)]

    def keys(own: Table | None, points: Matrix) -> list[tuple[object, ...]]:
        labels = [own.labels(name) for name in shared] if own else []
        return list(zip(map(tuple, points[:, given].tolist()), *labels, strict=True))

    every, owed = keys(table, space.points), Counter(keys(made, candidates.made))
    left = {int(place): every[place] for place in free}
    for length in (1 + len(shared), 1):
        owed = Counter(key[:length] for key in owed.elements())
        for place, key in list(left.items()):
            if owed[key[:length]]:
                owed[key[:length]] -= 1
                del left[place]
    if not left:
        raise ArmwiseError("Every candidate has been run already. Allow replicates, or add candidates.")
    return np.array(list(left), dtype=np.int64)
