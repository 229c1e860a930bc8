"""A search as plain arrays, for simulating it."""

from dataclasses import dataclass

import numpy as np

from armwise import bestarm
from armwise.core.arrays import Matrix, Vector
from armwise.journal.runs import Earlier
from armwise.search.intake.periods import pool
from armwise.search.setup.catalog import Catalog
from armwise.search.setup.settings import Settings
from armwise.search.state import screening
from armwise.search.state.ledger import Ledger
from armwise.search.state.racing import Racing, race_arguments
from armwise.search.state.timeline import Timeline, earlier_sheet


@dataclass(frozen=True)
class Arrays:
    """A copy that holds no file. `counts`, `means` and `sds` are per probe, earlier results included.

    `items` and `probes` are the model's terms, or the factors' coded settings; None for plain items.
    """

    settings: Settings
    catalog: Catalog
    earlier: Earlier | None
    dropped: list[int]
    batch: int | None
    totals: bool
    items: Matrix | None
    probes: Matrix | None
    counts: Vector
    means: Vector
    sds: Vector

    def searcher(self, seed: int | np.random.Generator | None) -> bestarm.Race | bestarm.Screen:
        """This search as amended, before any recorded result. A `Screen` takes higher as better."""
        settings = self.settings
        if settings.kind == "factors":
            assert settings.budget and self.batch
            earlier = screening.earlier_runs(self.earlier, settings) if self.earlier else None
            space = screening.space_of(settings, self.catalog, self.dropped, self.totals)
            return bestarm.Screen(space, settings.budget, self.batch, earlier=earlier, seed=seed)
        race = bestarm.Race(**race_arguments(settings, self.catalog), seed=seed)
        if self.earlier:
            sheet = earlier_sheet(self.earlier, len(self.counts))
            race.evidence = bestarm.observe(race.evidence, [sheet], spend=False)
        race.amend(drop=self.dropped)
        return race


def arrays(ledger: Ledger, racing: Racing | None) -> Arrays:
    settings, catalog = ledger.settings, ledger.catalog
    items, probes = catalog.matrices() if racing else (catalog.items.settings, None)
    batch = settings.batch if racing else screening.usual_size(ledger)
    moments = _aligned(ledger, racing) if racing else _pooled(ledger)
    probes = items if probes is None else probes
    return Arrays(
        settings, catalog, ledger.earlier, ledger.dropped, batch, ledger.by_totals, items, probes, *moments
    )


def _aligned(ledger: Ledger, racing: Racing) -> tuple[Vector, Vector, Vector]:
    """The race's own moments, in which a sheet's shift does not pass for noise."""
    timeline = Timeline(ledger)
    tally = bestarm.observe(racing.evidence(timeline), timeline.so_far()).tally
    sds = np.sqrt(tally.squares / np.where((tally.counts > 1) & (tally.freedom > 0), tally.freedom, np.nan))
    return tally.counts, np.where(tally.counts > 0, tally.means, np.nan), sds


def _pooled(ledger: Ledger) -> tuple[Vector, Vector, Vector]:
    totals = [(p.probes, p.counts, p.means, p.sds) for p in [*ledger.periods, ledger.earlier] if p]
    for single in (ledger.runs, ledger.extras):
        totals.append(
            (single.probes, 1.0 - np.isnan(single.values), single.values, np.zeros(len(single.values)))
        )
    rows, counts, means, sds = map(np.concatenate, zip(*totals, strict=True))
    used = (rows >= 0) & (counts > 0)
    return pool(rows[used], counts[used], means[used], sds[used], len(ledger.catalog.probes))
