"""Notice running totals and subtotals, which as separate periods would count the same people again."""

from collections.abc import Collection, Sequence

import numpy as np

from armwise.core.errors import ArmwiseError
from armwise.journal.runs import Period
from armwise.search.intake.periods import is_binary, title
from armwise.search.state.ledger import Ledger

# Growth in measurements that ordinary traffic rarely shows in one step, and the least worth a question.
SHARP, SLIGHT = 1.5, 1.02


def check_undeclared(before: Ledger, after: Ledger, source: str, decisive: bool) -> None:
    """Refuse totals that look cumulative, or that could be and are `decisive`, until the user has said."""
    periods = after.periods
    if after.cumulative is not None or len(periods) < 2 or periods[-1].label in before.given:
        return
    fit, size = _fit_to_sheet(before, periods), len(after.catalog.probes)
    if fit != "alone" and (
        _rise_sharply(periods, size)
        or _never_fall(periods, size, suspect=decisive or fit == "added")
        or _contain_the_rest(periods, size, first=len(before.given))
    ):
        raise ArmwiseError(
            f"{source}: the totals of {title(periods[-1])} look like running totals, since no item has "
            "fewer measurements than in the period before. Counting the same ones twice would give false "
            "winners. Give --cumulative if each period includes the earlier ones, or --no-cumulative if it "
            "stands alone. You need to say so only once."
        )


def check_declared(ledger: Ledger, source: str) -> None:
    """Refuse running totals whose steps are impossible."""
    low, high = ledger.settings.bounds or (-np.inf, np.inf)
    slack = 1e-9 * (high - low)
    for period in ledger.periods if ledger.cumulative else []:
        if ((period.means < low - slack) | (period.means > high + slack)).any():
            raise ArmwiseError(
                f"{source}: as running totals, {title(period)} would add an impossible outcome to the "
                "period before. Fix it, or give --no-cumulative if each period stands alone."
            )


def check_subtotals(ledger: Ledger, labels: Collection[str], source: str) -> None:
    """Refuse a new period that is the sum of the other new ones, or of the periods just before it."""
    periods = ledger.periods
    if ledger.cumulative or len(periods) < 3:
        return
    # Two sums with an irrational weight for each probe stand in for all of a period's totals.
    marks = np.array([np.log(p.probes + np.pi) @ np.c_[p.counts, p.counts * p.means] for p in periods])
    before = np.vstack([[0, 0], marks.cumsum(axis=0)])
    new = np.array([period.label in labels for period in periods])
    for place in np.flatnonzero(new & (marks[:, 1] != 0)):
        sums = before[place] - before[: max(place - 1, 0)]
        if new.sum() > 2:
            sums = np.vstack([sums, marks[new].sum(axis=0) - marks[place]])
        if periods[place].counts.sum() >= 100 and np.isclose(sums, marks[place], 1e-10, 0).all(axis=1).any():
            raise ArmwiseError(
                f"{source}: {title(periods[place])} is exactly the sum of other periods, so it would count "
                "them twice. Leave out rows of subtotals."
            )


def _rise_sharply(periods: Sequence[Period], size: int) -> bool:
    """Successes are not consulted here, since a source may revise them downward."""
    streak = _streak(periods, size, binary=False)
    return len(streak) >= min(len(periods), 4) and _growth(streak[-1], streak[:1], size, False) >= SHARP


def _never_fall(periods: Sequence[Period], size: int, suspect: bool) -> bool:
    whole = len(_streak(periods, size, all(map(is_binary, periods)))) == len(periods)
    return whole and (suspect or len(periods) > 2) and _growth(periods[-1], periods[:1], size, False) > SLIGHT


def _contain_the_rest(periods: Sequence[Period], size: int, first: int) -> bool:
    """Whether a source seems to have switched to running totals at one of the new periods."""
    binary = all(map(is_binary, periods))
    places = range(max(len(periods) - len(_streak(periods, size, binary)), first, 2), len(periods))
    return any(_growth(periods[place], periods[:place], size, binary) > 1 for place in places)


def _streak(periods: Sequence[Period], size: int, binary: bool) -> Sequence[Period]:
    """The latest periods of which each could contain the one before."""
    start = len(periods) - 1
    while start and _growth(periods[start], [periods[start - 1]], size, binary):
        start -= 1
    return periods[start:]


def _fit_to_sheet(before: Ledger, periods: Sequence[Period]) -> str | None:
    """Whether the open sheet asked for the last period "alone", or for what it "added" to the one before."""
    sheet = before.open_sheet
    if sheet is None or sheet.issued.counts is None:
        return None
    asked, total = sheet.issued.counts.sum(), periods[-1].counts.sum()
    misses = {"alone": abs(total - asked), "added": abs(total - periods[-2].counts.sum() - asked)}
    nearer = min(misses, key=misses.__getitem__)
    return nearer if misses[nearer] <= 0.1 * asked + 3 * np.sqrt(asked) else None


def _growth(period: Period, earlier: Sequence[Period], size: int, binary: bool) -> float:
    """The factor by which a period exceeds these earlier ones together, or 0 if it cannot contain them."""
    counts, sums = np.zeros((2, size))
    for old in earlier:
        counts[old.probes] += old.counts
        sums[old.probes] += old.counts * old.means
    before = counts[period.probes]
    added, gained = period.counts - before, period.counts * period.means - sums[period.probes]
    if (
        not before.any()
        or (added < 0).any()
        or (binary and ((gained < -0.01) | (gained > added + 0.01)).any())
    ):
        return 0.0
    return float(period.counts.sum() / before.sum())
