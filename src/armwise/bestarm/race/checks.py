"""Tests of the assumptions: failures ignore the item, the noise is as declared, the model fits."""

import numpy as np
from scipy import special

from armwise.bestarm.race.evidence import Evidence
from armwise.bestarm.race.linear import Linear
from armwise.bestarm.race.moments import Cells
from armwise.bestarm.race.noise import squared_skews
from armwise.core.arrays import Indices, Matrix, Vector

LEVEL = (
    1e-3  # Each test's false alarms per look. A search looks once a round, for a few dozen rounds at most.
)
CONFIRMATIONS = 4


def uneven_failures(evidence: Evidence) -> bool:
    """Whether some probe fails clearly more, or less, often than the others on the same sheets."""
    if not evidence.tally.failed.any():
        return False
    tried, failed, expected = np.zeros((3, len(evidence.usable)))
    for cells in evidence.history:
        lost = cells.failed * evidence.usable[cells.probes]
        runs = cells.counts * evidence.usable[cells.probes] + lost
        tried[cells.probes] += runs.sum(0)
        failed[cells.probes] += lost.sum(0)
        expected[cells.probes] += (lost.sum(1) / np.maximum(runs.sum(1), 1)) @ runs
    tried, failed, expected = tried[tried > 0], failed[tried > 0], expected[tried > 0]
    # Chernoff's bound on either tail holds for the small counts at which a χ² test would cry wolf.
    surprise = special.rel_entr(failed, expected) + special.rel_entr(
        tried - failed, np.maximum(tried - expected, 1e-12)
    )
    return bool((surprise > np.log(max(len(tried), 1) / LEVEL)).any())


def noisier_than_declared(evidence: Evidence) -> bool:
    """Whether some probe's replicates, or all together, clearly have over 1.25 times the declared sd."""
    sd, tally = evidence.problem.noise.sd, evidence.tally
    if sd is None:
        return False
    replicated = evidence.usable & (tally.freedom >= 1) & (tally.squares > 0)
    if not (tally.replicates > (1.25 * sd) ** 2 * tally.freedom)[replicated].any():
        return False
    # Σ deviation⁴ is at least cubes² / squares, which is large when a few outliers make up the spread.
    parts = tally.replicates, tally.freedom, tally.squares, tally.cubes**2 / np.maximum(tally.squares, 1e-300)
    each = np.array(parts)[:, replicated]
    replicates, freedom, squares, fourths = np.column_stack([each, each.sum(1)])
    telling = freedom / (2 + 2 * freedom * fourths / squares**2)
    tails = special.chdtrc(telling, telling * replicates / freedom / (1.25 * sd) ** 2)
    return bool(tails.min() * len(tails) < LEVEL)


