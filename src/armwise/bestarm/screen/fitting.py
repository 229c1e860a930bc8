"""Learn the parameters of the kernel and the link, and how sure of them to be."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from armwise.bestarm.screen.kernel import Kernel, kernel_prior
from armwise.bestarm.screen.links import NO_CEILING, Curve, Link, Probit
from armwise.bestarm.screen.points import Factor
from armwise.bestarm.screen.posterior import Normal, Posterior
from armwise.bestarm.screen.results import Results
from armwise.core.arrays import Matrix, Vector
from armwise.optimal import whitener

MOST_FITTED = 500  # results that the parameters are learned from
MOST_STEPS = 30
DRAWS = 16  # of the parameters, to average over
CEILING_ODDS = 4.0  # prior odds of a ceiling against none, per unit of the outcomes' range
NUDGE = 1e-5  # for finite differences


@dataclass(frozen=True)
class Family:
    """Turns a vector of parameters, the kernel's and then the link's, into the two."""

    factors: list[Factor]
    binary: bool
    split: int

    def kernel(self, parameters: Vector) -> Kernel:
        return Kernel(self.factors, parameters[: self.split])

    def link(self, parameters: Vector, ceiling: float = NO_CEILING) -> Link:
        return Probit() if self.binary else Curve(parameters[self.split :], ceiling)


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
        pairs = int(np.clip(DRAWS * MOST_FITTED**2 / len(posterior.results) ** 2, 2, DRAWS)) // 2
        steps = np.random.default_rng(0).standard_normal((pairs, len(self.parameters)))
        steps = steps / np.sqrt((steps**2).mean(axis=0)) @ self.spread.T
        draws = self.parameters + np.vstack([steps, -steps])
        return [
            posterior.moved(family.kernel(draw), family.link(draw, ceiling), posterior.slides, pace=1.0)
            for draw, ceiling in zip(draws, self._ceilings(len(draws)), strict=True)
        ]

    def _ceilings(self, count: int) -> Vector:
        """Evenly spaced quantiles of the belief about a ceiling that the best items have reached.

        Among items tied at a ceiling the pick is merely the luckiest, and its estimate would be too high.
        """
        posterior = self.posterior
        top = posterior.means(posterior.results.points).max()
        spacing = np.sqrt(posterior.link.noise(top)[0]) / 8
        ceilings = np.append(posterior.link.outcome(top) + spacing * np.arange(-16, 5), NO_CEILING)
        links = [self.family.link(self.parameters, ceiling) for ceiling in ceilings]
        evidence = np.array([posterior.tilt(link, posterior.slides).log_mass.sum() for link in links])
        evidence[:-1] += np.log(CEILING_ODDS * spacing)
        weights = np.exp(evidence - evidence.max())
        shares = (np.arange(count) + 0.5) / count
        return np.asarray(np.quantile(ceilings, shares, weights=weights, method="inverted_cdf"))


def fit(factors: list[Factor], results: Results) -> Fit:
    """Climb the marginal likelihood times the prior by damped Newton steps, refreshing the sites at each."""
    binary = results.binary
    kernel_mean, kernel_covariance = kernel_prior(factors)
    link_mean, link_sds = (Probit if binary else Curve).prior(results)
    family = Family(factors, binary, len(kernel_mean))
    centre = np.concatenate([kernel_mean, link_mean])
    covariance = block_diag(kernel_covariance, np.diag(link_sds**2))
    precision, reach = np.linalg.inv(covariance), 0.7 * np.sqrt(covariance.diagonal())

    parameters, slides = centre, np.zeros(results.sheets.max() + 1)
    posterior = _settle(results[results.thin(MOST_FITTED)], family, parameters, slides, sweeps=2)
    paces, step = np.full(len(centre), 0.6), np.zeros(len(centre))
    for _ in range(MOST_STEPS):
        kernel_slope, kernel_curvature = _kernel_scores(posterior, family.split)
        link_slope, link_curvature = _link_scores(posterior, family, parameters)
        slope = np.concatenate([kernel_slope, link_slope]) - precision @ (parameters - centre)
        spread = whitener(block_diag(kernel_curvature, link_curvature) + precision)
        previous, step = step, spread @ (slope @ spread)
        # The curvature is only rough: slow a parameter that turns back, and hurry one that keeps its way.
        paces = np.where(step * previous < 0, 0.5 * paces, np.minimum(1.2 * paces, 2))
        parameters = parameters + np.clip(paces * step, -reach, reach)
        # A chance cannot be added to, so a binary sheet's shift stays on the latent scale.
        slides = slides if binary else _next_slides(posterior)
        posterior = posterior.moved(family.kernel(parameters), family.link(parameters), slides)
        if step @ slope < 0.1:
            break
    if len(results) > MOST_FITTED:
        posterior = _settle(results, family, parameters, slides, sweeps=3)
    return Fit(family, parameters, spread, posterior)


def _settle(results: Results, family: Family, parameters: Vector, slides: Vector, sweeps: int) -> Posterior:
    kernel, link = family.kernel(parameters), family.link(parameters)
    posterior = Posterior(results, kernel, link, Normal(*link.start(results)), slides)
    for _ in range(sweeps):
        posterior = posterior.moved(kernel, link, slides)
    return posterior


def _kernel_scores(posterior: Posterior, size: int) -> tuple[Vector, Matrix]:
    """The gradient of the log marginal likelihood, and the average information, which costs only n² each."""
    weights, results = posterior.weights, posterior.results
    inverse = posterior.whitener @ posterior.whitener.T
    traces, pushes = np.empty(size), np.empty((size, len(weights)))
    for position, derivative in posterior.kernel.derivatives(results.points, results.sheets):
        traces[position] = np.vdot(inverse, derivative)
        pushes[position] = derivative @ weights
    return (pushes @ weights - traces) / 2, pushes @ inverse @ pushes.T / 2


def _link_scores(posterior: Posterior, family: Family, parameters: Vector) -> tuple[Vector, Matrix]:
    """The gradient, by finite differences at fixed cavities, and the outer product of the results' scores."""
    nudged = parameters + NUDGE * np.eye(len(parameters))[family.split :]
    masses = np.array(
        [posterior.tilt(family.link(p), posterior.slides).log_mass for p in (parameters, *nudged)]
    )
    scores = (masses[1:] - masses[0]) / NUDGE
    # A result far outside the noise would swell the outer product and stall the climb, so its part is capped.
    shares = 1 / (1 + (scores[Curve.NOISE] ** 2).sum(axis=0) / (6 + 6 * posterior.results.freedom))
    return scores.sum(axis=1), (scores * shares) @ scores.T


def _next_slides(posterior: Posterior) -> Vector:
    """A damped Newton step for each sheet's slide, under a prior that ties it to the sheet's latent shift."""
    slides, variance = posterior.slides, posterior.kernel.shift
    here, there = (posterior.tilt(posterior.link, slides + move).log_mass for move in (0, NUDGE))
    scores = (there - here) / NUDGE
    slope, curvature, pull = (
        np.bincount(posterior.results.sheets, x, len(slides)) for x in (scores, scores**2, posterior.weights)
    )
    tie = 10 / variance
    return np.asarray(slides + 0.6 * (slope - tie * (slides - variance * pull)) / (curvature + tie))
