"""A test of whether people's covariates predict something that should have been left to chance."""

import numpy as np
from scipy.special import chdtrc

from armwise.contextual.inference.groups import sums_by
from armwise.contextual.learning.rows import Rows
from armwise.contextual.learning.terms import terms_of
from armwise.core.arrays import Matrix
from armwise.optimal import span


def covariate_blocks(rows: Rows) -> list[Matrix]:
    """Each covariate's columns with their curves, and then all covariates together."""
    terms = terms_of(rows.features, rows.covariates, flexible=True)
    people = terms.people(rows.features.values)
    columns = [np.concatenate([block.straight, block.curved]) for block in terms.common]
    if len(columns) > 1:
        columns.append(np.concatenate([block.straight for block in terms.common]))
    return [people[:, terms.person[chosen]] for chosen in columns]


def predictable(rows: Rows, blocks: list[Matrix], surprises: Matrix, variances: Matrix, level: float) -> bool:
    """Whether any block of columns predicts any column of `surprises`, with at most `level` false alarms.

    Left to chance, each surprise has mean 0 and the given variance. Each block gets a score test, with the
    larger of that variance and the one seen between clusters, and Bonferroni's rule joins the tests.
    """
    smallest = 1.0
    for block in blocks:
        white = block @ span(block).basis
        expected = np.square(white).sum(axis=1) @ variances
        for surprise, least in zip(surprises.T, expected, strict=True):
            scores = white * surprise[:, None]
            if rows.clusters is not None:
                scores = sums_by(rows.clusters, scores, int(rows.clusters.max()) + 1)
            covariance = scores.T @ scores
            if (seen := covariance.trace()) > 0:
                freedom = seen**2 / np.square(covariance).sum()
                statistic = np.square(scores.sum(axis=0)).sum() / max(seen, least) * freedom
                smallest = min(smallest, float(chdtrc(freedom, statistic)))
    return smallest * len(blocks) * len(surprises.T) < level