def extra_runs(evidence: Evidence, runs: float, rng: np.random.Generator) -> Vector:
    """Runs to test a model with: on probes that the design would pass over, and on the leaders themselves."""
    problem, tally = evidence.problem, evidence.tally
    extra = np.zeros(len(tally.counts))
    if not problem.check:
        return extra
    usable = np.flatnonzero(evidence.usable)
    visits = max(int(runs / 10), 2) if tally.counts.any() else max(problem.geometry.rank // 2, 10)
    thrift = 1 / problem.costs[usable]
    chosen = rng.choice(usable, min(visits // 2, len(usable)), replace=False, p=thrift / thrift.sum())
    extra[chosen] = visits // len(chosen)
    if tally.counts.any():
        leaders = problem.geometry.direct[evidence.ranking[:4]]
        extra[leaders[leaders >= 0]] += max(int(runs / 100), 2)
    return extra


def unconfirmed(evidence: Evidence, item: int) -> bool:
    """Whether this item could be measured directly to test the model, and has hardly been."""
    problem, probe = evidence.problem, evidence.problem.geometry.direct[item]
    confirms = problem.check and problem.method == "betting" and probe >= 0
    return bool(confirms and evidence.tally.counts[probe] < CONFIRMATIONS)


def beaten_directly(evidence: Evidence, item: int) -> bool:
    """Whether another item's own measurements clearly exceed this one's, by more than the tolerance."""
    problem, tally = evidence.problem, evidence.tally
    own, probes = problem.geometry.direct[item], problem.geometry.direct[evidence.entrants]
    probes = probes[(probes >= 0) & (tally.counts[probes] > 0)]
    if problem.plain or own < 0 or not tally.counts[own]:
        return False
    variances = _cautious_variances(evidence) / np.maximum(tally.counts, 1)
    # A mean of a few skewed outcomes is far from normal.
    probes = probes[tally.counts[probes] >= 4 * _squared_skews(evidence)[probes]]
    leads = problem.sign * (tally.means[probes] - tally.means[own]) - problem.tolerance
    score = (leads / np.sqrt(variances[probes] + variances[own])).max(initial=0)
    return bool(len(probes) * special.stdtr(_freedom(evidence), -score) < LEVEL and score > 0)


def lacks_fit(evidence: Evidence) -> bool:
    """Whether the probes' means stray from the model by more than their noise explains (an F test)."""
    geometry = evidence.problem.geometry
    if not isinstance(geometry, Linear) or not evidence.measurements:
        return False
    variances = np.where(evidence.usable, _cautious_variances(evidence), np.inf)
    parts = zip(*(_weighted_rows(geometry, cells, variances) for cells in evidence.history), strict=True)
    table, roots, probes = map(np.concatenate, parts)
    coefficients, _, rank, _ = np.linalg.lstsq(table[:, :-1], table[:, -1], rcond=1e-10)
    precisions = np.bincount(probes, roots**2, geometry.size)
    seen = precisions > 0
    freedom = np.count_nonzero(seen) - geometry.drift - rank
    # Equal outcomes leave only rounding errors, in the residuals and in the variances alike.
    if freedom < 1 or np.ptp(evidence.tally.means[seen]) <= 1e-12 * np.abs(evidence.tally.means[seen]).max():
        return False
    sums = np.bincount(probes, roots * (table[:, -1] - table[:, :-1] @ coefficients), geometry.size)
    misfit = (sums[seen] ** 2 / precisions[seen]).sum() / freedom
    # Skewed outcomes have long tails, which spread the statistic as fewer degrees of freedom would.
    tails = (_squared_skews(evidence)[seen] / evidence.tally.counts[seen]).mean()
    return bool(special.fdtrc(freedom / (1 + tails), _freedom(evidence), misfit) < LEVEL)


def _weighted_rows(geometry: Linear, cells: Cells, variances: Vector) -> tuple[Matrix, Vector, Indices]:
    """Each cell's features and mean, less its sheet's, over its standard error; one over that; its probe."""
    weights, features = cells.counts / variances[cells.probes], geometry.probes[cells.probes]
    sheet, column = np.nonzero(weights)
    table = np.column_stack([features[column], cells.means[sheet, column]])
    if geometry.drift:
        shares = weights / np.maximum(weights.sum(1, keepdims=True), 1e-300)
        table -= np.column_stack([shares @ features, (shares * cells.means).sum(1)])[sheet]
    roots = np.sqrt(weights[sheet, column])
    return table * roots[:, None], roots, cells.probes[column]


def _cautious_variances(evidence: Evidence) -> Vector:
    """No probe gets credit for a small variance that a few runs may have shown by luck."""
    tally, counts, variances = evidence.tally, evidence.tally.counts, evidence.variances
    if evidence.noise.unknown:
        variances = np.maximum(variances, tally.replicates / np.maximum(tally.freedom, 1))
    return np.where(counts < 30, variances.clip(np.average(variances, weights=counts)), variances)


def _squared_skews(evidence: Evidence) -> Vector:
    if evidence.noise.binary:
        return 1 / evidence.variances - 4
    return squared_skews(evidence.tally) * (evidence.noise.sd is None)


def _freedom(evidence: Evidence) -> float:
    """The degrees of freedom behind the variances, halved for their being estimated probe by probe."""
    known = evidence.noise.sd or evidence.noise.binary
    return 1e9 if known else max(evidence.tally.freedom.sum() / 2, 0.1)
