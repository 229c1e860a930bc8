"""Settle whether each covariate is a number or a label, from the first table that has values for it."""

from collections.abc import Sequence
from dataclasses import replace

from armwise.study.entries import Covariates, Settings
from armwise.study.ledger import Ledger
from armwise.tables import Column, Table


def first_covariates(settings: Settings, tables: Sequence[Table]) -> Covariates:
    columns = tuple(_learned(settings, name, tables) for name in settings.covariates)
    return Covariates(columns, late=tuple(column.name for column in columns if not is_seen(column)))


def settle(ledger: Ledger, table: Table, store: bool = True) -> tuple[Column, ...]:
    """The covariates, with those that were blank until now learned from this table."""
    columns = tuple(
        column if is_seen(column) else _relearned(ledger.settings, column, table) for column in ledger.columns
    )
    if columns != ledger.columns:
        ledger.covariates = replace(ledger.covariates, columns=columns)
        if store:
            ledger.journal.append("covariates", ledger.covariates)
    return columns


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
