"""One outcome's results by sheet and probe, ready to be compared: adjusted, and with their errors gauged."""

from dataclasses import dataclass, fields, replace

import numpy as np

from armwise.bestarm.race.data import covariates, periods, running_totals
from armwise.bestarm.race.data.noise import Bounds, Noise, completed, noisier_than, vouched
from armwise.bestarm.race.data.sheet_variance import (
    BOLDLY_STEADY,
    STEADY,
    TAIL,
    TRAFFIC_TAIL,
    Residuals,
    SheetVariance,
    lasting_prior,
    prior,
    typical_precision,
)
from armwise.bestarm.race.data.two_way import TwoWay
from armwise.bestarm.race.proof.bounds import USUAL_CRITICAL, Mixture
from armwise.core.arrays import Indices, Mask, Vector
from armwise.core.observations import ASKED, EARLIER, Observations
from armwise.core.outcomes import Outcome

LEAST_RUNS = 150  # They show an event as common as 1 in 50, nineteen times in twenty.
PRIOR_FREEDOM, MODEL_PRIOR_FREEDOM = 3, 10


@dataclass(frozen=True)
class Cells:
    """A row for each probe on each sheet, in that order. Sheets are numbered from 0."""

    points: Indices
    sheets: Indices
    rounds: Indices
    """The settled round, or −1."""
    counts: Vector
    means: Vector
    errors: Vector
    """The variance of each mean, from the noise of its runs."""
    weights: Vector
    """What the runs are worth, given the sheet variance. Without that they are the counts."""
    precisions: Vector

    def __getitem__(self, rows: Mask | slice) -> "Cells":
        return Cells(*(getattr(self, part.name)[rows] for part in fields(self)))


@dataclass(frozen=True)
class Layout:
    """What the cells' treatment needs to know of the search."""

    size: int
    rank: int
    plain: bool
    drift: bool
    totals: bool
    running: bool
    min_periods: int
    tolerance: float
    """The first one declared, which the mixture is tuned to."""
    steady: bool
    """Whether the sheet variance is taken to be 0."""
    whole: bool
    """Whether a lone sheet is vouched for as the whole experiment."""


@dataclass(frozen=True)
class Sample:
    """`cells` steer the search and give the estimates. Those `counted` can also prove something."""

    cells: Cells
    counted: Cells
    own: Mask
    """The cells that are not from before the search."""
    aligned: Vector
    """Each probe's mean, free of the sheets' shifts."""
    noise: Noise
    bounds: Bounds | None
    between: SheetVariance
    shift_variance: float
    mixture: Mixture
    estimated_tails: bool
    """Whether nothing but the results so far says how extreme a result can be."""
    noisier: bool
    """Whether replicates contradict a declared sd."""
    totals: bool
    """Whether each sheet is a look. Otherwise each round is."""
    stepped: bool
    """Whether each look adds a normal step of known size. Periods can be revised and regrouped."""
    weekly: bool
    affected: Mask
    """The covariates that differ by probe."""

    @classmethod
    def of(cls, rows: Observations, rounds: Indices, outcome: Outcome, layout: Layout) -> "Sample":
        """From one outcome's pooled cells, of which those ASKED are counted. `rounds` is by sheet."""
        rows, bounds = completed(rows, outcome)
        telling, cyclic, first = rows.sources != EARLIER, layout.min_periods > 0, _first_look(rows, layout)
        blocks = running_totals.in_blocks(rows) if layout.running and not rows.covariates.size else None
        if blocks:
            rows, rounds, telling = blocks[0], rounds[blocks[1]], blocks[2]
            cyclic = False
        fit = TwoWay(rows.points, rows.sheets, rows.counts, layout.size, layout.drift)
        inflation, affected = None, np.zeros(rows.covariates.shape[1], dtype=bool)
        if len(affected):
            rows, inflation, affected = covariates.adjusted(rows, fit)
        # What was declared of the outcome does not hold for what covariates leave of it.
        sd, limits = (None, None) if inflation else (outcome.sd, bounds)
        noise = Noise.of(rows, fit, sd, limits, PRIOR_FREEDOM if layout.plain else MODEL_PRIOR_FREEDOM)
        variances = noise.variances[rows.points] * (inflation or 1)
        errors, means = variances / rows.counts, rows.means[:, 0]
        stepped = not (layout.min_periods or bounds)
        between, within_weeks = _between(rows, telling, errors, layout, cyclic, stepped)
        # Blocks must keep their shares to add up to the latest totals, and a longer one varies less.
        extra = between.likely * (rows.counts.mean() / rows.counts if blocks else 1)
        precisions = 1 / (errors + extra)
        aligned, shifts, _ = TwoWay(rows.points, rows.sheets, precisions, layout.size, layout.drift).fit(
            means
        )
        counted = (rows.sources == ASKED) & (True if within_weeks is None else within_weeks)
        weights = rows.counts / (1 + rows.counts * extra / noise.pooled)
        cells = Cells(
            rows.points, rows.sheets, rounds[rows.sheets], rows.counts, means, errors, weights, precisions
        )
        own = cells[counted]
        if limits:
            own = replace(own, errors=_deviations(own, rows.squares[counted, 0], limits) / own.counts**2)
        estimated = not (bounds or vouched(outcome))
        scale = bounds[1] - bounds[0] if bounds else float(noise.tails.max()) * estimated
        return cls(
            cells,
            own,
            rows.sources != EARLIER,
            aligned,
            noise,
            bounds,
            between,
            _shift_variance(shifts, np.bincount(rows.sheets, precisions).astype(float)),
            _mixture(first, noise, limits, scale, estimated, layout),
            estimated,
            bool(sd and noisier_than(sd, rows[rows.sources != EARLIER])),
            layout.totals,
            stepped,
            within_weeks is not None,
            affected,
        )


