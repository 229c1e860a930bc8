"""Read a table's outcomes, as single results or as totals, and hold them to what was declared.

Each reader gives a row of observations for each row of the table, pending if it is blank. The caller says
which point and sheet it is of.
"""

import numpy as np

from armwise.core.arrays import Matrix, Vector
from armwise.core.errors import ArmwiseError
from armwise.core.observations import FAILED, MEASURED, PENDING, Observations
from armwise.core.outcomes import Outcome
from armwise.journal import columns
from armwise.journal.columns import recast
from armwise.journal.searches import Codings, Missing
from armwise.search.sheets import SD, N, sd_columns
from armwise.search.state.ledger import Ledger, is_code
from armwise.search.state.periods import binary_squares
from armwise.tables import Reading, Table, as_names, find_name, learn_outcome, read_outcome, refuse_codes
from armwise.tables.columns.outcomes import FAILURE


def remember_missing(ledger: Ledger, reading: Reading, correct: bool) -> Reading:
    """Store the codes for no value in results, which hold from now on. Returns the other options."""
    settings, others, new = ledger.settings, {}, {}
    for name, codes in (reading.get("missing") or {}).items():
        if (own := find_name(name, [*settings.outcome_names, *settings.covariates])) is None:
            others[name] = codes
        elif fresh := tuple(code for code in as_names(codes) if code not in ledger.missing.get(own, ())):
            new[own] = fresh
    if new and not correct:
        for name, values in zip(settings.outcome_names, _in_hand(ledger).T, strict=True):
            if (coded := is_code(values, new.get(name, ()))).any():
                raise ArmwiseError(
                    f'"{name}" is already recorded as {spelled(values[coded][0])} in {coded.sum():,} runs. '
                    "To read those as blank too, give --correct as well."
                )
    if new:
        ledger.append("missing", Missing(new))
    return reading | {"missing": others}


def read_single(ledger: Ledger, table: Table, confirmed: bool = False) -> Observations:
    """One run a row. Unless it is `confirmed`, a far-out 999 is taken for a code and refused."""
    known = ledger.outcomes
    outcomes = tuple(learn_outcome(outcome, table, FAILURE) for outcome in known)
    if outcomes != known:
        # Stored, so that a later typo is not taken for an outcome.
        ledger.append("outcomes", Codings(recast(outcomes, tuple[columns.Outcome, ...])))
    values = np.full((len(table), len(outcomes)), np.nan)
    for place, outcome in (
        (place, outcome) for place, outcome in enumerate(outcomes) if outcome.name in table
    ):
        values[:, place] = own = read_outcome(outcome, table, FAILURE)
        advice = 'Fix it, or write "failed" if the run went wrong.'
        if outcome.binary:
            way = (
                "for other scores, declare --range"
                if ledger.cases
                else "if it counts successes, give --trials"
            )
            problem = f"is neither 0 nor 1, but the outcome is binary. Fix it; {way}."
            table.refuse(outcome.impossible(own), outcome.name, problem)
        _check_range(table, own, outcome, advice)
        if not confirmed and (np.abs(own) >= 99).any():
            known_values = _in_hand(ledger)[:, place]
            refuse_codes(table, outcome.name, own, known_values, confirm="add --correct", nines_only=True)
    covariates = np.full((len(table), len(ledger.settings.covariates)), np.nan)
    for place, name in enumerate(ledger.settings.covariates):
        if name in table:
            column = learn_outcome(Outcome(name, missing=ledger.missing.get(name, ())), table)
            covariates[:, place] = read_outcome(column, table)
    return _rows(table, outcomes, values, covariates=covariates)


