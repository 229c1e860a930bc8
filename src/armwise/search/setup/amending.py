"""`amend` and `retract`: the changes that a search allows once it has begun."""

from collections.abc import Sequence

import numpy as np

from armwise.core.arrays import as_amount, as_positive
from armwise.core.errors import ArmwiseError, listing, warn
from armwise.journal.runs import Amendment, Noise
from armwise.search.intake.outcomes import spelled
from armwise.search.setup.settings import check_tolerance
from armwise.search.state.ledger import Ledger
from armwise.tables import match_labels

RETRACTABLE = ("results", "totals", "earlier", "sheet", "amend")


def amend(
    ledger: Ledger, tolerance: float | None, budget: float | None, drop: Sequence[str], noise: Noise
) -> None:
    """Store what changes, so that the same amendment given twice is stored once."""
    settings = ledger.settings
    if tolerance is None and budget is None and not drop and noise is None:
        raise ArmwiseError(
            "There is nothing to amend. Give --tolerance, --budget, --drop, --noise or --range."
        )
    if settings.kind == "factors" and (tolerance is not None or noise is not None):
        raise ArmwiseError(
            "A search with --factors gives no certificate, so it has no tolerance or noise to amend. "
            "You can change --budget, or --drop items."
        )
    change = Amendment(
        None if tolerance in (None, settings.tolerance) else as_amount(tolerance, "--tolerance"),
        None if budget in (None, settings.budget) else as_positive(budget, "--budget"),
        _to_drop(ledger, drop),
        None if noise == settings.noise else noise,
    )
    if change == Amendment():
        return
    check_tolerance(settings.amended(change))
    _check_results(ledger, change)
    if settings.restarted_by(change) and (sheet := ledger.open_sheet) and not ledger.by_totals:
        warn(
            f"The open {sheet.name} was planned before this change, so `next` will issue another. If it "
            f"will never be run, retract entry {sheet.entry}."
        )
    ledger.journal.append("amend", change)


def retract(ledger: Ledger, number: int) -> None:
    if number in ledger.amendments and ledger.latest("round") > number:
        raise ArmwiseError(
            f"Entry {number} is an amendment on which later rounds were planned, so it has to stand. "
            "Use `amend` to change the budget again, or start a new search with --earlier."
        )
    for sheet in (sheet for sheet in ledger.sheets if sheet.entry == number):
        if results := sorted(set(ledger.runs.entries[sheet.rows].tolist()) - {0}):
            raise ArmwiseError(
                f"Entry {number} is {sheet.name}, which has results. To take them back, retract entry "
                f'{results[0]}. To close its blank runs, record them as "failed".'
            )
    ledger.journal.retract(number, RETRACTABLE)


def _to_drop(ledger: Ledger, names: Sequence[str]) -> tuple[int, ...]:
    ids = ledger.catalog.items.ids
    labels = np.array(names, dtype=object)
    # An id may hold a comma, so only what is no id is read as a list.
    whole = match_labels(labels, ids) >= 0
    parts = [part.strip() for label in labels[~whole] for part in label.split(",")]
    labels = np.array([*labels[whole], *parts], dtype=object)
    rows = match_labels(labels, ids)
    if (rows < 0).any():
        raise ArmwiseError(
            f"--drop names {listing(labels[rows < 0])}, but the items are {listing(ids, 4)}. Give their ids."
        )
    dropped = set(rows.tolist()) - set(ledger.dropped)
    if len(dropped) + len(ledger.dropped) == len(ids):
        raise ArmwiseError("That would drop every item. Keep at least one.")
    return tuple(sorted(dropped))


def _check_results(ledger: Ledger, change: Amendment) -> None:
    """A range declared now must hold of the results in hand."""
    settings = ledger.settings.amended(change)
    if change.noise is None or settings.bounds is None:
        return
    (low, high), single = settings.bounds, np.r_[ledger.runs.values, ledger.extras.values]
    means = [period.means[period.counts > 0] for period in ledger.periods]
    values = np.concatenate([single, *means, ledger.earlier.means if ledger.earlier else []])
    wrong = np.r_[values[(values < low) | (values > high)], single[(single % 1 > 0) & settings.binary]]
    if len(wrong):
        raise ArmwiseError(
            f"An outcome of {spelled(wrong[0])} is already recorded, which that --noise or --range rules "
            "out. Correct the result, or declare a range that holds it."
        )
