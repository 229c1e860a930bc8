"""Withdraw a person: erase every copy of their values, and keep their allocation."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from armwise.core.errors import ArmwiseError
from armwise.journal import Journal
from armwise.journal.columns import Column, recast
from armwise.journal.study import people
from armwise.journal.study.entries import Covariates, Model, Planned, Pool, Withdrawal
from armwise.journal.study.findings import Learned
from armwise.results.study import Withdrawn
from armwise.study.ledger import Body, Ledger
from armwise.study.people import members
from armwise.study.people.identity import suggestion
from armwise.study.settings import Roster
from armwise.study.setup.pools import alike
from armwise.tables import ID_JOINER, as_text


def withdraw(ledger: Ledger, id: object) -> Withdrawn:
    id = ID_JOINER.join(map(as_text, id)) if isinstance(id, tuple | list) else as_text(id)
    journal, ids = ledger.journal, np.array([id], dtype=object)
    known, before = members.find(ledger, ids), members.find(ledger, ids, retracted=True)
    arm = ledger.arms[known.arms[0]] if len(known) else None
    traces = [rows.roster.take(~rows.withdrawn) for rows in (known, before)]
    pools = _leave_pools(ledger, id, traces)
    if not (any(traces) or pools or (id in people.recruits(journal.sql) and id not in ledger.withdrawn)):
        if id in ledger.withdrawn:
            return Withdrawn(id, arm, None)
        form = (
            f" An id has the form {ID_JOINER.join(ledger.settings.id)}."
            if len(ledger.settings.id) > 1
            else ""
        )
        raise ArmwiseError(
            f'The study has nobody with the id "{id}".{suggestion(ledger, ids)} `export` lists the ids.{form}'
        )
    people.erase(journal.sql, id)
    _forget_extremes(ledger)
    journal.scrub()
    return Withdrawn(id, arm, journal.append("withdraw", Withdrawal(id)))


def _leave_pools(ledger: Ledger, id: str, traces: Sequence[Roster]) -> bool:
    """Drop the person from every pool ever stored: by id, or failing that one row with just their values."""
    found = False
    for entry in ledger.journal.entries("pool", retracted=True):
        pool = ledger.pool_of(entry.number)
        theirs = (pool.ids == id) & bool(id)
        for trace in traces:
            twins = alike(pool, trace, ledger.settings.covariates, by_id=False)
            if twins.any() and not (twins & theirs).any():
                theirs[np.argmax(twins)] = True
        if theirs.any():
            ledger.journal.rewrite(entry.number, recast(pool.take(~theirs), Pool))
            found = True
    return found


def _forget_extremes(ledger: Ledger) -> None:
    """A stored range or list of levels may spell out what only this person had."""
    journal = ledger.journal
    rosters = [ledger.pool_of(entry.number) for entry in journal.entries("pool", retracted=True)]
    rosters += [members.everyone(ledger, retracted).roster for retracted in (False, True)]
    left = {
        name: np.concatenate([roster.values[name] for roster in rosters])
        for name in ledger.settings.covariates
    }

    def clean(columns: tuple[Column, ...]) -> tuple[Column, ...]:
        return tuple(
            _cleaned(column, left[column.name]) if column.name in left else column for column in columns
        )

    def clean_model(model: Model) -> Model:
        encoder = replace(model.encoder, columns=clean(model.encoder.columns))
        # A column with one value is centred on that value.
        moved = {
            new.name: (new.mean, 1.0)
            for old, new in zip(model.encoder.columns, encoder.columns, strict=True)
            if old.mean != new.mean
        }
        return Model(clean(model.columns), replace(encoder, units=encoder.units | moved))

    _rewrite(journal, "covariates", Covariates, lambda body: replace(body, columns=clean(body.columns)))
    _rewrite(journal, "plan", Planned, lambda body: replace(body, model=clean_model(body.model)))
    _rewrite(journal, "learn", Learned, lambda body: replace(body, model=clean_model(body.model)))


def _rewrite(journal: Journal, kind: str, body: type[Body], change: Callable[[Body], Body]) -> None:
    for entry in journal.entries(kind, retracted=True):
        journal.rewrite(entry.number, change(journal.body(entry.number, body)))


def _cleaned(column: Column, left: np.ndarray) -> Column:
    """A level keeps its place under another name, so that stored policies and rules still apply."""
    if column.levels is not None:
        held = {"", *left.tolist()}
        levels = (level if level in held else f"(erased {at})" for at, level in enumerate(column.levels))
        return replace(column, levels=tuple(levels))
    inside = left[(left >= column.low) & (left <= column.high)]
    if not len(inside):
        return replace(column, low=0.0, high=0.0, mean=0.0, sd=0.0)
    return replace(column, low=float(inside.min()), high=float(inside.max()))
