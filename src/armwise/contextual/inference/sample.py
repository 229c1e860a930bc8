"""The people that a study's figures speak for: their chances of each arm, and how much each counts."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from armwise.contextual.features import normalised
from armwise.contextual.inference.balance import covariate_blocks, predictable
from armwise.contextual.inference.groups import means_by, ranks
from armwise.contextual.learning.rows import Rows
from armwise.core.arrays import Indices, Mask, Matrix, Vector, as_vector
from armwise.core.errors import ArmwiseError
from armwise.core.outcomes import Outcome

# A chance counts as none if it is below both one in all the people and this share of an equal chance.
TINY = 0.1


@dataclass(frozen=True, eq=False)
class Sample:
    """`inverse` (people, arms) is 1 over the chance of an arm given an outcome, or 0 if there was none.

    `positions` are these people's places among the rows with an outcome, whose range is `extremes`. `blocks`
    number each wave's strata, and `units` the clusters or people; both keep their numbers in a subset.
    """

    rows: Rows
    outcome: Outcome
    extremes: tuple[float, float]
    stratified: bool
    positions: Indices
    blocks: Indices
    units: Indices
    inverse: Matrix
    weights: Vector

    def take(self, people: Mask | Indices) -> Self:
        if people.dtype == bool and people.all():
            return self
        return replace(
            self,
            rows=self.rows.take(people),
            positions=self.positions[people],
            blocks=self.blocks[people],
            units=self.units[people],
            inverse=self.inverse[people],
            weights=self.weights[people],
        )

    def units_by_arm(self) -> Indices:
        """How many people, or clusters, have a usable outcome on each arm."""
        rows, count = self.rows, self.rows.features.arms
        usable = rows.received(self.inverse) > 0
        cells = (self.units * count + rows.arms)[usable]
        return np.bincount((cells if rows.clusters is None else np.unique(cells)) % count, minlength=count)

    def shifted(self, predicted: Matrix) -> Matrix:
        """Predictions moved to each wave's own level, which other waves cannot tell."""
        rows = self.rows
        return predicted + means_by(rows.waves, rows.outcomes - rows.received(predicted))[:, None]

    def unsupported(self) -> Vector:
        """Each arm's share of people who were eligible for it but had no chance of it."""
        closed = self.rows.features.available & (self.inverse == 0)
        shares: Vector = np.average(closed, axis=0, weights=self.weights)
        return shares


def sample_of(
    everyone: Rows,
    probabilities: ArrayLike | None = None,
    weights: ArrayLike | None = None,
    strata: ArrayLike | None = None,
    outcome: Outcome | None = None,
) -> Sample:
    """The people with an outcome, less any who can be set aside because some arm was closed to them."""
    seen = everyone.observed
    rows = everyone.take(seen)
    chances = _among_observed(everyone, _chances(everyone, _checked(everyone, probabilities)))[seen]
    enough = chances >= min(1 / len(rows), TINY / rows.features.arms)
    inverse = np.divide(1, chances, out=np.zeros(chances.shape), where=enough)
    selection = np.ones(len(everyone)) if weights is None else as_vector(weights, "weights", len(everyone))
    if (selection <= 0).any():
        raise ArmwiseError(
            f"weights[{np.argmax(selection <= 0)}] is not positive. Give 1 over the chance of selection."
        )
    outcome = (outcome or Outcome("outcome")).seeing(rows.outcomes)
    extremes = outcome.bounds or (float(rows.outcomes.min()), float(rows.outcomes.max()))
    blocks = rows.waves
    if strata is not None:
        within = np.unique(as_vector(strata, "strata", len(everyone))[seen], return_inverse=True)[1]
        blocks = ranks(blocks * (int(within.max()) + 1) + within)
    stratified = strata is not None and bool(within.any())
    places = np.arange(len(rows))
    sample = Sample(rows, outcome, extremes, stratified, places, blocks, rows.units, inverse, selection[seen])
    tried = np.bincount(rows.arms, minlength=rows.features.arms) > 0
    sample = sample.take(_comparable(rows, (rows.features.available & ~enough) @ tried == 0))
    return replace(sample, weights=_precision_weights(sample))


def _checked(rows: Rows, probabilities: ArrayLike | None) -> Matrix:
    shape = rows.features.available.shape
    logged = np.full(shape, np.nan) if probabilities is None else np.array(probabilities, dtype=float)
    if logged.shape != shape:
        raise ArmwiseError(f"probabilities has shape {logged.shape}, but needs {shape}: people by arms.")
    wrong = ((logged < 0) | (logged > 1)).any(axis=1) | (np.nansum(logged, axis=1) > 1.001)
    if wrong.any():
        raise ArmwiseError(
            f"probabilities[{wrong.argmax()}] must lie from 0 to 1 and sum to at most 1, or be NaN."
        )
    return logged


def _chances(rows: Rows, logged: Matrix) -> Matrix:
    """Share out whatever was not logged among the eligible arms, so as to match each wave's totals."""
    open_arms = np.isnan(logged) & (rows.features.available | (rows.given > 0))
    chances = np.nan_to_num(logged)
    for wave in np.unique(rows.waves[open_arms.any(axis=1)]):
        people = (rows.waves == wave) & open_arms.any(axis=1)
        totals, allowed = rows.given[people].sum(axis=0), open_arms[people]
        odds = totals.copy()
        # With nothing logged and unequal eligibility, the totals are matched by proportional fitting.
        if np.isnan(logged[people]).all() and not allowed.all():
            for _ in range(50):
                odds *= totals / np.maximum(normalised(allowed * odds).sum(axis=0), 1e-300)
        left = np.maximum(1 - chances[people].sum(axis=1, keepdims=True), 0)
        chances[people] += left * normalised(allowed * odds)
    return chances


def _among_observed(rows: Rows, chances: Matrix) -> Matrix:
    """The chances given that an outcome was seen, if that depends on the wave and the arm only."""
    if rows.observed.all():
        return chances
    shape = (int(rows.waves.max()) + 1, rows.features.arms)
    cells = rows.waves * shape[1] + rows.arms
    assigned, seen = (
        np.bincount(cells, w, shape[0] * shape[1]).reshape(shape) for w in (None, rows.observed)
    )
    overall = seen.sum(axis=1, keepdims=True) / np.maximum(assigned.sum(axis=1, keepdims=True), 1)
    return normalised(chances * ((seen + overall) / (assigned + 1))[rows.waves])


def _comparable(rows: Rows, complete: Mask) -> Mask:
    """Whom to keep, given who had a chance of every arm. The rest go only if that leaves the same population.

    That is so for a whole wave that lacked an arm, and for those who came after an arm had filled up.
    """
    share = means_by(rows.waves, complete.astype(float))
    if share.max() < 0.5:
        return np.ones(len(rows), dtype=bool)
    kept: Mask = share > 0
    if complete[kept].all():
        return kept
    inside, share = rows.take(kept), share[kept, None]
    differ = predictable(
        inside, covariate_blocks(inside), complete[kept, None] - share, share * (1 - share), 0.05
    )
    return kept if differ else complete


def _precision_weights(sample: Sample) -> Vector:
    """Selection weights within each wave, and waves weighted by their precision, which no outcome affects."""
    waves = sample.rows.waves
    weights = sample.weights / means_by(waves, sample.weights)
    supported = np.maximum(np.count_nonzero(sample.inverse, axis=1), 1)
    return weights / np.maximum(means_by(waves, weights**2 * sample.inverse.sum(axis=1) / supported), 1)
