"""`amend` and `retract`: the changes that a search allows once it has begun."""

from typing import Any

import numpy as np

from armwise.core.arrays import as_amount, as_count, as_positive
from armwise.core.errors import ArmwiseError, warn
from armwise.core.observations import Observations
from armwise.core.outcomes import Outcome
from armwise.journal import columns
from armwise.journal.columns import recast
from armwise.journal.searches import Amendment
from armwise.options.search import AmendOptions
from armwise.search.intake.values import spelled
from armwise.search.setup.engines import check_support, choose_engine
from armwise.search.setup.objectives import vouched
from armwise.search.setup.reshaping import reshaped
from armwise.search.setup.settings import check_settings, read_shares
from armwise.search.state.ledger import Ledger, Stage

RETRACTABLE = ("results", "totals", "earlier", "missing", "sheet", "amend")


def amend(ledger: Ledger, options: AmendOptions) -> None:
    """Store what changes, so that the same amendment given twice is stored once."""
    settings = ledger.settings
    if all(
        value is None or value is False or (isinstance(value, list | tuple) and not value)
        for value in vars(options).values()
    ):
        raise ArmwiseError(
            "There is nothing to amend. Give an option such as --tolerance, --budget or --drop."
        )
    first, *others = recast(settings.outcomes, tuple[Outcome, ...])
    catalog, dropped = reshaped(ledger, options)
    asked = {
        "tolerance": None if options.tolerance is None else as_amount(options.tolerance, "--tolerance"),
        "budget": None if options.budget is None else as_positive(options.budget, "--budget"),
        "outcomes": recast((vouched(first, options), *others), tuple[columns.Outcome, ...]),
        "shares": read_shares(options.shares, (catalog or ledger.catalog).probes),
        "min_periods": None
        if options.min_periods is None
        else as_count(options.min_periods, "--min-periods"),
        "trust_model": options.trust_model or None,
    }
    changed: dict[str, Any] = {name: new for name, new in asked.items() if new != getattr(settings, name)}
    change = Amendment(**changed, drop=tuple(dropped.tolist()), catalog=catalog.store() if catalog else None)
    if change == Amendment():
        return
    stage = ledger.stage.amended(change)
    _check_space(ledger, stage)
    check_settings(stage.settings)
    check_support(stage.settings, ledger.cases is not None, before=settings)
    _check_results(ledger, recast(stage.settings.outcomes[0], Outcome))
    if stage.voids and (sheet := ledger.open_sheet) and not ledger.by_totals:
        warn(
            f"The open {sheet.name} was planned before this change, so `next` will issue another. If it "
            f"will never be run, retract entry {sheet.entry}."
        )
    ledger.append("amend", change)


def retract(ledger: Ledger, number: int) -> None:
    if number in ledger.live("amend") and ledger.latest("round") > number:
        raise ArmwiseError(
            f"Entry {number} is an amendment on which later rounds were planned, so it has to stand. "
            "Use `amend` to change the budget again, or start a new search with --earlier."
        )
    later = [entry for entry in ledger.live("amend") if entry > number and ledger.bodies[entry].catalog]
    if number in ledger.live("amend") and later:
        raise ArmwiseError(
            f"Entry {later[-1]} has changed the space since, and builds on it. Retract that first."
        )
    for sheet in (sheet for sheet in ledger.sheets if sheet.entry == number):
        if results := sorted(set(ledger.runs.entries[sheet.rows].tolist()) - {0}):
            raise ArmwiseError(
                f"Entry {number} is {sheet.name}, which has results. To take them back, retract entry "
                f'{results[0]}. To close its blank runs, record them as "failed".'
            )
    ledger.journal.retract(number, RETRACTABLE)
    ledger.refreshed()


def _check_space(ledger: Ledger, stage: Stage) -> None:
    settings, items = stage.settings, stage.catalog.item_space.without(stage.dropped)
    if settings.control is not None and not items.allowed[settings.control]:
        raise ArmwiseError("That would drop the control, with which the others are compared. Keep it.")
    before = ledger.catalog.item_space.without(ledger.dropped).allowed
    grows = len(items) > len(before) or (items.allowed & ~before).any()
    engine, search = choose_engine(settings, ledger.cases is not None)
    if grows and "new_items" not in engine.supports:
        raise ArmwiseError(
            f"{search} cannot take new items. Start another, and give it this one's export as --earlier."
        )
    if settings.shares is not None and len(settings.shares) != len(stage.catalog.probes):
        raise ArmwiseError("The new items have no share of the runs. Give --shares again, with theirs.")


def _check_results(ledger: Ledger, outcome: Outcome) -> None:
    """A range declared now must hold of the results in hand."""
    single = Observations.joined([ledger.runs.observations(slice(None)), ledger.extras.rows]).means[:, 0]
    means = Observations.joined([ledger.periods.given, ledger.earlier]).means[:, 0]
    wrong = np.r_[single[outcome.impossible(single)], means[outcome.impossible(means, single=False)]]
    if len(wrong):
        raise ArmwiseError(
            f"An outcome of {spelled(wrong[0])} is already recorded, which that --noise or --range rules "
            "out. Correct the result, or declare a range that holds it."
        )
