"""Each arm's mean outcome and its difference from a control, adjusted for covariates."""

import numpy as np

from armwise.contextual.features import Floats
from armwise.contextual.inference.intervals import Figure, Scorer
from armwise.contextual.inference.sample import Sample
from armwise.contextual.learning.rows import Rows
from armwise.contextual.learning.rule import Rule
from armwise.contextual.learning.shrinkage import shrink

FOLDS = 4


def cross_fitted(sample: Sample, taught: Rows, model: Rule, rng: np.random.Generator) -> Floats:
    """Predictions with the arm means of `model`, and covariate effects learned from other people of `taught`.

    No arm is being picked here, so unlike a rule's folds these need no order.
    """
    features = sample.rows.features
    predicted = np.tile(model.scores(features).mean(axis=0), (len(features), 1))
    folds = rng.permutation(int(taught.units.max()) + 1)[taught.units] % FOLDS
    for fold in np.unique(folds) if folds.any() else ():
        others, own = taught.take(folds != fold), folds[sample.positions] == fold
        scores = shrink(others).rule(others).scores(features)
        predicted[own] += scores[own] - scores.mean(axis=0)
    return sample.shifted(predicted)


def whole_scorer(sample: Sample, predicted: Floats) -> Scorer:
    """Scores for everyone. Moving each arm's predictions by its mean residual undoes its mean's shrinkage."""
    rows = sample.rows
    weights = sample.weights * rows.received(sample.inverse)
    totals = np.maximum(np.bincount(rows.arms, weights, rows.features.arms), 1e-300)
    residuals = rows.outcomes - rows.received(predicted)
    centred = predicted + np.bincount(rows.arms, weights * residuals, rows.features.arms) / totals
    # A person or cluster that makes up much of an arm pulls its mean along, and so hides its own error.
    cells = np.unique(rows.units * rows.features.arms + rows.arms, return_inverse=True)[1]
    leverage = np.bincount(cells, weights)[cells] / totals[rows.arms]
    return Scorer(sample, centred, 1 / np.sqrt(np.maximum(1 - leverage, 0.01)))


def arm_figure(scorer: Scorer, arm: int, control: int | None = None) -> Figure | None:
    """The arm's mean, less the control's if given, among the eligible; None without two outcomes on each."""
    rows, arms = scorer.sample.rows, [arm] if control is None else [arm, control]
    among = rows.features.available[:, arms].all(axis=1)
    usable = among & (rows.received(scorer.sample.inverse) > 0)
    if arm == control or any(len(np.unique(rows.units[usable & (rows.arms == a)])) < 2 for a in arms):
        return None
    contrast = np.zeros(rows.features.available.shape)
    contrast[:, arms] = [1, -1][: len(arms)]
    return scorer.figure(contrast, among.astype(float))
