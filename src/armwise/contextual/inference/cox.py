"""Hazard ratios from Cox's model, with a baseline for each block and Efron's rule for ties.

statsmodels' takes no weights and loops over the event times in Python, so it serves as the tests' oracle.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from armwise.contextual.inference.effects import Analysis, Effect
from armwise.contextual.inference.groups import ranks, sums_by
from armwise.contextual.inference.regression import EVENTS_PER_COEFFICIENT, MOST_STEPS
from armwise.core.arrays import Indices, Mask, Matrix, Vector
from armwise.core.threads import one_thread
from armwise.optimal import information, span

# A log hazard ratio whose standard error passes this is on its way to infinity.
LARGEST_ERROR = 20.0
# Newton's error is about the square of its last step.
SETTLED = 1e-3


@one_thread()
def hazard_ratios(analysis: Analysis, times: Vector, censored: Mask, control: int) -> dict[int, Effect]:
    """Each arm's against the control, adjusted as the `analysis` is. `times` are for its sample's people."""
    found: dict[int, Effect] = {}
    tried = {control}
    for arm in range(analysis.arms):
        among, means = analysis.means(np.isin(np.arange(analysis.arms), [arm, control]))
        if arm in tried or means is None:
            continue
        sample, rows = analysis.sample, analysis.sample.rows
        weights = np.zeros(len(rows))
        weights[among] = means.weights
        events = np.bincount(rows.arms, ~censored & (weights > 0), analysis.arms)
        others = [other for other in means.arms.tolist() if other != control and events[other]]
        # Arms that the same people were eligible for share one fit.
        available = rows.features.available
        alike = {other for other in others if (available[:, [other, control]].all(axis=1) == among).all()}
        tried |= alike
        if not (events[control] and alike):
            continue
        used = np.flatnonzero((weights > 0) & (events[rows.arms] > 0))
        values = rows.features.values[used][:, np.isin(rows.covariates, means.adjustment.covariates)]
        enough = events.sum() >= EVENTS_PER_COEFFICIENT / 2 * (values.shape[1] + len(others))
        design = np.column_stack([rows.arms[used, None] == others, values if enough else values[:, :0]])
        blocks = (sample.blocks if means.adjustment.strata else rows.waves)[used]
        clusters = None if rows.clusters is None else ranks(rows.clusters[used])
        logs, errors = cox(design, times[used], censored[used], ranks(blocks), weights[used], clusters)
        for place, other in enumerate(others):
            if other in alike and errors[place] < LARGEST_ERROR:
                contrast = (means.arms == other) - 1.0 * (means.arms == control)
                freedom = np.inf if clusters is None else means.freedom(contrast)
                found[other] = Effect(float(logs[place]), float(errors[place]), freedom, "ratio")
    return found


def cox(
    design: Matrix, times: Vector, censored: Mask, blocks: Indices, weights: Vector, clusters: Indices | None
) -> tuple[Vector, Vector]:
    """The coefficients, and the larger of each one's model-based and robust standard errors."""
    order = np.lexsort([-times, blocks])
    sets = _RiskSets.of(times[order], censored[order], blocks[order], weights[order])
    centres = sums_by(blocks, design, int(blocks.max()) + 1) / np.bincount(blocks)[:, None]
    centred = (design - centres[blocks])[order]
    centred[:, np.abs(centred).max(axis=0) < 1e-10 * np.abs(design).max(axis=0)] = 0
    basis = span(centred).basis * np.sqrt(len(design))
    columns, coefficients = (basis.T @ centred.T).T, np.zeros(basis.shape[1])
    for _ in range(MOST_STEPS):
        risks = np.exp((columns @ coefficients).clip(-30, 30))
        means, hazards = sets.means(columns, risks)
        expected = risks * sets.accumulated(hazards)
        curvature = information(columns, sets.weights * expected) - information(means, sets.event_weights)
        covariance = np.linalg.inv(curvature + 1e-9 * np.eye(len(curvature)))
        step = covariance @ ((sets.weights * (sets.seen - expected)) @ columns)
        coefficients += step / max(1.0, np.abs(step).max(initial=0.0))
        if np.abs(step).max(initial=0.0) < SETTLED:
            break
    scores = (sets.seen - expected)[:, None] * columns
    for score, mean in zip(scores.T, means.T, strict=True):
        score += risks * sets.accumulated(mean * hazards)
        score[sets.events] -= sets.over_ties(mean) / sets.sizes[sets.ties]
    scores *= sets.weights[:, None]
    if clusters is not None:
        scores = sums_by(clusters[order], scores, int(clusters.max()) + 1)
    robust = covariance @ information(scores) @ covariance * len(scores) / max(len(scores) - 2, 1)
    variances = [np.einsum("ij,jk,ik->i", basis, each, basis) for each in (covariance, robust)]
    errors = np.sqrt(np.maximum(*variances))
    return basis @ coefficients, np.where(errors > 0, errors, np.inf)


@dataclass(frozen=True, eq=False)
class _RiskSets:
    """People in order of block and then of falling time, so that each risk set is a run of rows.

    For each event: the run from `starts` to `ends`, its group of `ties`, and the `gone` share of that group
    that Efron's rule takes out of its risk set. For each person, the events from `firsts` to `lasts` are
    those that they were at risk for.
    """

    seen: Mask
    events: Indices
    weights: Vector
    starts: Indices
    ends: Indices
    ties: Indices
    sizes: Indices
    gone: Vector
    event_weights: Vector
    firsts: Indices
    lasts: Indices

    @classmethod
    def of(cls, times: Vector, censored: Mask, blocks: Indices, weights: Vector) -> Self:
        seen = ~censored
        moments = np.cumsum(np.append(False, (np.diff(times) != 0) | (np.diff(blocks) != 0)))
        ties = ranks(moments[seen])
        sizes = np.bincount(ties)
        return cls(
            seen,
            np.flatnonzero(seen),
            weights,
            np.searchsorted(blocks, blocks[seen]),
            np.searchsorted(moments, moments[seen], side="right"),
            ties,
            sizes,
            (np.arange(len(ties)) - np.searchsorted(ties, ties)) / sizes[ties],
            (np.bincount(ties, weights[seen]) / sizes)[ties],
            np.searchsorted(moments[seen], moments),
            np.searchsorted(blocks[seen], blocks, side="right"),
        )

    def means(self, columns: Matrix, risks: Vector) -> tuple[Matrix, Vector]:
        """For each event, its risk set's mean row and the rise in the baseline hazard."""
        weighted = risks * self.weights
        at_risk = np.maximum(self._at_risk(weighted), 1e-300)
        means = np.array([self._at_risk(weighted * column) / at_risk for column in columns.T])
        return means.reshape(-1, len(at_risk)).T, self.event_weights / at_risk

    def accumulated(self, by_event: Vector) -> Vector:
        """For each person, the sum over the events that they were at risk for."""
        totals = _between(by_event, self.firsts, self.lasts)
        totals[self.events] -= self.over_ties(by_event * self.gone)
        return totals

    def over_ties(self, by_event: Vector) -> Vector:
        return np.bincount(self.ties, by_event)[self.ties].astype(float, copy=False)

    def _at_risk(self, values: Vector) -> Vector:
        return _between(values, self.starts, self.ends) - self.gone * self.over_ties(values[self.events])


def _between(values: Vector, starts: Indices, ends: Indices) -> Vector:
    running = np.zeros(len(values) + 1)
    np.cumsum(values, out=running[1:])
    return running[ends] - running[starts]
