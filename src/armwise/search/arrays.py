"""A search as plain arrays, for simulating it."""

from dataclasses import dataclass

import numpy as np

from armwise import bestarm
from armwise.bestarm import screen
from armwise.journal.runs import Earlier
from armwise.optimal import Matrix, Vector
from armwise.search import screening
from armwise.search.catalog import Catalog
from armwise.search.ledger import Ledger
from armwise.search.periods import pool
from armwise.search.racing import race_arguments
from armwise.search.settings import Settings
from armwise.search.timeline import earlier_sheet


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
            arguments = screening.space_arguments(settings, self.catalog)
            items = self.catalog.items.settings
            found = bestarm.Screen(
                items, settings.budget, self.batch, earlier=earlier, seed=seed, **arguments
            )
            found.space = screen.Space(items, dropped=self.dropped, **arguments)
            return found
        race = bestarm.Race(**race_arguments(settings, self.catalog), seed=seed)
        if self.earlier:
            sheet = earlier_sheet(self.earlier, len(self.counts))
            race.evidence = bestarm.observe(race.evidence, [sheet], spend=False)
        race.amend(drop=self.dropped)
        return race


def arrays(ledger: Ledger) -> Arrays:
    settings, catalog = ledger.settings, ledger.catalog
    items, probes = catalog.matrices()
    batch = settings.batch
    if settings.kind == "factors":
        items, batch = catalog.items.settings, screening.usual_size(ledger)
    totals = [(p.probes, p.counts, p.means, p.sds) for p in [*ledger.periods, ledger.earlier] if p]
    single = np.r_[ledger.runs.probes, ledger.extras.probes], np.r_[ledger.runs.values, ledger.extras.values]
    totals.append((single[0], 1.0 - np.isnan(single[1]), single[1], np.zeros(len(single[0]))))
    rows, counts, means, sds = map(np.concatenate, zip(*totals, strict=True))
    used = (rows >= 0) & (counts > 0)
    moments = pool(rows[used], counts[used], means[used], sds[used], len(catalog.probes))
    probes = items if probes is None else probes
    return Arrays(
        settings, catalog, ledger.earlier, ledger.dropped, batch, ledger.by_totals, items, probes, *moments
    )
