"""Cases grouped by how easy they look, and what a claim's open cells are expected to hold in each group."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from armwise.bestarm.cases.bets import OWN
from armwise.bestarm.cases.claims import Claim, least_of
from armwise.bestarm.cases.outlook import Outlook
from armwise.bestarm.cases.resemblance import Resemblance
from armwise.core.arrays import Indices, Mask, Matrix, Vector

# Strata end where a leader is expected to score these fractions.
EDGES = np.array([0.05, 0.15, 0.35, 0.6, 0.8, 0.92, 0.97])
# The least variance of a cell, as a share of the largest: the model is never trusted to be sure.
LEAST_VARIANCE = 0.03
_BANDS = len(EDGES) + 1

Cube = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Forecast:
    """(items, kinds, strata), where a kind says which cells of a case are open: `OWN`, `OTHER` or `BOTH`."""

    counts: Cube
    means: Cube
    variances: Cube
    least: Cube
    """(1, kinds, 1): the worst value that a case can hold."""

    def of(self, items: Mask) -> "Forecast":
        return Forecast(self.counts[items], self.means[items], self.variances[items], self.least)


@dataclass(frozen=True, eq=False)
class Strata:
    """Each band of easiness makes three strata: cases that an anchor has yet to run, and `covered` cases on
    which the first anchor did badly, or well."""

    outlook: Outlook
    size = 3 * _BANDS
    covered = np.arange(size) >= _BANDS

    @cached_property
    def of_case(self) -> Indices:
        outlook, model = self.outlook, self.outlook.models[0]
        typical = model.fractions[outlook.leaders if len(outlook.leaders) else slice(None)].mean(axis=0)
        covered = np.logical_and.reduce([outlook.cells.of_item(anchor) for anchor in outlook.anchors])
        cells, well = outlook.cells, np.zeros(outlook.goal.cases, bool)
        first = np.isin(cells.items, outlook.leaders[:1])
        well[cells.cases[first]] = cells.values[first, 0] > model.origin + model.span / 2
        return np.asarray(np.searchsorted(EDGES, model.levels @ typical) + _BANDS * covered * (1 + well))

    @cached_property
    def sizes(self) -> Vector:
        return np.bincount(self.of_case, minlength=self.size).astype(float)

    @cached_property
    def claimed(self) -> Matrix:
        """(items, strata) counts."""
        return self._count(np.ones(len(self.of_case), bool))

    def _count(self, cases: Mask) -> Matrix:
        cells = self.outlook.cells
        places = cells.items * self.size + self.of_case[cells.cases]
        counts = np.bincount(places, cases[cells.cases], cells.shape[0] * self.size)
        return counts.astype(float).reshape(-1, self.size)

    def forecast(self, claim: Claim, items: Indices, rival: int | None, resemblance: Resemblance) -> Forecast:
        model, (low, high) = self.outlook.models[claim.outcome], self.outlook.evidence.ranges[claim.outcome]
        theirs = np.ones(len(self.of_case), bool) if rival is None else self.outlook.cells.of_item(rival)
        both, mine = self._count(theirs)[items], self.claimed[items]
        own = np.bincount(self.of_case, theirs, self.size) - both
        counts = np.stack([own, mine - both, self.sizes - mine - own], axis=1)

        levels = np.array([np.bincount(self.of_case, level, self.size) for level in model.levels.T], float)
        levels /= np.maximum(self.sizes, 1)
        fractions = model.fractions[items, None, :], model.fractions[rival or 0]
        weights = np.array([[claim.own, 0], [0, claim.other], [claim.own, claim.other]])[:, :, None]
        values = sum(weights[:, side] * (model.origin + model.span * fractions[side]) for side in range(2))
        slopes = resemblance.slopes[items, None]
        unshared = np.stack([1 - slopes**2, np.ones_like(slopes), 1 - slopes], axis=1)
        noise = sum(
            weights[:, side] ** 2
            * (model.dispersion * (unshared * fractions[side] * (1 - fractions[side]) + LEAST_VARIANCE / 4))
            for side in range(2)
        )
        means = values @ levels
        variances = (model.span**2 * noise + np.square(values)) @ levels - means**2
        surprises = np.bincount(self.of_case, resemblance.residuals, self.size) / np.maximum(self.sizes, 1)
        means[:, OWN] += claim.own * slopes * surprises
        worst = least_of(claim.own, low, high), least_of(claim.other, low, high) if not theirs.all() else 0.0
        least = np.array([*worst, sum(worst)])[None, :, None]
        return Forecast(counts, means, np.maximum(variances, 1e-9 * model.span**2), least)
