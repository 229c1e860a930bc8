"""What a search on shared cases has found, in the user's units."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import ndtri

from armwise.bestarm.cases.allocation import Allocation
from armwise.bestarm.cases.bets import Plan
from armwise.bestarm.cases.model import EASINESS
from armwise.bestarm.cases.outlook import Outlook
from armwise.core.arrays import Counts, Indices, Mask, Matrix, Vector

# The model's errors are widened by this, since real items have strengths of their own that it leaves out.
MISFIT = 1.25


@dataclass(frozen=True)
class Summary:
    """An estimate is a row of three: the model's mean over all the cases, and its approximate interval."""

    outlook: Outlook
    picks: Indices
    certified: bool
    standing: Mask
    remaining: float | None
    """About how many more runs a certificate will take."""
    past: list[Plan]
    """A `snapshot` from before each round, and one from now."""

    @cached_property
    def known(self) -> Counts:
        return self.measured(0)

    def measured(self, outcome: int) -> Counts:
        """How many cases of each item have this outcome."""
        cells = self.outlook.cells
        return np.bincount(cells.items[~np.isnan(cells.values[:, outcome])], minlength=cells.shape[0])

    def estimates(self, outcome: int = 0) -> Matrix:
        return _estimates(self.outlook, outcome)

    def coverage(self, items: Indices, most: int) -> Matrix:
        """(items, blocks): the share that is known of each block of cases, the hardest first."""
        cells, blocks = self.outlook.cells, min(most, self.outlook.goal.cases)
        ranks = np.argsort(np.argsort(np.round(self.outlook.models[0].levels @ EASINESS, 6), kind="stable"))
        of_case, known = ranks * blocks // len(ranks), ~np.isnan(cells.values[:, 0])
        counts = [
            np.bincount(of_case[cells.cases[known & (cells.items == item)]], minlength=blocks)
            for item in items
        ]
        return np.array(counts) / np.bincount(of_case)

    def differences(self, rival: int, outcome: int = 0) -> Matrix:
        """Each item's mean less this rival's."""
        outlook, means = self.outlook, self.estimates(outcome)[:, 0]
        sds, (lower, upper) = outlook.model(outcome).sds, outlook.evidence.bounds(outcome)
        least, most = lower - upper[rival], upper - lower[rival]
        if outcome == 0 and self.certified and rival not in self.picks and outlook.eligible[rival]:
            # The certificate says that no pick trails this rival by over the margin.
            sign, rows = outlook.goal.outcome.sign, self.picks
            end = least if sign > 0 else most
            end[rows] = np.clip(-sign * outlook.evidence.margins[rival], least[rows], most[rows])
        return _interval(outlook, means - means[rival], np.hypot(sds, sds[rival]), least, most)


def summarise(outlook: Outlook, picks: Indices, reason: str | None, plans: list[Plan]) -> Summary:
    standing = outlook.standing & ~outlook.evidence.fails
    if reason == "certified":
        standing = np.isin(np.arange(len(standing)), picks)
    informed = reason in (None, "budget") and outlook.wanted.any() and len(outlook.cells) >= 4 * len(standing)
    informed = informed and outlook.cells.claimed[outlook.wanted].all()
    remaining = Allocation(outlook).cost / outlook.costs[outlook.wanted].mean() if informed else None
    return Summary(
        outlook,
        picks,
        reason == "certified",
        standing,
        remaining,
        [*plans, snapshot(outlook) | {"standing": standing}],
    )


def snapshot(outlook: Outlook) -> Plan:
    known = np.count_nonzero(~np.isnan(outlook.cells.values[:, 0]))
    return {
        "leaders": outlook.leaders,
        "standing": outlook.standing,
        "estimates": _estimates(outlook, 0).astype(np.float32),
        "known": np.array([known]),
    }


def _estimates(outlook: Outlook, outcome: int) -> Matrix:
    model = outlook.model(outcome)
    return _interval(outlook, model.means, model.errors, *outlook.evidence.bounds(outcome))


def _interval(outlook: Outlook, means: Vector, errors: Vector, least: Vector, most: Vector) -> Matrix:
    reach = MISFIT * ndtri((1 + outlook.goal.confidence) / 2) * errors
    return np.clip(np.column_stack([means, means - reach, means + reach]), least[:, None], most[:, None])
