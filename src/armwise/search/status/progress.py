"""The parts of a status that are bookkeeping: what was measured where, and what the journal holds."""

import numpy as np
import pandas as pd

from armwise.journal import Entry
from armwise.journal.runs import Amendment, Issued, Results, Totals
from armwise.search.export import states
from armwise.search.plates import positions, well_names
from armwise.search.setup.amending import RETRACTABLE
from armwise.search.state.ledger import Ledger

MOST_PROBES, MOST_SHEETS, MOST_PLATES, MOST_ENTRIES = 200, 50, 8, 10


def measured(ledger: Ledger) -> pd.DataFrame:
    (counts, failed), runs, extras = ledger.tallies, ledger.runs, ledger.extras
    sums = np.zeros(len(counts))
    for part in (runs, extras):
        sums += np.bincount(part.probes, np.nan_to_num(part.values), len(counts))
    for period in ledger.periods:
        sums[period.probes] += period.counts * period.means
    used = np.flatnonzero(counts + failed)
    top = used[np.argsort(-counts[used], kind="stable")[:MOST_PROBES]]
    return pd.DataFrame(
        {
            "probe": ledger.catalog.probes.ids[top],
            "measurements": counts[top].astype(np.int64),
            "failed": failed[top].astype(np.int64),
            "mean": sums[top] / np.where(counts[top] > 0, counts[top], np.nan),
        }
    )


def sheets(ledger: Ledger) -> pd.DataFrame:
    runs, best = ledger.runs, np.min if ledger.settings.minimize else np.max

    def row(
        name: str, values: np.ndarray, counts: np.ndarray, failed: float, pending: float
    ) -> tuple[object, ...]:
        values, counts = values[counts > 0], counts[counts > 0]
        summary = (np.average(values, weights=counts), best(values)) if len(values) else (np.nan, np.nan)
        return name, int(counts.sum()), int(failed), int(pending), *summary

    if ledger.by_totals:
        rows = [row(p.label, p.means, p.counts, p.failed.sum(), 0) for p in ledger.periods[-MOST_SHEETS:]]
    else:
        parts = [(str(sheet.number), sheet.rows) for sheet in ledger.sheets[-MOST_SHEETS:]]
        rows = [
            row(name, runs.values[at], runs.measured[at] * 1, runs.failed[at].sum(), runs.blank[at].sum())
            for name, at in parts
        ]
    return pd.DataFrame(rows, columns=["sheet", "measurements", "failed", "pending", "mean", "best"])


def plate(ledger: Ledger) -> pd.DataFrame:
    runs, size = ledger.runs, ledger.settings.plate
    parts = [sheet.issued.wells for sheet in ledger.sheets[-MOST_PLATES:] if sheet.issued.wells is not None]
    if not size or not parts:
        return pd.DataFrame(
            [], columns=["sheet", "well", "row", "column", "run", "probe", "outcome", "state"]
        )
    wells = np.concatenate(parts)
    at, (rows, columns) = slice(-len(wells), None), positions(size, wells)
    return pd.DataFrame(
        {
            "sheet": runs.sheets[at],
            "well": well_names(size, wells),
            "row": rows,
            "column": columns,
            "run": runs.numbers[at],
            "probe": ledger.catalog.probes.ids[runs.probes[at]],
            "outcome": runs.values[at],
            "state": states(runs.failed[at], runs.blank[at]),
        }
    )


def entries(ledger: Ledger) -> pd.DataFrame:
    recent = (entry for kind in RETRACTABLE for entry in ledger.every(kind)[-MOST_ENTRIES:])
    latest = sorted(recent, key=lambda entry: entry.number)[-MOST_ENTRIES:]
    rows = [(entry.number, entry.time, summary(ledger, entry), entry.retracted) for entry in latest]
    return pd.DataFrame(rows, columns=["entry", "time", "what", "retracted"])


def summary(ledger: Ledger, entry: Entry) -> str:
    """What an entry did, in a few words."""
    journal = ledger.journal
    if entry.kind == "sheet":
        issued = journal.body(entry.number, Issued)
        last = issued.first_run + len(issued.probes) - 1
        return f"sheet {ledger.every('sheet').index(entry) + 1}, runs {issued.first_run} to {last}"
    if entry.kind == "results":
        results = journal.body(entry.number, Results)
        extra = len(results.extras.keys) if results.extras else 0
        return f"{len(results.runs) + extra:,} rows of {results.source}"
    if entry.kind == "totals":
        totals = journal.body(entry.number, Totals)
        return f"{sum(len(period.probes) for period in totals.periods):,} totals of {totals.source}"
    if entry.kind == "amend":
        change = vars(journal.body(entry.number, Amendment))
        change = change | {"drop": ", ".join(ledger.catalog.items.ids[list(change["drop"][:5])])}
        return "amend " + ", ".join(f"{name} {value}" for name, value in change.items() if value)
    return "earlier results"
