"""The parts of a status that are bookkeeping: what was measured where, and what the journal holds."""

import numpy as np
import pandas as pd

from armwise.core.observations import Observations, groups
from armwise.journal import Entry
from armwise.search.export import STATES
from armwise.search.plates import positions, well_names
from armwise.search.setup.amending import RETRACTABLE
from armwise.search.state.ledger import Ledger

MOST_PROBES, MOST_SHEETS, MOST_PLATES, MOST_ENTRIES = 200, 50, 8, 10


def measured(ledger: Ledger, results: Observations) -> pd.DataFrame:
    size, own = len(ledger.catalog.probes), results.outcome(0)
    counts, failed = own.per_point(size, own.measured), results.per_point(size, results.failed)
    sums, used = np.bincount(own.points, own.counts * own.means[:, 0], size), np.flatnonzero(counts + failed)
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
    best, periods = np.min if ledger.outcomes[0].minimize else np.max, ledger.periods

    def line(name: str, rows: Observations) -> tuple[object, ...]:
        valued = ~np.isnan(rows.means[:, 0])
        values, counts = rows.means[valued, 0], rows.counts[valued]
        summary = (np.average(values, weights=counts), best(values)) if len(values) else (np.nan, np.nan)
        return name, int(counts.sum()), int(rows.counts @ rows.failed), int(rows.pending.sum()), *summary

    if ledger.by_totals:
        latest = periods.standing[-MOST_SHEETS:]
        lines = [line(periods.labels[n - 1], periods.own[periods.own.sheets == n]) for n in latest]
    else:
        lines = [line(str(s.number), ledger.runs.observations(s.rows)) for s in ledger.sheets[-MOST_SHEETS:]]
    return pd.DataFrame(lines, columns=["sheet", "measurements", "failed", "pending", "mean", "best"])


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
            "probe": ledger.catalog.probes.ids[runs.points[at]],
            "outcome": runs.values[at, 0],
            "state": STATES[runs.states[at]],
        }
    )


def entries(ledger: Ledger) -> pd.DataFrame:
    recent = (entry for kind in RETRACTABLE for entry in ledger.every(kind)[-MOST_ENTRIES:])
    latest = sorted(recent, key=lambda entry: entry.number)[-MOST_ENTRIES:]
    rows = [(entry.number, entry.time, summary(ledger, entry), entry.retracted) for entry in latest]
    return pd.DataFrame(rows, columns=["entry", "time", "what", "retracted"])


def summary(ledger: Ledger, entry: Entry) -> str:
    """What an entry did, in a few words."""
    body = ledger.bodies[entry.number]
    match entry.kind:
        case "sheet":
            last = body.first_run + len(body.points) - 1
            return f"sheet {ledger.every('sheet').index(entry) + 1}, runs {body.first_run} to {last}"
        case "results":
            return f"{len(body.runs) + (len(body.extras.keys) if body.extras else 0):,} rows of {body.source}"
        case "totals":
            return f"{len(groups(body.periods, body.rows.points)[0]):,} totals of {body.source}"
        case "missing":
            return "; ".join(f"missing {name}={','.join(codes)}" for name, codes in body.codes.items())
        case "amend":
            changes = {
                "tolerance": body.tolerance,
                "budget": body.budget,
                "min-periods": body.min_periods,
                "drop": ", ".join(ledger.catalog.items.ids[list(body.drop[:5])]) or None,
            }
            others = {
                "noise": body.outcomes,
                "shares": body.shares,
                "trust-model": body.trust_model,
                "items": body.catalog,
            }
            said = [f"{name} {value}" for name, value in changes.items() if value is not None]
            return "amend " + ", ".join(said + [name for name, value in others.items() if value])
    return "earlier results"
