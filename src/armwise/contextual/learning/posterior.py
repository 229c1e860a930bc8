"""The shrinkage learner's posterior in the model's own columns, for planning the next wave."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from armwise.contextual.features import Product
from armwise.contextual.learning import prior
from armwise.contextual.learning.mixture import Mixture
from armwise.contextual.learning.rows import Rows
from armwise.contextual.learning.shrinkage import CERTAIN, Base, Fit, shrink
from armwise.contextual.learning.terms import Terms, terms_of
from armwise.contextual.planning.setting import Held
from armwise.core.arrays import Matrix, Vector, as_positive
from armwise.core.errors import ArmwiseError
from armwise.core.threads import one_thread
from armwise.optimal import span

LEAST_FREEDOM = 3


@dataclass(frozen=True, eq=False)
class Posterior:
    """θ is `columns @ effects`, plus `level` times `constant`, the θ that adds 1 to every prediction.

    In a model without an intercept, `constant` is 0.
    """

    fit: Fit
    columns: Matrix
    constant: Vector
    level: float

    @property
    def noise_sd(self) -> float:
        return self.fit.noise * self.fit.unit

    @property
    def mean(self) -> Vector:
        return self.columns @ self.fit.effects * self.fit.unit + self.level * self.constant

    @cached_property
    def covariance(self) -> Matrix:
        """(d, d), at the estimated noise sd."""
        fit, size = self.fit, len(self.fit.white)
        base = self.columns[:, :size] @ fit.base.root
        interactions = self.columns[:, size:] - base @ fit.base.cross.T
        between = interactions @ fit.mixture.covariance(fit.noise) @ interactions.T
        covariance: Matrix = (fit.noise**2 * base @ base.T + between) * fit.unit**2
        return covariance

    def in_terms(self) -> tuple[Matrix, "Posterior"]:
        """The (d, terms + 1) basis of the learner's terms and the constant, and this posterior in it."""
        identity = np.eye(self.columns.shape[1] + 1)
        recoded = replace(self, columns=identity[:, :-1], constant=identity[:, -1])
        return np.column_stack([self.columns, self.constant]), recoded

    def draw(self, rng: np.random.Generator, count: int) -> Matrix:
        """(d, count) draws of θ. The overall level, which no choice of arm depends on, is held fixed."""
        fit = self.fit
        noise = fit.noise * np.sqrt(fit.freedom / rng.chisquare(fit.freedom, count))
        white = fit.white + noise * rng.standard_normal((len(fit.white), count))
        effects = fit.base.join(white, fit.mixture.draw(rng, noise))
        return self.columns @ effects * fit.unit + self.level * self.constant[:, None]

    def refit(self, gram: Matrix, scores: Matrix) -> Matrix:
        """(d, r): what would be learned, up to the level, from r studies with one ΦᵀΦ and these Φᵀy.

        So that one factorisation serves them all, the noise and the scales of person and arm effects stay as
        they are here, and no pairs or triples of moderators are sought.
        """
        total = gram @ self.constant
        # Unless the caller has absorbed the level already, it is absorbed here.
        if (rows := total @ self.constant) > 0.5:
            gram, scores = (
                gram - np.outer(total, total) / rows,
                scores - np.outer(total, self.constant @ scores) / rows,
            )
        terms = self.fit.terms
        base = Base.of(self.columns.T @ gram @ self.columns, self.fit.base.sds)
        white, left = base.split(self.columns.T @ scores / self.noise_sd)
        families = prior.structures(terms, base.gram, prior.none_or_one(terms) + prior.everyone(terms))
        return (
            self.columns
            @ base.join(white, Mixture.of(families, left, CERTAIN, CERTAIN).means())
            * self.noise_sd
        )


@one_thread()
def posterior(
    held: Held, covariates: ArrayLike | None = None, *, pool: Product | None = None, sd: float | None = None
) -> Posterior:
    """What `held`'s outcomes say about θ. With no outcomes this is the prior, which needs the noise's `sd`.

    The people of `pool`, or else of `held`, set the scale of each covariate.
    """
    everyone = Rows.of(held, covariates)
    rows = everyone.take(everyone.observed)
    people = everyone.features if pool is None else pool
    sd = None if sd is None else as_positive(sd, "sd")
    if sd is None and (len(rows) - len(np.unique(rows.waves)) < LEAST_FREEDOM or not np.ptp(rows.outcomes)):
        raise ArmwiseError(
            "There are too few outcomes, or they are all equal, to tell how much they vary. Give sd."
        )
    if not len(people):
        raise ArmwiseError("There are no people to scale the covariates by. Give a pool.")
    fit = shrink(rows, terms_of(people, rows.covariates, flexible=False), sd)
    projected = _projection(fit.terms, people)
    columns, constant = projected[:, :-1], projected[:, -1]
    left = rows.outcomes - rows.received(rows.features.means(columns @ fit.effects * fit.unit))
    return Posterior(fit, columns, constant, float(left.mean()) if len(rows) else 0.0)


def _projection(terms: Terms, features: Product) -> Matrix:
    """(d, terms + 1): each term, and the constant, in the model's columns by least squares."""
    values = np.column_stack([np.ones(len(features)), features.values])
    orthonormal = values @ span(values).basis
    model = (orthonormal.T @ features.values @ features.loadings).reshape(-1, features.dimension)
    people = orthonormal.T @ terms.people(features.values)
    arms = np.column_stack([terms.arm, np.ones(features.arms)])
    wanted = (arms[:, None, :] * people[:, np.append(terms.person, 0)]).reshape(len(model), -1)
    basis, level = span(model).basis, wanted[:, -1] / np.linalg.norm(wanted[:, -1])
    # The learner always fits a level. If the model has none, the terms are matched up to a constant.
    if np.linalg.norm(level @ model @ basis) < 1 - 1e-9:
        model = model - np.outer(level, level @ model)
        basis = span(model).basis
    projection: Matrix = basis @ ((model @ basis).T @ wanted)
    return projection
