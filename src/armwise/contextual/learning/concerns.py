"""The reasons to withhold a verdict on personalising."""

from typing import Literal

import numpy as np

from armwise.contextual.inference.balance import covariate_blocks, predictable
from armwise.contextual.inference.groups import means_by
from armwise.contextual.inference.sample import Sample
from armwise.contextual.learning.rows import Rows
from armwise.core.arrays import Matrix

Concern = Literal["assumed", "imbalance", "missing", "uneven missing", "overlap", "few", "constant"]

MOST_MISSING = 0.2
LEAST_MISSING_GAP = 0.02
MOST_UNSUPPORTED = 0.1
LEAST_EFFECTIVE_SHARE = 0.1


def imbalanced(sample: Sample, predicted: Matrix | None = None) -> bool:
    """Whether the arms stray from their probabilities, overall or by covariate, at the 1% level.

    The predicted outcome gets a test of its own, since an imbalance in that does the most harm.
    """
    rows, inverse = sample.rows, sample.inverse
    prognosis = np.zeros(1) if predicted is None else predicted.mean(axis=1, keepdims=True)
    blocks = [np.ones((len(rows), 1)), *covariate_blocks(rows)]
    if np.ptp(prognosis) > 1e-9 * np.ptp(sample.extremes):
        blocks.append(prognosis - prognosis.mean())
    return predictable(rows, blocks, rows.given * inverse - (inverse > 0), np.maximum(inverse - 1, 0), 0.01)


def missingness(everyone: Rows) -> list[Concern]:
    """Whether too many outcomes are missing, or more in some arms. A wave with none yet is merely awaited."""
    rows = everyone.take(means_by(everyone.waves, everyone.observed.astype(float)) > 0)
    missing = (~rows.observed).astype(float)
    if not missing.any():
        return []
    rate = means_by(rows.waves, missing)[:, None]
    shares = np.column_stack([means_by(rows.waves, given) for given in rows.given.T])
    surprises = (rows.given - shares) * (missing[:, None] - rate)
    spread = shares * (1 - shares)
    wide = np.abs(surprises.sum(axis=0)) > LEAST_MISSING_GAP * spread.sum(axis=0)
    uneven = wide.any() and predictable(
        rows, [np.ones((len(rows), 1))], surprises, spread * rate * (1 - rate), 0.05
    )
    found: dict[Concern, bool] = {"missing": missing.mean() > MOST_MISSING, "uneven missing": bool(uneven)}
    return [concern for concern, holds in found.items() if holds]


def poor_overlap(sample: Sample) -> bool:
    """Whether many people had no chance of an arm that was tried, or a few weights dwarf the rest."""
    rows = sample.rows
    weights = sample.weights * rows.received(sample.inverse)
    if sample.unsupported()[np.unique(rows.arms)].max() > MOST_UNSUPPORTED:
        return True
    return bool(weights.sum() ** 2 < LEAST_EFFECTIVE_SHARE * len(rows) * (weights @ weights))
