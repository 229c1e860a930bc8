"""Drive a budgeted search from its ledger."""

import numpy as np

from armwise.bestarm import screen
from armwise.bestarm.screen.space import MOST_STEPS
from armwise.core.arrays import Counts, Vector
from armwise.journal import generator
from armwise.journal.runs import Earlier
from armwise.search.setup.catalog import Catalog
from armwise.search.setup.settings import Settings
from armwise.search.state.ledger import Ledger

USUAL_SHEETS = 4
LARGEST_USUAL_SHEET = 384
# Under --totals each item on a sheet is a variant to set up, so the count is dealt in this many parts.
PARTS = 96


def is_done(ledger: Ledger) -> bool:
    """Whether the budget has gone on results that are all back."""
    allowed = np.delete(ledger.catalog.costs, ledger.dropped)
    return len(allowed) == 1 or (not ledger.pending.any() and bool(allowed.min() > ledger.funds * (1 + 1e-9)))


def usual_size(ledger: Ledger) -> int:
    """--batch, or else a part of the budget that leaves a few chances to learn."""
    if ledger.settings.batch:
        return ledger.settings.batch
    size = int(np.ceil((ledger.settings.budget or 0) / ledger.catalog.costs.mean() / USUAL_SHEETS))
    return size if ledger.by_totals else min(size, LARGEST_USUAL_SHEET)


def choose(ledger: Ledger, size: int | None) -> Counts:
    """The next sheet's count for each item."""
    rng = generator(ledger.settings.seed, ledger.journal.next_number())
    return screen.allot(_space(ledger), _runs(ledger), size or usual_size(ledger), rng, ledger.funds)


def appraise(ledger: Ledger, top: int) -> screen.Appraisal | None:
    """The screen's findings, in which higher is better. They change only when the results do."""
    settings, size = ledger.settings, usual_size(ledger)
    return screen.appraise(
        _space(ledger), _runs(ledger), size, generator(settings.seed, 0), top, settings.confidence
    )


def oriented(outcomes: Vector, settings: Settings) -> Vector:
    """Outcomes turned so that higher is better. Turning them twice restores them."""
    return settings.binary - outcomes if settings.minimize else outcomes


def space_of(settings: Settings, catalog: Catalog, dropped: list[int], totals: bool) -> screen.Space:
    names = [column.name for column in catalog.columns]
    ends = settings.bounds and oriented(np.array(settings.bounds), settings).tolist()
    return screen.Space(
        catalog.items.settings,
        numeric=[place for place, column in enumerate(catalog.columns) if column.levels is None],
        descriptors={names.index(name): table for name, table in catalog.descriptors.items()},
        costs=catalog.items.costs,
        per_sheet=[names.index(name) for name in settings.per_sheet],
        binary=settings.binary,
        dropped=dropped,
        steps=PARTS if totals else MOST_STEPS,
        highest=max(ends) if ends else None,
    )


def earlier_runs(earlier: Earlier, settings: Settings) -> screen.Runs:
    outcomes = oriented(earlier.means, settings)
    return screen.Runs(earlier.settings, outcomes, np.zeros(len(outcomes)), None, earlier.counts, earlier.sds)


def _space(ledger: Ledger) -> screen.Space:
    return space_of(ledger.settings, ledger.catalog, ledger.dropped, ledger.by_totals)


def _runs(ledger: Ledger) -> screen.Runs:
    settings, runs, extras = ledger.catalog.items.settings, ledger.runs, ledger.extras
    kept = ~runs.blank | ledger.pending
    probes = np.r_[runs.probes[kept], extras.probes]
    parts = [
        (
            settings[probes],
            np.r_[runs.values[kept], extras.values],
            np.r_[runs.sheets[kept], ledger.extra_sheets],
            np.r_[runs.failed[kept], np.isnan(extras.values)],
            np.ones(len(probes)),
            np.full(len(probes), np.nan),
        )
    ]
    for number, period in enumerate(ledger.periods, 1):
        lost = period.counts == 0
        means, sheets = np.where(lost, np.nan, period.means), np.full(len(lost), number)
        parts.append((settings[period.probes], means, sheets, lost, np.maximum(period.counts, 1), period.sds))
    if old := ledger.earlier:
        none = np.zeros(len(old.means), dtype=np.int64)
        parts.append((old.settings, old.means, none, none > 0, old.counts, old.sds))
    points, outcomes, sheets, failed, counts, sds = map(np.concatenate, zip(*parts, strict=True))
    return screen.Runs(points, oriented(outcomes, ledger.settings), sheets, failed, counts, sds)