def read_totals(ledger: Ledger, table: Table, trials: str | None = None) -> Observations:
    """Successes out of `trials`, or else means of `n` runs. An outcome with a column of sds is a mean."""
    outcomes, size = ledger.outcomes, trials or N
    if trials and (outcomes[0].sd or (outcomes[0].declared and outcomes[0].bounds != (0, 1))):
        raise ArmwiseError(
            "--trials is for outcomes of 0 or 1, but this search was started with another --noise or "
            f'--range. Give the mean as the outcome, and the number of measurements in a column "{N}".'
        )
    if ledger.settings.covariates:
        raise ArmwiseError(
            f"{table.source} holds totals, but --covariates need a row for each run. Give those rows, which "
            "a search with --totals adds up."
        )
    counts = table.counts(size)
    table.refuse(
        (counts < 0) | (counts % 1 > 0), size, "is not a number of measurements. Give a whole number."
    )
    means, squares = np.full((2, len(table), len(outcomes)), np.nan)
    for place, (outcome, sd) in enumerate(zip(outcomes, sd_columns(ledger.settings), strict=True)):
        if outcome.name not in table:
            continue
        own = table.without(outcome.name, outcome.missing)
        if trials and (place == 0 or sd not in table or np.isnan(table.numbers(sd)).all()):
            means[:, place] = _rates(own, outcome.name, counts, trials, None if place == 0 else sd)
            squares[:, place] = binary_squares(means[:, place], counts)
        else:
            means[:, place] = _means(own, outcome, counts)
            needed = ledger.settings.kind != "factors" and not (outcome.sd or outcome.declared)
            squares[:, place] = _squares(own, outcome, sd, counts, means[:, place], needed)
        table.refuse(
            np.isnan(counts) & ~np.isnan(means[:, place]),
            size,
            "gives no number of measurements. Fill it in.",
        )
    rows = _rows(table, outcomes, means, counts=np.fmax(counts, 1), squares=squares)
    return rows.marked(states=np.where(counts == 0, PENDING, rows.states))


def spelled(value: float) -> str:
    return FAILURE[0] if np.isnan(value) else f"{value:.12g}"


def _rows(table: Table, outcomes: tuple[Outcome, ...], values: Matrix, **others: np.ndarray) -> Observations:
    """A run has failed if an objective says so and none has a value."""
    aims = [outcome.name for outcome in outcomes if outcome.role == "objective"]
    failed = np.asarray(np.isnan(values[:, : len(aims)]).all(axis=1))
    if failed.any():
        failed &= np.any([table.says(name, FAILURE) for name in aims if name in table], axis=0)
    values[failed] = np.nan
    states = np.select([failed, np.isnan(values).all(axis=1)], [FAILED, PENDING], MEASURED)
    return Observations.of(np.zeros(len(table)), values, states=states, **others)


def _in_hand(ledger: Ledger) -> Matrix:
    return np.vstack([ledger.runs.values, ledger.extras.rows.means, ledger.earlier.means])


def _rates(table: Table, name: str, counts: Vector, trials: str, sd: str | None) -> Vector:
    successes = np.full(len(table), np.nan)
    some = counts != 0
    some[~some] = table.take(~some).parse(name)[0] > 0
    successes[some] = table.take(some).counts(name, words=FAILURE)
    table.refuse(
        (successes % 1 > 0) | (successes < 0) | (successes > counts),
        name,
        f'is not a number of successes out of "{trials}". Give a whole number, from 0 to that.'
        + (f' If it is a mean, give its sd in a column "{sd}".' if sd else ""),
    )
    return np.asarray(successes / np.fmax(counts, 1))


def _means(table: Table, outcome: Outcome, counts: Vector) -> Vector:
    """A row of no measurements is blank, whatever a spreadsheet made of its mean."""
    means, some = np.full(len(table), np.nan), np.flatnonzero(counts != 0)
    means[some] = table.take(some).numbers(outcome.name, words=FAILURE)
    _check_range(table, means, outcome, f"Give the mean; if it counts successes, give --trials {N}.")
    return means


def _squares(table: Table, outcome: Outcome, sd: str, counts: Vector, means: Vector, needed: bool) -> Vector:
    if outcome.binary and outcome.declared:
        return binary_squares(means, counts)
    spread, sds = ~np.isnan(means) & (counts > 1), np.full(len(table), np.nan)
    if sd in table:
        sds[spread] = table.take(np.flatnonzero(spread)).numbers(sd)
        table.refuse(sds < 0, sd, "is negative. Give the standard deviation of the single measurements.")
    if needed and np.isnan(sds[spread]).any():
        raise table.error(
            int((spread & np.isnan(sds)).argmax()),
            None,
            f'there is no "{sd}". Give the standard deviation of the single measurements'
            + (f"; or, if the outcome counts successes, give --trials {N}." if sd == SD else "."),
        )
    return np.where(spread, sds**2 * (counts - 1), 0.0)


def _check_range(table: Table, values: Vector, outcome: Outcome, advice: str) -> None:
    if outcome.bounds:
        problem = "is outside the outcome's range, {:g} to {:g}. ".format(*outcome.bounds)
        table.refuse(outcome.impossible(values, single=False), outcome.name, problem + advice)
