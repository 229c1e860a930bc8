"""Learn the parameters of the kernel and the link, and how sure of them to be."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from armwise.bestarm.screen.model.kernel import Kernel, kernel_prior
from armwise.bestarm.screen.model.links import NO_CEILING, Curve, Link, Probit
from armwise.bestarm.screen.model.points import Axis
from armwise.bestarm.screen.model.posterior import Normal, Posterior
from armwise.bestarm.screen.model.training import Training
from armwise.core.arrays import Matrix, Vector
from armwise.optimal import whitener

MOST_FITTED = 500  # results that the parameters are learned from
MOST_STEPS = 30
CONVERGED = 0.25  # twice the rise in log posterior that a full step promises
DRAWS = 16  # of the parameters, to average over
CEILING_ODDS = 30.0  # prior odds of a ceiling against none, per unit of range, where outcomes level off
FLOOR_ODDS = 0.3  # prior odds of a floor against none
NUDGE = 1e-5  # for finite differences


@dataclass(frozen=True)
class Family:
    """Turns a vector of parameters, the kernel's and then the link's, into the two."""

    axes: list[Axis]
    probit: Probit | None
    split: int

    def kernel(self, parameters: Vector) -> Kernel:
        return Kernel(self.axes, parameters[: self.split])

    def link(self, parameters: Vector, ceiling: float = NO_CEILING, floored: bool = True) -> Link:
        return self.probit or Curve(parameters[self.split :], ceiling, floored)


@dataclass(frozen=True)
class Fit:
    """The posterior at the most probable parameters, and a normal approximation to their uncertainty."""

    family: Family
    parameters: Vector
    spread: Matrix  # a square root of their covariance
    posterior: Posterior

    def alternatives(self) -> list[Posterior]:
        """Posteriors at other plausible parameters. The draws are fixed, so that a pick needs no seed."""
        posterior, family = self.posterior, self.family
        # Each costs a factorisation, and more results leave less doubt.
        pairs = int(min(DRAWS * MOST_FITTED**2 / len(posterior.results) ** 2, DRAWS)) // 2
        if not pairs:
            return [posterior]
        steps = np.random.default_rng(0).standard_normal((pairs, len(self.parameters)))
        steps = steps / np.sqrt((steps**2).mean(axis=0)) @ self.spread.T
        draws, shares = (
            self.parameters + np.vstack([steps, -steps]),
            (np.arange(2 * pairs) + 0.5) / (2 * pairs),
        )
        floors = np.random.default_rng(0).permutation(shares) < self._floor_chance()
        return [
            posterior.moved(family.kernel(draw), family.link(draw, *ends), posterior.slides, pace=1.0)
            for draw, *ends in zip(draws, self._ceilings(shares), floors, strict=True)
        ]

    def _evidence(self, ceiling: float = NO_CEILING, floored: bool = True) -> float:
        """The log density of each result given the others, summed."""
        link = self.family.link(self.parameters, ceiling, floored)
        return float(self.posterior.tilt(link, self.posterior.slides).log_mass.sum())

    def _floor_chance(self) -> float:
        """Unless results pile up at the bottom, a setting that was never run may be worse than any."""
        return float(expit(self._evidence() - self._evidence(floored=False) + np.log(FLOOR_ODDS)))

    def _ceilings(self, shares: Vector) -> Vector:
        """Quantiles of the posterior of a ceiling that the best items have reached.

        Among items tied at a ceiling the pick is merely the luckiest, and its estimate would be too high.
        """
        posterior = self.posterior
        if self.family.probit:
            return np.full(len(shares), NO_CEILING)
        top = posterior.means(posterior.results.points).max()
        spacing = np.sqrt(posterior.link.noise(top)[0]) / 8
        ceilings = np.append(posterior.link.outcome(top) + spacing * np.arange(-16, 5), NO_CEILING)
        evidence = np.array([self._evidence(ceiling) for ceiling in ceilings])
        evidence[:-1] += np.log(CEILING_ODDS * (1 - posterior.link.steepness) * spacing + 1e-300)
        weights = np.exp(evidence - evidence.max())
        return np.asarray(np.quantile(ceilings, shares, weights=weights, method="inverted_cdf"))


def fit(axes: list[Axis], results: Training, probit: Probit | None = None) -> Fit:
    """Climb the marginal likelihood times the prior by damped Newton steps, refreshing the sites at each."""
    centre, kernel_covariance = kernel_prior(axes)
    family, link_sds = Family(axes, probit, len(centre)), np.empty(0)
    if not probit:
        link_mean, link_sds = Curve.prior(results, any(axis.factor.continuous for axis in axes))
        centre = np.append(centre, link_mean)
    own = slice(family.split)
    covariance = np.diag(np.append(np.ones(family.split), link_sds**2))
    covariance[own, own] = kernel_covariance
    precision, reach = np.linalg.inv(covariance), 0.7 * np.sqrt(covariance.diagonal())

    parameters, slides, fitted = centre, np.zeros(results.sheets.max() + 1), results.thin(MOST_FITTED)
    some = results[fitted]
    kernel, link = family.kernel(parameters).keeping(some.points), family.link(parameters)
    posterior = Posterior(some, kernel, link, Normal(*link.start(some)), slides)
    for _ in range(2):
        posterior = posterior.moved(kernel, link, slides)
    paces, step = np.full(len(centre), 0.6), np.zeros(len(centre))
    for _ in range(MOST_STEPS):
        slope, curvature = precision @ (centre - parameters), precision.astype(float)
        _add(slope, curvature, own, *_kernel_scores(posterior, family.split))
        if not probit:
            scores = _link_scores(posterior, parameters[family.split :])
            _add(slope, curvature, slice(family.split, None), *_link_terms(scores[:-1], some))
            slides = _next_slides(posterior, scores[-1])
        spread = whitener(curvature)
        previous, step = step, spread @ (slope @ spread)
        # The curvature is only rough: slow a parameter that turns back, and hurry one that keeps its way.
        paces = np.where(step * previous < 0, 0.5 * paces, np.minimum(1.2 * paces, 2))
        parameters = parameters + np.clip(paces * step, -reach, reach)
        posterior = posterior.moved(
            family.kernel(parameters).keeping(some.points), family.link(parameters), slides
        )
        if step @ slope < CONVERGED:
            break
    if len(results) > MOST_FITTED:
        posterior = posterior.extended(results, fitted)
    return Fit(family, parameters, spread, posterior)


def _add(slope: Vector, curvature: Matrix, part: slice, own_slope: Vector, own_curvature: Matrix) -> None:
    slope[part] += own_slope
    curvature[part, part] += own_curvature


def _kernel_scores(posterior: Posterior, size: int) -> tuple[Vector, Matrix]:
    """The gradient of the log marginal likelihood, and the average information, which costs only n² each."""
    weights, results = posterior.weights, posterior.results
    inverse = posterior.whitener @ posterior.whitener.T
    traces, pushes = np.zeros(size), np.zeros((size, len(weights)))
    for position, derivative in posterior.kernel.derivatives(results.points, results.sheets):
        traces[position] += np.vdot(inverse, derivative)
        pushes[position] += derivative @ weights
    return (pushes @ weights - traces) / 2, pushes @ inverse @ pushes.T / 2


def _link_scores(posterior: Posterior, parameters: Vector) -> Matrix:
    """Each result's derivatives by the link's parameters and then by its slide, at fixed cavities."""
    nudges = NUDGE * np.eye(len(parameters) + 2, len(parameters) + 1, k=-1)
    slides = posterior.slides[posterior.results.sheets] + nudges[:, -1:]
    masses = Curve(parameters + nudges[:, :-1]).log_mass(posterior.results, *posterior.cavities, slides)
    return np.asarray((masses[1:] - masses[0]) / NUDGE)


def _link_terms(scores: Matrix, results: Training) -> tuple[Vector, Matrix]:
    """The gradient, and the outer product of the results' scores."""
    # A result far outside the noise would swell the outer product and stall the climb, so its part is capped.
    shares = 1 / (1 + (scores[Curve.NOISE] ** 2).sum(axis=0) / (6 + 6 * results.freedom))
    return scores.sum(axis=1), (scores * shares) @ scores.T


def _next_slides(posterior: Posterior, scores: Vector) -> Vector:
    """A damped Newton step for each sheet's slide, under a prior that ties it to the sheet's latent shift."""
    slides, variance = posterior.slides, posterior.kernel.shift
    slope, curvature, pull = (
        np.bincount(posterior.results.sheets, x, len(slides)) for x in (scores, scores**2, posterior.weights)
    )
    tie = 10 / variance
    return np.asarray(slides + 0.6 * (slope - tie * (slides - variance * pull)) / (curvature + tie))
