"""Learn the parameters of the kernel and the link, and how sure of them to be."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from armwise.bestarm.screen.kernel import Kernel, kernel_prior
from armwise.bestarm.screen.links import Curve, Link, Probit
from armwise.bestarm.screen.points import Factor
from armwise.bestarm.screen.posterior import Normal, Posterior
from armwise.bestarm.screen.results import Results
from armwise.optimal import Matrix, Vector, whitener

MOST_FITTED = 500  # results that the parameters are learned from
STEPS = 12
DRAWS = 8


@dataclass(frozen=True)
class Family:
    """Turns a vector of parameters, the kernel's and then the link's, into the two."""

    factors: list[Factor]
    link: type[Link]
    split: int

    def __call__(self, parameters: Vector) -> tuple[Kernel, Link]:
        return Kernel(self.factors, parameters[: self.split]), self.link(parameters[self.split :])


@dataclass(frozen=True)
class Fit:
    """The posterior at the most probable parameters, and a normal approximation to their uncertainty."""

    family: Family
    parameters: Vector
    spread: Matrix  # a square root of their covariance
    posterior: Posterior

    def alternatives(self) -> list[Posterior]:
        """Posteriors at other plausible parameters. The draws are fixed, so that a pick needs no seed."""
        results = self.posterior.results
        if len(results) > 2 * MOST_FITTED or not DRAWS:
            return [self.posterior]
        steps = np.random.default_rng(0).standard_normal((DRAWS // 2, len(self.parameters)))
        steps /= np.sqrt((steps**2).mean(axis=0))
        models = [self.family(self.parameters + self.spread @ step) for step in (*steps, *-steps)]
        return [Posterior(results, kernel, link, self.posterior.sites_for(link)) for kernel, link in models]


def fit(factors: list[Factor], results: Results, binary: bool) -> Fit:
    """Climb the marginal likelihood times the prior by damped Newton steps, refreshing the sites at each."""
    link_type = Probit if binary else Curve
    (kernel_mean, kernel_covariance), (link_mean, link_sds) = kernel_prior(factors), link_type.prior(results)
    family = Family(factors, link_type, len(kernel_mean))
    centre = np.concatenate([kernel_mean, link_mean])
    covariance = block_diag(kernel_covariance, np.diag(link_sds**2))
    precision, reach = np.linalg.inv(covariance), np.sqrt(covariance.diagonal())

    parameters = centre
    posterior = _settle(results[results.thin(MOST_FITTED)], *family(parameters), sweeps=2)
    for _ in range(STEPS):
        kernel_slope, kernel_curvature = _kernel_scores(posterior, family.split)
        link_slope, link_curvature = _link_scores(posterior, link_type, parameters[family.split :])
        slope = np.concatenate([kernel_slope, link_slope]) - precision @ (parameters - centre)
        spread = whitener(block_diag(kernel_curvature, link_curvature) + precision)
        step = 0.7 * spread @ (slope @ spread)
        parameters = parameters + np.clip(step, -0.7 * reach, 0.7 * reach)
        kernel, link = family(parameters)
        posterior = Posterior(posterior.results, kernel, link, posterior.damped_sites(link))
        if step @ slope < 0.05:
            break
    if len(results) > MOST_FITTED:
        posterior = _settle(results, kernel, link, sweeps=4)
    return Fit(family, parameters, spread, posterior)


def _settle(results: Results, kernel: Kernel, link: Link, sweeps: int) -> Posterior:
    posterior = Posterior(results, kernel, link, Normal(*link.start(results)))
    for _ in range(sweeps):
        posterior = Posterior(results, kernel, link, posterior.damped_sites(link))
    return posterior


def _kernel_scores(posterior: Posterior, size: int) -> tuple[Vector, Matrix]:
    """The gradient of the log marginal likelihood, and the average information, which costs only n² each."""
    weights = posterior.weights
    inverse = posterior.whitener @ posterior.whitener.T
    traces, pushes = np.empty(size), np.empty((size, len(weights)))
    for position, derivative in posterior.kernel.derivatives(posterior.results.points, posterior.same_sheet):
        traces[position] = np.vdot(inverse, derivative)
        pushes[position] = derivative @ weights
    return (pushes @ weights - traces) / 2, pushes @ inverse @ pushes.T / 2


def _link_scores(posterior: Posterior, link_type: type[Link], parameters: Vector) -> tuple[Vector, Matrix]:
    """The gradient, by finite differences at fixed cavities, and the outer product of the results' scores."""
    step = 1e-5
    moves = step * np.eye(len(parameters) + 1, len(parameters), k=-1)
    masses = np.array(
        [link_type(parameters + move).tilt(posterior.results, *posterior.cavities).log_mass for move in moves]
    )
    scores = (masses[1:] - masses[0]) / step
    return scores.sum(axis=1), scores @ scores.T
