"""The shrinkage learner: it gives everyone the best single arm unless the data show that people differ."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from armwise.contextual.inference.groups import means_by
from armwise.contextual.learning import prior
from armwise.contextual.learning.mixture import SCALES, Mixture, Structures, scale_prior
from armwise.contextual.learning.moments import Moments, moments_of
from armwise.contextual.learning.noise import Noise
from armwise.contextual.learning.rows import Rows
from armwise.contextual.learning.rule import Rule, known_arms
from armwise.contextual.learning.terms import Terms, terms_of
from armwise.core.arrays import Matrix, Vector
from armwise.optimal import whitener

# A known noise sd enters as this many residuals of that size.
CERTAIN = 1e9
MOSTLY_NOISE = 0.7


@dataclass(frozen=True, eq=False)
class Base:
    """Person and arm effects at fixed prior scales, integrated out to leave the interactions' `gram`.

    `root @ root.T` is their covariance given the interactions, in units of the noise variance.
    """

    sds: Vector
    root: Matrix
    cross: Matrix
    gram: Matrix

    @classmethod
    def of(cls, gram: Matrix, sds: Vector) -> Self:
        size = len(sds)
        root = whitener(gram[:size, :size] + np.diag(sds**-2.0)) if size else np.zeros((0, 0))
        cross = gram[size:, :size] @ root
        return cls(sds, root, cross, gram[size:, size:] - cross @ cross.T)

    def split(self, scores: Matrix) -> tuple[Matrix, Matrix]:
        """Scores (terms, r) as the base's whitened part, and the part left for the interactions."""
        white = self.root.T @ scores[: len(self.sds)]
        return white, scores[len(self.sds) :] - self.cross @ white

    def join(self, white: Matrix, interactions: Matrix) -> Matrix:
        """(terms, r): the effects of all terms, given the interactions."""
        return np.vstack([self.root @ (white - self.cross.T @ interactions), interactions])


@dataclass(frozen=True, eq=False)
class Fit:
    """The posterior over `terms`, for outcomes counted in `unit`s. `noise` is the noise sd in those."""

    terms: Terms
    unit: float
    base: Base
    white: Matrix
    mixture: Mixture
    effects: Vector
    noise: float
    freedom: float

    def rule(self, rows: Rows) -> Rule:
        coefficients = self.terms.transform @ self.terms.slopes(self.effects) * self.unit
        return Rule(self.terms.curves, coefficients, known_arms(rows)).levelled(rows)

    def moderators(self) -> tuple[tuple[int, float], ...]:
        """Each covariate's posterior chance of changing the differences between arms, likeliest first."""
        inclusion = self.mixture.inclusion()
        chances = [
            (block.covariate, float(inclusion[block.straight[0] - self.terms.base]))
            for block in self.terms.moderators
        ]
        return tuple(sorted(chances, key=lambda pair: -pair[1]))


def shrink(rows: Rows, terms: Terms | None = None, sd: float | None = None, tied: float = prior.TIED) -> Fit:
    """Fit `rows`, with curves unless other `terms` are given, and with the noise sd if it is known."""
    terms = terms or terms_of(rows.features, rows.covariates, flexible=True)
    people = terms.people(rows.features.values)
    centred = rows.outcomes - means_by(rows.waves, rows.outcomes)
    unit = sd or float(np.abs(centred).max(initial=0.0)) or 1.0
    outcomes = centred / unit

    def fit(noise: Noise) -> Fit:
        moments = moments_of(terms, people, outcomes, rows, noise)
        # Without a known sd, a trace of noise keeps an exact fit or a constant outcome from dividing by zero.
        extra = (CERTAIN, CERTAIN) if sd else (1e-9, 0.0)
        moments = replace(moments, squares=moments.squares + extra[0], freedom=moments.freedom + extra[1])
        return _fit(terms, moments, unit, tied)

    assumed = Noise.guess(rows)
    first = fit(assumed)
    if not len(rows):
        return first
    found = Noise.of(rows, outcomes - rows.received(people @ terms.slopes(first.effects)))
    return first if found == assumed else fit(found)


def _fit(terms: Terms, moments: Moments, unit: float, tied: float) -> Fit:
    """The base's scales are relative to the noise, and are found again if interactions passed for noise."""
    fit = _fit_at(_base_sds(terms, moments, tied), terms, moments, unit)
    interactions = np.where(np.arange(len(fit.effects)) < terms.base, 0, fit.effects)
    if moments.less(fit.effects).squares >= MOSTLY_NOISE * moments.less(fit.effects - interactions).squares:
        return fit
    return _fit_at(_base_sds(terms, moments.less(interactions), tied), terms, moments, unit)


def _fit_at(sds: Vector, terms: Terms, moments: Moments, unit: float) -> Fit:
    base = Base.of(moments.gram, sds)
    white, scores = base.split(moments.score[:, None])
    squares = moments.squares - float(np.square(white).sum())
    families = prior.structures(terms, base.gram, prior.none_or_one(terms))
    alone = Mixture.of(families, scores, squares, moments.freedom)
    larger = [*prior.few(terms, alone.inclusion()), *prior.everyone(terms)]
    mixture = Mixture.of(
        families + prior.structures(terms, base.gram, larger), scores, squares, moments.freedom
    )
    interactions = mixture.means()
    left = max(squares - float(np.vdot(interactions, scores)), 0.0)
    noise = np.sqrt(left / max(moments.freedom, 1))
    return Fit(
        terms, unit, base, white, mixture, base.join(white, interactions)[:, 0], noise, moments.freedom
    )


def _base_sds(terms: Terms, moments: Moments, tied: float) -> Vector:
    """Each group's scale in turn, given the others: the one that shrinks as its posterior does on average."""
    groups = prior.base_groups(terms, tied)
    sds = np.empty(terms.base)
    for chosen, typical, _, size in groups:
        sds[chosen] = 2 * typical * size
    for chosen, typical, negligible, size in groups:
        others = np.delete(np.arange(terms.base), chosen)
        order = np.concatenate([others, chosen])
        rest = Base.of(moments.gram[np.ix_(order, order)], sds[others])
        white, scores = rest.split(moments.score[order, None])
        family = Structures.of(
            rest.gram, np.arange(len(chosen))[None], np.array([size]), scale_prior(typical, negligible)
        )
        squares = moments.squares - float(np.square(white).sum())
        weights = Mixture.of([family], scores, squares, moments.freedom).weights[0][0, :, 0]
        information = max(rest.gram.diagonal().mean() * size**2, 1.0)
        sds[chosen] = size * np.sqrt(np.average(SCALES**2, weights=weights / (1 + SCALES**2 * information)))
    return sds
