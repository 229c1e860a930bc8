"""The pieces of the model, against brute force."""

import numpy as np
import pytest
from scipy import stats

from armwise.bestarm import screen
from armwise.bestarm.screen.arrays import engine_of
from armwise.bestarm.screen.knowledge_gradient import KnowledgeGradient, excess_ratio
from armwise.bestarm.screen.model.kernel import Kernel, kernel_prior
from armwise.bestarm.screen.model.links import NO_CEILING, Curve, Probit
from armwise.bestarm.screen.model.points import SOURCE, Axis, fingerprints, locate
from armwise.bestarm.screen.model.posterior import Normal, Posterior
from armwise.bestarm.screen.model.surrogate import Joint
from armwise.bestarm.screen.model.training import Scale
from armwise.space import Factor
from tests.bestarm.screen.grids import grid, one_sheet

LATENT = np.linspace(-3.5, 4, 1_000_001)


@pytest.fixture
def model():
    rng = np.random.default_rng(0)
    items = grid(4, 3, 5)
    space = screen.Space(items, numeric=[1], descriptors={2: rng.standard_normal((5, 8))})
    rows = rng.integers(len(items), size=40)
    return engine_of(space, screen.Runs(items[rows], rng.random(40), np.arange(40) // 20)).situation.model(0)


def check_moments(tilted, row, density):
    mean = np.average(LATENT, weights=density)
    assert tilted.mean[row] == pytest.approx(mean, abs=2e-4)
    assert tilted.variance[row] == pytest.approx(np.average((LATENT - mean) ** 2, weights=density), rel=5e-3)


def test_the_kernel_is_a_covariance_with_the_stated_derivatives(model):
    rng = np.random.default_rng(1)
    others = [Factor.between("a", 0, 1), Factor.between("b", 0.01, 1, log=True), Factor.numbers("site", [0])]
    axes = [*model.axes, *(Axis.of(factor, np.ones(1)) for factor in others), SOURCE]
    settings = np.c_[rng.permutation(grid(4, 3, 5))[:40], rng.random((40, 2)), rng.integers(3, size=40)]
    points, sheets = locate(axes, settings, rng.random(40) < 0.5), np.arange(40) // 20
    parameters = kernel_prior(axes)[0]
    parameters += rng.standard_normal(len(parameters))

    def covariance(parameters):
        kernel = Kernel(axes, parameters)
        return kernel(points, points) + kernel.shift * (sheets[:, None] == sheets)

    kernel, derivatives = Kernel(axes, parameters), {}
    assert np.linalg.eigvalsh(kernel(points, points)).min() > 0
    assert kernel(points, points).diagonal() == pytest.approx(kernel.variance)
    for position, term in kernel.derivatives(points, sheets):
        derivatives[position] = derivatives.get(position, 0) + term
    assert len(derivatives) == len(parameters)
    for position, derivative in derivatives.items():
        step = 1e-5 * np.eye(len(parameters))[position]
        difference = (covariance(parameters + step) - covariance(parameters - step)) / 2e-5
        assert derivative == pytest.approx(difference, abs=1e-8)


@pytest.mark.parametrize(("ceiling", "floored"), [(NO_CEILING, True), (0.9, False), (0.6, True)])
def test_the_curve_agrees_with_numerical_integration(model, ceiling, floored):
    curve, results = Curve(np.array([0.1, -0.8, -0.5, -2.5, -0.7]), ceiling, floored), model.results
    assert results.freedom.max() > 0
    means, variances = np.linspace(-0.8, 1, len(results)), np.full(len(results), 0.2)
    tilted = curve.tilt(results, means, variances, 0 * means)
    assert curve.log_mass(results, means, variances, 0 * means) == pytest.approx(tilted.log_mass)
    outcomes, noises = curve.outcome(LATENT), curve.noises[np.searchsorted(curve.knots, LATENT)]
    assert 0 <= np.diff(outcomes).min() + 1e-12 <= np.diff(outcomes).max() < 1e-4
    for row in range(0, len(results), 8):
        prior = stats.norm.pdf(LATENT, means[row], np.sqrt(0.2))
        likelihood = stats.norm.pdf(results.means[row], outcomes, np.sqrt(noises / results.counts[row]))
        likelihood *= noises ** (-results.freedom[row] / 2) * np.exp(-results.squares[row] / noises / 2)
        check_moments(tilted, row, prior * likelihood)
        mass = np.trapezoid(prior * likelihood, LATENT) * np.sqrt(2 * np.pi)
        assert tilted.log_mass[row] == pytest.approx(np.log(mass), abs=1e-3)
        expected = np.average(outcomes, weights=prior)
        assert curve.expected(means, variances)[row] == pytest.approx(expected, abs=1e-6)


def test_the_probit_agrees_with_numerical_integration():
    items, counts, wins = grid(4), np.array([1, 1, 20, 5000]), np.array([0, 1, 3, 150])
    runs = one_sheet(items, wins / counts, counts=counts)
    results = engine_of(screen.Space(items, binary=True), runs).situation.model(0).results
    tilted = Probit(2).tilt(results, np.full(4, 0.3), np.full(4, 0.2), np.zeros(4))
    for row in range(4):
        likelihood = stats.binom.pmf(wins[row], counts[row], Probit(2).outcome(LATENT).clip(1e-30))
        check_moments(tilted, row, stats.norm.pdf(LATENT, 0.3, np.sqrt(0.2)) * likelihood)


def test_with_a_straight_link_the_posterior_is_that_of_plain_regression(model):
    results, items = model.results, locate(model.axes, grid(4, 3, 5))
    kernel = Kernel(model.axes, kernel_prior(model.axes)[0])
    link = Curve(np.array([-19, 0, 0, np.log(0.1), 0]), NO_CEILING)
    start = Normal(np.zeros(len(results)), np.ones(len(results)))
    posterior = Posterior(results, kernel, link, start, np.zeros(2)).moved(kernel, link, np.zeros(2), pace=1)
    noise = np.diag(link.noises[0] / results.counts) + kernel.shift * np.equal.outer(*[results.sheets] * 2)
    cross = kernel(items, results.points) + kernel.shift / 2  # on the mean of the two sheets
    gain = cross @ np.linalg.inv(kernel(results.points, results.points) + noise)
    mean, covariance = posterior.joint(items)
    assert mean == pytest.approx(gain @ (results.means - link.outcome(0.0)), abs=1e-5)
    assert covariance == pytest.approx(kernel(items, items) + kernel.shift / 2 - gain @ cross.T, abs=1e-7)
    assert posterior.marginals(items).variance == pytest.approx(covariance.diagonal())


def test_the_gain_of_a_run_is_its_knowledge_gradient():
    rng = np.random.default_rng(0)
    joint = Joint(np.array([0.0, -0.4]), np.array([[1.0, 0.3], [0.3, 2.0]]), noise=0.5)
    for item, gain in enumerate(
        KnowledgeGradient(joint, np.ones(2, bool), np.ones(1), rng).gains(np.ones(2))
    ):
        column = joint.covariance[item] / np.sqrt(joint.covariance[item, item] + joint.noise)
        later = joint.mean + np.outer(rng.standard_normal(200_000), column)
        assert gain == pytest.approx(later.max(axis=1).mean(), rel=0.11)


def test_the_excess_ratio_is_within_its_stated_error():
    u = np.linspace(0, 9, 100)
    assert excess_ratio(u) == pytest.approx(1 - u * stats.norm.sf(u) / stats.norm.pdf(u), rel=0.08)


def test_only_equal_rows_have_equal_fingerprints():
    rows = grid(*[2] * 8, 10, 10, 10) / 10
    assert len(np.unique(fingerprints(rows))) == len(rows)
    assert fingerprints(np.array([[0.0], [-0.0]])).tolist() == [fingerprints(np.zeros((1, 1)))[0]] * 2


def test_disasters_are_drawn_in_and_given_back():
    scale, outcomes = Scale(-1.0, -80.0, 70.0, knee=-50.0, softness=10.0), np.array([10, 40, 60, 200.0])
    values = scale.to_model(outcomes)
    assert (np.diff(values) < 0).all() and values[-1] > 0
    assert scale.to_user(values) == pytest.approx(outcomes)
