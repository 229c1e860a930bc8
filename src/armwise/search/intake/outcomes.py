"""Read a table's outcomes, as single results or as totals, and hold them to what was declared."""

from dataclasses import dataclass

import numpy as np

from armwise.core.arrays import Mask, Vector
from armwise.core.errors import ArmwiseError
from armwise.search.intake.periods import binary_sds
from armwise.search.setup.settings import Settings
from armwise.search.sheets import SD, N
from armwise.search.state.ledger import Ledger
from armwise.tables import Outcome, Table

FAILED = ("failed",)


@dataclass(frozen=True)
class Rows:
    """Each row as the mean of `counts` results. A mean of NaN is blank, or `failed`."""

    counts: Vector
    means: Vector
    sds: Vector
    failed: Mask

    @property
    def filled(self) -> Mask:
        return self.failed | ~np.isnan(self.means)


def _learn_outcome(ledger: Ledger, table: Table) -> Outcome:
    """How to read single results. It is stored, so that a later typo is not taken for an outcome."""
    known = Outcome.learn(ledger.settings.outcome, [], event=ledger.settings.event)
    if ledger.latest("outcome") and ledger.latest("results", "totals", "earlier"):
        known = ledger.journal.body(ledger.latest("outcome"), Outcome)
    outcome = known.updated(table, FAILED)
    if outcome != known and outcome.known:
        ledger.journal.append("outcome", outcome)
    return outcome


def read_single(ledger: Ledger, table: Table) -> Rows:
    """One result a row."""
    settings, name = ledger.settings, ledger.settings.outcome
    values = _learn_outcome(ledger, table).read(table, FAILED)
    if settings.binary:
        table.refuse(
            ~np.isnan(values) & (values != 0) & (values != 1),
            name,
            "is neither 0 nor 1, but the outcome is binary. Fix it; if it counts successes, give --trials.",
        )
    _check_range(table, values, settings, 'Fix it, or write "failed" if the run went wrong.')
    return Rows(np.ones(len(table)), values, np.full(len(table), np.nan), table.says(name, FAILED))


def read_successes(table: Table, settings: Settings, trials: str) -> Rows:
    """Successes out of `trials` on each row."""
    if settings.noise is not None and settings.bounds != (0, 1):
        raise ArmwiseError(
            "--trials is for outcomes of 0 or 1, but this search was started with another --noise or "
            f'--range. Give the mean as the outcome, and the number of measurements in a column "{N}".'
        )
    counts, successes, failed = _read_totals(table, settings.outcome, trials)
    table.refuse(
        (successes % 1 > 0) | (successes < 0) | (successes > counts),
        settings.outcome,
        f'is not a number of successes out of "{trials}". Give a whole number, from 0 to that.',
    )
    rates = successes / counts
    return Rows(counts, rates, binary_sds(rates, counts), failed)


def read_means(table: Table, settings: Settings) -> Rows:
    """A mean, its `sd` and its `n` on each row."""
    counts, means, failed = _read_totals(table, settings.outcome, N)
    _check_range(table, means, settings, f"Give the mean; if it counts successes, give --trials {N}.")
    if settings.binary:
        return Rows(counts, means, binary_sds(means, counts), failed)
    needed = ~np.isnan(means) & (counts > 1)
    sds = np.full(len(table), np.nan)
    if SD in table:
        sds[needed] = table.take(np.flatnonzero(needed)).numbers(SD)
        table.refuse(sds < 0, SD, "is negative. Give the standard deviation of the single measurements.")
    if settings.noise is None and settings.kind != "factors" and np.isnan(sds[needed]).any():
        raise table.error(
            int((needed & np.isnan(sds)).argmax()),
            None,
            f'there is no "{SD}". Give the standard deviation of the single measurements; or, if the outcome '
            f"counts successes, give --trials {N}.",
        )
    return Rows(counts, means, sds, failed)


def _read_totals(table: Table, outcome: str, size: str) -> tuple[Vector, Vector, Mask]:
    """A row of no measurements is blank, whatever a spreadsheet made of its mean."""
    counts, values = table.numbers(size), np.full(len(table), np.nan)
    table.refuse(
        (counts < 0) | (counts % 1 > 0), size, "is not a number of measurements. Give a whole number."
    )
    some = np.flatnonzero(counts != 0)
    values[some] = table.take(some).numbers(outcome, words=FAILED)
    table.refuse(np.isnan(counts) & ~np.isnan(values), size, "gives no number of measurements. Fill it in.")
    return np.fmax(counts, 1), values, table.says(outcome, FAILED) & (counts != 0)


def _check_range(table: Table, values: Vector, settings: Settings, advice: str) -> None:
    if settings.bounds:
        low, high = settings.bounds
        problem = f"is outside the outcome's range, {low:g} to {high:g}. {advice}"
        table.refuse((values < low) | (values > high), settings.outcome, problem)


def differs(new: Vector, old: Vector) -> Mask:
    """Spreadsheets keep 15 digits, so a value that was saved again may differ in the last."""
    return ~np.isclose(new, old, rtol=1e-12, atol=0, equal_nan=True)


def spelled(value: float) -> str:
    return FAILED[0] if np.isnan(value) else f"{value:.12g}"
