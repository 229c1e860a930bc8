"""Notice running totals. Read as separate periods they count the same people many times over."""

from collections.abc import Sequence

import numpy as np

from armwise.errors import ArmwiseError
from armwise.journal.runs import Period
from armwise.search.ledger import Ledger
from armwise.search.periods import is_binary, title

# Growth in measurements that ordinary traffic rarely shows in one step, and the least worth a question.
SHARP, SLIGHT = 1.5, 1.02


def check(before: Ledger, after: Ledger, source: str, decisive: bool) -> None:
    """Refuse totals that look cumulative, or that could be and would end the search, until the user has said."""
    periods = after.periods
    if after.cumulative is not None:
        return _check_declared(after, source)
    if len(periods) < 2 or periods[-1].label in before.given:
        return None
    size, last, binary = len(after.catalog.probes), periods[-1], all(map(is_binary, periods))
    start = len(periods) - 1
    while start and _growth(periods[start], periods[start - 1 : start], size, binary):
        start -= 1
    fit = _fit_to_sheet(before, periods)
    if fit == "alone":
        return None
    if start == 0:
        growth = _growth(last, periods[:1], size, binary)
        doubtful = growth >= SHARP or (growth > SLIGHT and (len(periods) > 2 or decisive or fit == "added"))
    else:
        switches = range(max(start, len(before.given), 2), len(periods))
        doubtful = any(_growth(periods[place], periods[:place], size, binary) > 1 for place in switches)
    if doubtful:
        raise ArmwiseError(
            f"{source}: the totals of {title(last)} look like running totals, since every count is at least "
            "that of the period before. Counting the same measurements twice would give false winners. Give "
            "--cumulative if each period includes the earlier ones, or --no-cumulative if it stands alone. "
            "You need to say so only once."
        )
    return None


def _check_declared(ledger: Ledger, source: str) -> None:
    low, high = ledger.settings.bounds or (-np.inf, np.inf)
    for period in ledger.periods if ledger.cumulative else []:
        slack = 1e-9 * (high - low)
        if ((period.means < low - slack) | (period.means > high + slack)).any():
            raise ArmwiseError(
                f"{source}: as running totals, {title(period)} would add an impossible outcome to the period "
                "before. Fix it, or give --no-cumulative if each period stands alone."
            )


def _fit_to_sheet(before: Ledger, periods: Sequence[Period]) -> str | None:
    """Whether the last period is the size that the open sheet asked for, "alone" or "added" to the one before."""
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
