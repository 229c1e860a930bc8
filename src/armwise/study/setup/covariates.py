"""Settle whether each covariate is a number or a label, from the first table that has values for it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from armwise.journal.columns import recast
from armwise.journal.study.entries import Covariates
from armwise.study.ledger import Ledger
from armwise.study.settings import Settings
from armwise.tables import Column, Table


def first_covariates(
    settings: Settings, tables: Sequence[Table], missing: dict[str, tuple[str, ...]]
) -> Covariates:
    columns = [
        replace(_learned(settings, name, tables), missing=missing[name]) for name in settings.covariates
    ]
    late = tuple(column.name for column in columns if not is_seen(column))
    return recast({"columns": columns, "late": late}, Covariates)


def settle(ledger: Ledger, table: Table, store: bool = True) -> tuple[Column, ...]:
    """The covariates, with those that were blank until now learned from this table."""
    columns = (
        column if is_seen(column) else _relearned(ledger.settings, column, table) for column in ledger.columns
    )
    _update(ledger, columns, table, store)
    return ledger.columns


def name_missing(ledger: Ledger, table: Table) -> None:
    """Remember a covariate's --missing codes, though the table was not read for its covariates."""
    _update(ledger, ledger.columns, table, store=True)


def _update(ledger: Ledger, learned: Iterable[Column], table: Table, store: bool) -> None:
    columns = tuple(
        replace(column, missing=tuple(dict.fromkeys((*column.missing, *table.missing.get(column.name, ())))))
        for column in learned
    )
    if columns != ledger.columns:
        ledger.columns = columns
        if store:
            body = recast({"columns": columns, "late": ledger.covariates.late}, Covariates)
            ledger.journal.append("covariates", body)


def is_seen(column: Column) -> bool:
    """A column with no values so far is kept as a category whose only level is the blank."""
    return column.levels != ("",)


def _learned(settings: Settings, name: str, tables: Sequence[Table]) -> Column:
    column = Column.learn(name, tables, categorical=name in settings.categorical)
    column.refuse_free_text()
    return column if column.rows > column.blanks else column.with_levels([""])


def _relearned(settings: Settings, column: Column, table: Table) -> Column:
    learned = _learned(settings, column.name, [table.without(column.name, column.missing)])
    return learned if is_seen(learned) else column
