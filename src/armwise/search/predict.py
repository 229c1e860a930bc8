"""`predict`: what a screen's models expect at settings of the user's choosing."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from armwise.bestarm.screen.engine import ScreenEngine
from armwise.bestarm.screen.survey import SAFE_RUN
from armwise.core.arrays import Mask, Matrix, Vector
from armwise.core.errors import ArmwiseError, listing, warn
from armwise.core.outcomes import Outcome
from armwise.options.search import PredictOptions
from armwise.report.progress import working
from armwise.search.intake.matching import identifying, read_settings, require
from armwise.search.setup.catalog import Cells, Listing
from armwise.search.state.replay import Replay
from armwise.tables import Table, find_name, read_table

SUFFIXES = "", "_lower", "_upper"


def predict(replay: Replay, options: PredictOptions) -> pd.DataFrame:
    ledger, engine, items = replay.ledger, replay.loop.engine, replay.ledger.catalog.items
    if not isinstance(engine, ScreenEngine):
        raise ArmwiseError(
            "Only a search with --factors can predict. For this one, `status` has the estimates."
        )
    if not engine.results.measured.any():
        raise ArmwiseError("There is no result to predict from. Record a sheet first.")
    reading = options.reading
    reading["usual_decimal"] = ledger.settings.decimal
    known = dict.fromkeys([*identifying(items), *items.feature_names])
    table = read_table(options.table, optional=known, rest=True, what="the settings to predict", **reading)
    settings = _settings(table, items)
    situation, space = engine.situation, items.space
    lows, highs = np.transpose(
        [(space.factors[f].low, space.factors[f].high) for f in space.numeric] or [(0, 0)]
    )
    numbers = settings[:, space.numeric]
    outside = ((numbers < lows) | (numbers > highs)).any(axis=1) | ~space.rules.met(settings)
    _warn(table, outside, "outside the search's space, so the figures are extrapolations")
    with working("Weighing the results"):
        estimates = estimate_columns(situation.outcomes, engine.predict(settings))
        risky = situation.failures.safety(situation.locate(settings)) < SAFE_RUN
    _warn(table, risky, "where runs tend to fail; the figures are for a run that does not")
    return pd.DataFrame(_given(table, items, list(estimates)) | estimates)


def estimate_columns(outcomes: Sequence[Outcome], estimates: Matrix) -> dict[str, Vector]:
    """NAME, NAME_lower and NAME_upper for each outcome."""
    return {
        outcome.name + suffix: values
        for outcome, own in zip(outcomes, estimates, strict=True)
        for suffix, values in zip(SUFFIXES, own, strict=True)
    }


def _settings(table: Table, items: Listing) -> Matrix:
    """By the factors' columns, or else by id."""
    if absent := [name for name in items.setting_names if name not in table]:
        if all(name in table for name in items.id_names):
            return items.settings[require(table, items)]
        raise ArmwiseError(f"{table.source} lacks {listing(absent)}. Give a column for every factor.")
    settings = read_settings(table, items)[1]
    for factor, values in zip(items.space.factors, settings.T, strict=True):
        column = factor.name if factor.name in table else items.sequence or factor.name
        if np.isnan(values).any():
            table.refuse(np.isnan(values), column, "is blank. Give every factor a setting.")
        if factor.labels is not None and (unknown := values >= len(factor.labels)).any():
            advice = "Fix it, or add it with `amend`."
            table.refuse(unknown, column, f"has a level that is none of {listing(factor.labels)}. {advice}")
    return settings


def _given(table: Table, items: Listing, added: list[str]) -> dict[str, object]:
    """The table's own columns. One that has an estimate's name is dropped if blank, and else marked."""
    columns: dict[str, object] = {}
    numbers = {column.name: column for column in items.features if column.levels is None}
    for name in sorted(table.names, key=lambda name: _place(name, table.header)):
        texts = table.texts(name)
        if name in numbers:
            values = pd.to_numeric(numbers[name].read(table), downcast="integer")
            columns[name] = values.astype(np.int64) if values.dtype.kind == "i" else values
        elif name in identifying(items):
            columns[name] = texts
        elif not find_name(name, added) or (texts != "").any():
            columns[f"{name}_given" if find_name(name, added) else name] = _as_typed(texts)
    return columns


def _as_typed(texts: np.ndarray) -> np.ndarray:
    filled = texts != ""
    shown = Cells.of(texts[filled]).shown(np.arange(filled.sum()))
    if shown.dtype == object or filled.all() or not filled.any():
        return shown if filled.all() else texts
    return np.asarray(pd.Series(shown, np.flatnonzero(filled)).reindex(range(len(texts))))


def _place(name: str, header: Sequence[str]) -> int:
    found = find_name(name, header)
    return len(header) if found is None else header.index(found)


def _warn(table: Table, rows: Mask, what: str) -> None:
    if rows.any():
        verb = "is" if rows.sum() == 1 else "are"
        warn(f"{rows.sum():,} of the {len(rows):,} rows of {table.source} {verb} {what}.")