def _between(
    rows: Observations, own: Mask, errors: Vector, layout: Layout, cyclic: bool, stepped: bool
) -> tuple[SheetVariance, Mask | None]:
    """The sheet variance; and if the probes differ by weekday, which cells lie in whole weeks."""
    if layout.steady or not own.any():
        return SheetVariance.none(), None
    points, errors = rows.points[own], errors[own]
    _, starts, sheets = np.unique(rows.sheets[own], return_index=True, return_inverse=True)
    if layout.whole and not sheets.any():
        return SheetVariance.none(), None
    fit = TwoWay(points, sheets, 1 / errors, layout.size, layout.drift)
    residuals, freedom, within_weeks = fit.fit(rows.means[own, 0])[2], fit.freedom, None
    if cyclic:
        times = rows.sheets * 1.0 if np.isnan(rows.days[own]).any() else rows.days
        times = np.floor(times - times[own].min())
        if (usual := periods.weekly_pattern(times[own], points, residuals, errors, freedom)) is not None:
            weeks = (times[own].max() + 1) / periods.WEEK
            residuals, freedom = residuals - usual, freedom * (1 - 1 / weeks)
            within_weeks = times < periods.WEEK * int(weeks)
    tail = TRAFFIC_TAIL if layout.totals and sheets.max() < 2 else TAIL
    odds, unit = prior(STEADY if stepped else BOLDLY_STEADY, tail), 1 / typical_precision(1 / errors)
    found = Residuals.by_cell(residuals, errors, freedom)
    if cyclic and layout.min_periods > 1 and len(starts) > 1:
        minimum = layout.min_periods * len(starts) / periods.covered(rows.days[own][starts])
        found = found.by_frequency(points, sheets, minimum)
        odds = np.vstack([odds, lasting_prior(rows[own], errors, unit, minimum)])
    return SheetVariance.of(found, odds, unit), within_weeks


def _deviations(cells: Cells, squares: Vector, bounds: Bounds) -> Vector:
    """Each cell's squared deviations from guesses that were known before each run, as bounded outcomes need.

    The guess is the probe's mean on earlier sheets. If those had fewer runs it is the running mean within the
    cell, averaged over the orders in which the runs might have come.
    """
    middle, order = (bounds[0] + bounds[1]) / 2, np.argsort(cells.points, kind="stable")
    counts, means, squares = cells.counts[order], cells.means[order] - middle, np.maximum(squares[order], 0)
    starts = np.searchsorted(cells.points[order], cells.points[order])
    before, sums = (part.cumsum() - part for part in (counts, counts * means))
    before, sums = before - before[starts], sums - sums[starts]
    misses = (means - sums / np.maximum(before, 1e-9)) ** 2
    harmonic = (np.log(np.maximum(counts - 1, 1)) + 1) / np.maximum(counts - 1, 1)
    running = squares * (1 + harmonic + 1 / counts) + misses
    deviations = np.empty(len(order))
    deviations[order] = np.where(before >= counts, squares + counts * misses, running)
    return np.maximum(deviations, 1e-12 * (bounds[1] - bounds[0]) ** 2)


def _shift_variance(shifts: Vector, precisions: Vector) -> float:
    """How much whole sheets differ, by DerSimonian and Laird's estimate."""
    total = precisions.sum()
    excess = precisions @ shifts**2 - (len(shifts) - 1)
    return float(max(excess, 0) / (total - precisions @ (precisions / total))) if len(shifts) > 1 else 0.0


def _first_look(rows: Observations, layout: Layout) -> float:
    """About how many runs there are when the search can first end."""
    sizes = np.bincount(rows.sheets, rows.counts * (rows.sources == ASKED))
    sizes = sizes[sizes > 0][: max(layout.min_periods, 1)]
    return float(sizes.sum() * max(layout.min_periods, 1) / max(len(sizes), 1))


def _mixture(
    first: float, noise: Noise, bounds: Bounds | None, scale: float, estimated: bool, layout: Layout
) -> Mixture:
    """Tuned to leads that show after the first look, and exceed the tolerance."""
    sd = (bounds[1] - bounds[0]) / 4 if bounds else np.sqrt(noise.pooled)
    if bounds == (0, 1) and layout.min_periods > 1:
        # This mixture is narrow, so a rare event's small variance must move it, if only by halves.
        sd /= 2 ** max(round(np.log2(sd / np.sqrt(noise.pooled))), 0)
    first = max(first, LEAST_RUNS * estimated, 1) / (2 * layout.rank)
    last = (
        (USUAL_CRITICAL * sd * (4 if bounds else 1) / layout.tolerance) ** 2 if layout.tolerance else np.inf
    )
    return Mixture.of(float(sd), first, last, layout.min_periods > 1, scale)
