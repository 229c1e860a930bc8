"""Notice running totals, subtotals and stale copies, which would count the same people again."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from armwise.core.arrays import Indices, Matrix
from armwise.core.errors import ArmwiseError
from armwise.core.observations import Observations
from armwise.core.outcomes import Outcome, zero_or_one
from armwise.search.state.periods import Periods
from armwise.tables import Table, period_dates

# Growth in measurements that ordinary traffic rarely shows in one step, and the least worth a question.
SHARP, SLIGHT = 1.5, 1.02
# Two periods are copies if any two would agree as they do less often than this.
COINCIDENCE = 1e-6
# A period with a number in its name may equal the sum of others by a chance above this.
PLAUSIBLE = 1e-3


def check_undeclared(
    before: Periods, after: Periods, asked: int | None, source: str, decisive: Callable[[], bool]
) -> None:
    """Refuse totals that look cumulative, or that could be and are `decisive`, until the user has said.

    `asked` is the size of the open sheet.
    """
    if after.cumulative is not None or len(after.standing) < 2 or after.standing[-1] in before.standing:
        return
    rows = after.own.outcome(0)
    counts, sums = _by_period(rows)
    if len(counts) < 2 or (fit := _fit_to_sheet(asked, counts.sum(axis=1))) == "alone":
        return
    binary = zero_or_one(rows.means[:, 0], rows.counts, rows.squares[:, 0])
    # Successes are not consulted for a sharp rise, since a source may revise them downward.
    rising, streak = (_streak(counts, sums, strict) for strict in (False, binary))
    sharp = rising >= min(len(counts), 4) and counts[-1].sum() >= SHARP * counts[-rising] @ (counts[-1] > 0)
    steady = streak == len(counts) and counts[-1].sum() > SLIGHT * counts[0] @ (counts[-1] > 0)
    # A source may also switch to running totals at one of the new periods.
    places = np.arange(max(len(counts) - streak, len(before.standing), 2), len(counts))
    past, past_sums = counts.cumsum(axis=0)[places - 1], sums.cumsum(axis=0)[places - 1]
    switched = _contains(counts[places], sums[places], past, past_sums, binary) & (counts[places] > past).any(
        axis=1
    )
    if sharp or switched.any() or (steady and (len(counts) > 2 or fit == "added" or decisive())):
        raise ArmwiseError(
            f"{source}: the totals of {after.title(after.standing[-1])} look like running totals, since no "
            "item has fewer measurements than in the period before. Counting the same ones twice would give "
            "false winners. Give --cumulative if each period includes the earlier ones, or --no-cumulative "
            "if it stands alone. You need to say so only once."
        )


def check_steps(periods: Periods, outcome: Outcome, source: str) -> None:
    """Refuse running totals that lose too much. They may gain any amount: earlier visitors still convert."""
    own = periods.own
    low, high = outcome.bounds if outcome.declared and outcome.bounds else (-np.inf, np.inf)
    if periods.cumulative and (wrong := own.means[:, 0] < low - 1e-9 * (high - low)).any():
        raise ArmwiseError(
            f"{source}: as running totals, {periods.title(own.sheets[wrong][0])} would add an impossible "
            "outcome to the period before. Fix it, or give --no-cumulative if each period stands alone."
        )


def check_subtotals(periods: Periods, known: int, source: str) -> None:
    """Refuse a new period that is the sum of the other new ones, or of the periods just before it."""
    if periods.cumulative or len(periods.standing) < 3:
        return
    rows = periods.own.outcome(0)
    numbers, which = np.unique(rows.sheets, return_inverse=True)
    # Two sums with an irrational weight for each probe stand in for all of a period's totals.
    weights = np.log(rows.points + np.pi) * rows.counts
    marks = np.column_stack([np.bincount(which, weights), np.bincount(which, weights * rows.means[:, 0])])
    before, new = np.vstack([[0, 0], marks.cumsum(axis=0)]), numbers > known
    for place in np.flatnonzero(new & (marks[:, 1] != 0)):
        sums = before[place] - before[: max(place - 1, 0)]
        if new.sum() > 2:
            sums = np.vstack([sums, marks[new].sum(axis=0) - marks[place]])
        if (np.abs(sums - marks[place]) <= 1e-10 * np.abs(marks[place])).all(axis=1).any():
            numbered = any(map(str.isdigit, periods.labels[numbers[place] - 1]))
            if numbered and _chance_of_repeat(rows[which == place]) > PLAUSIBLE:
                continue
            raise ArmwiseError(
                f"{source}: {periods.title(numbers[place])} is exactly the sum of other periods, so it would "
                "count them twice. Leave out rows of subtotals."
            )


def stale_copies(periods: Periods, first: int) -> dict[int, int]:
    """For each period from `first` on that repeats an earlier one beyond all chance, that earlier one."""
    if periods.cumulative:
        return {}
    rows, seen, copies = periods.own.outcome(0), dict[bytes, list[int]](), {}
    for own in np.split(np.arange(len(rows)), np.flatnonzero(np.diff(rows.sheets)) + 1) if len(rows) else ():
        alike = seen.setdefault(np.r_[rows.points[own], rows.counts[own], rows.means[own, 0]].tobytes(), [])
        number, pairs = int(rows.sheets[own[0]]), len(periods.standing) ** max(len(alike), 1)
        if alike and number >= first and _chance_of_repeat(rows[own]) ** len(alike) * pairs < COINCIDENCE:
            copies[number] = alike[0]
        alike.append(number)
    return copies


def segments(table: Table, whole: Table, rows: Observations, cells: Indices, dated: bool) -> Indices:
    """The rows to add up, where some are of the same item and period (`cells`): all but exact repeats.

    Rows are parts of one total if the period is named and a column of labels, such as a country, parts them.
    """
    others = [name for name in whole.names if name not in table]
    figures = np.c_[cells, rows.counts, np.nan_to_num(rows.means, nan=np.inf)]
    frame = pd.DataFrame(figures).assign(**{f" {name}": whole.labels(name) for name in others})
    kept = np.flatnonzero(~frame.duplicated())
    labels = [
        name
        for name in others
        if whole.parse(name)[1].any() and not any(period_dates(list(set(whole.labels(name)))))
    ]
    keys = [0, *(f" {name}" for name in labels if dated)]
    if (clash := frame.iloc[kept].duplicated(keys).to_numpy()).any():
        raise table.error(
            int(kept[clash.argmax()]),
            None,
            "this item has other totals for the same period higher up. If the rows are different days, name "
            "that column with --period. If they are parts of one total, add them up.",
        )
    own, counts = cells[kept], rows.counts[kept]
    sums = counts * np.nan_to_num(rows.means[kept, 0])
    halves = [np.isclose(2 * part, np.bincount(own, part)[own]) for part in (counts, sums)]
    if (total := halves[0] & halves[1] & (np.bincount(own)[own] > 2)).any():
        problem = (
            "this row is the sum of the item's others, so it would count them twice. Leave out subtotals."
        )
        raise table.error(int(kept[total.argmax()]), None, problem)
    return kept


def _chance_of_repeat(rows: Observations) -> float:
    """Two draws agree with a chance of about their resolution over √(4π·variance)."""
    means, counts, squares = rows.means[:, 0], rows.counts, rows.squares[:, 0]
    steps = 1 / counts
    if not zero_or_one(means, counts, squares):
        steps = np.array([10.0 ** -len(np.format_float_positional(mean).partition(".")[2]) for mean in means])
    errors = np.sqrt(np.where(np.isnan(squares), means**2, squares / counts) / counts)
    return float(np.prod(steps / np.hypot(steps, np.sqrt(4 * np.pi) * errors)))


def _by_period(rows: Observations) -> tuple[Matrix, Matrix]:
    """(periods, probes) counts and sums."""
    period, probe = (np.unique(key, return_inverse=True)[1] for key in (rows.sheets, rows.points))
    counts, sums = np.zeros((2, period.max(initial=0) + 1, probe.max(initial=0) + 1))
    np.add.at(counts, (period, probe), rows.counts)
    np.add.at(sums, (period, probe), rows.counts * rows.means[:, 0])
    return counts, sums


def _contains(counts: Matrix, sums: Matrix, past: Matrix, past_sums: Matrix, binary: bool) -> np.ndarray:
    """Whether each row of totals could include the matching row of past ones."""
    present = counts > 0
    added, gained = (counts - past) * present, (sums - past_sums) * present
    possible = (added >= 0) & ~(binary & ((gained < -0.01) | (gained > added + 0.01)))
    return np.asarray(possible.all(axis=1) & (past * present).any(axis=1))


def _streak(counts: Matrix, sums: Matrix, binary: bool) -> int:
    """How many of the latest periods could each contain the one before."""
    steps = _contains(counts[1:], sums[1:], counts[:-1], sums[:-1], binary)
    return 1 + int(np.append(steps[::-1], False).argmin())


def _fit_to_sheet(asked: int | None, sizes: np.ndarray) -> str | None:
    """Whether the open sheet asked for the last period "alone", or for what it "added" to the one before."""
    if asked is None:
        return None
    misses = {"alone": abs(sizes[-1] - asked), "added": abs(sizes[-1] - sizes[-2] - asked)}
    nearer = min(misses, key=misses.__getitem__)
    return nearer if misses[nearer] <= 0.1 * asked + 3 * np.sqrt(asked) else None
