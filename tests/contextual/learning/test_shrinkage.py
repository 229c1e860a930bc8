from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import multivariate_normal

from armwise.contextual import Held, Product
from armwise.contextual.learning.mixture import SCALES, Mixture, Structures, scale_prior
from armwise.contextual.learning.ridge import ridge_rule
from armwise.contextual.learning.rows import Rows
from armwise.contextual.learning.shrinkage import CERTAIN, shrink
from tests.contextual.learning.trials import crossing, regret, shrinkage_rule, tied, trial


def test_the_mixture_is_bayes_rule_over_structures_and_scales():
    rng = np.random.default_rng(0)
    design = rng.standard_normal((12, 4))
    outcomes = design[:, 0] + rng.standard_normal(12)
    sets, log_prior = np.array([[0, 1], [1, 3]]), scale_prior(0.3)
    weights, means = [], []
    for chosen in sets:
        for scale, log_chance in zip(SCALES, log_prior, strict=True):
            variances = np.isin(np.arange(4), chosen) * (scale / 2) ** 2
            covariance = (design * variances) @ design.T + np.eye(12)
            weights.append(np.exp(log_chance) * multivariate_normal(cov=covariance).pdf(outcomes))
            means.append(variances * (design.T @ np.linalg.solve(covariance, outcomes)))

    family = Structures.of(design.T @ design, sets, np.full(2, 0.5), log_prior)
    mixture = Mixture.of([family], (design.T @ outcomes)[:, None], CERTAIN, CERTAIN)

    assert mixture.means()[:, 0] == pytest.approx(np.average(means, axis=0, weights=weights), abs=1e-6)


def mean_regrets(means, people, covariates):
    rng, regrets = np.random.default_rng(0), []
    for _ in range(30):
        _, held = trial(rng, means, people, covariates)
        rules = shrinkage_rule(held), ridge_rule(Rows.of(held))
        regrets.append([regret(rule, means, covariates) for rule in rules])
    return np.mean(regrets, axis=0)


@pytest.mark.parametrize(
    ("means", "covariates", "ratio"),
    [
        (lambda x: tied(x) + np.array([0, 0.3, 0]), 6, 0.4),
        (crossing, 10, 0.4),
        (lambda x: tied(x) + np.outer(np.abs(x[:, 1]) - 0.8, [1, 0, -1]), 3, 0.4),
        (lambda x: tied(x) + 0.5 * x @ np.cos(np.arange(18).reshape(6, 3) ** 2), 6, 1.1),
        # Shrinkage's worst ground, where ridge is a little ahead.
        (lambda x: tied(x) + 0.1 * x @ np.cos(np.arange(18).reshape(6, 3) ** 2), 6, 1.25),
    ],
    ids=["nobody differs", "one moderator", "a U shape", "all moderate", "all weakly, tied on average"],
)
def test_regret_against_ridge(means, covariates, ratio):
    shrinkage, ridge = mean_regrets(means, 400, covariates)
    assert shrinkage < ratio * ridge


def test_the_true_moderator_is_named():
    _, held = trial(np.random.default_rng(0), crossing, covariates=8)
    (first, chance), (_, next_chance), *_ = shrink(Rows.of(held)).moderators()
    assert (first, chance > 0.99, next_chance < 0.5) == (2, True, True)


def test_units_labels_order_and_useless_columns_change_nothing():
    rng = np.random.default_rng(0)
    x, held = trial(rng, lambda x: crossing(x) / 3, people=203)
    level = np.eye(3)[rng.choice(3, 203, p=[0.7, 0.2, 0.1])]
    held = replace(held, features=Product.per_arm(np.column_stack([x, level[:, 1:]]), 3))
    expected = shrinkage_rule(held, [0, 1, 2, 3, 4, 4]).scores(held.features)

    rows, labels = rng.permutation(203), np.array([2, 0, 1])
    columns = [level[:, :2], x[:, 2] * 12, 2000 - x[:, 1], np.full(203, 7.0), x[:, 0] / 1e6, x[:, 2]]
    features = Product.per_arm(np.column_stack(columns), 3)
    other = Held(features.take(rows), labels[held.arms[rows]], outcomes=1e6 * held.outcomes[rows] + 3e7)
    scores = shrinkage_rule(other, [0, 1, 1, 2, 3, 4, 5, 6]).scores(features)

    assert (scores[:, labels] - 3e7) / 1e6 == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("learner", [shrinkage_rule, lambda held: ridge_rule(Rows.of(held))])
def test_a_shift_between_waves_credits_no_arm(learner):
    rng = np.random.default_rng(0)
    waves = np.repeat([0, 1], 300)
    _, held = trial(
        rng, people=600, chances=lambda x: np.array([[0.9, 0.05, 0.05], [0.1, 0.45, 0.45]])[waves]
    )
    rules = [learner(replace(held, waves=waves, outcomes=held.outcomes + shift * waves)) for shift in (0, 50)]
    assert np.diff(rules[1].scores(held.features)) == pytest.approx(np.diff(rules[0].scores(held.features)))


def test_a_dose_model_predicts_an_untried_dose_and_the_default_model_avoids_it():
    rng = np.random.default_rng(0)
    doses, arms = np.linspace(0, 1, 5), rng.choice([0, 1, 3, 4], 400)
    outcomes = -8 * (doses[arms] - 0.5) ** 2 + 0.5 * rng.standard_normal(400)
    curve = Product.of(np.ones((400, 1)), np.zeros(3, dtype=int), np.vander(doses, 3))
    assert set(shrinkage_rule(Held(curve, arms, outcomes=outcomes)).recommend(curve)) == {2}
    plain = Product.per_arm(np.zeros((400, 0)), 5)
    assert shrinkage_rule(Held(plain, arms, outcomes=outcomes)).known.tolist() == [
        True,
        True,
        False,
        True,
        True,
    ]


def test_clusters_are_not_taken_for_independent_people():
    rng, clusters = np.random.default_rng(0), np.repeat(np.arange(24), 25)
    chances = []
    for _ in range(10):
        x, arms, shared = rng.standard_normal((24, 3)), rng.permutation(24) % 2, rng.standard_normal(24)
        outcomes = shared[clusters] + rng.standard_normal(600)
        held = Held(Product.per_arm(x[clusters], 2), arms[clusters], None, outcomes, clusters)
        chances.append([shrink(Rows.of(h)).moderators()[0][1] for h in (held, replace(held, clusters=None))])
    aware, naive = np.mean(chances, axis=0)
    # No covariate moderates, so the chance should stay near the prior's 0.58.
    assert aware < 0.7 < 0.9 < naive


def test_an_outcome_without_noise_is_fitted_exactly():
    x, held = trial(np.random.default_rng(0), crossing, noise=0.0)
    assert shrinkage_rule(held).scores(held.features) == pytest.approx(crossing(x), abs=1e-3)


def test_a_rule_holds_nobodys_value():
    x, held = trial(np.random.default_rng(0), people=50)
    knots = shrinkage_rule(held).curves.knots
    assert knots.shape == (3, 10)
    assert not np.isin(knots, x).any()


def test_a_number_with_blanks_keeps_its_curve_and_one_blank_moves_little():
    x, held = trial(
        np.random.default_rng(0), lambda x: np.outer(np.abs(x[:, 0]) - 0.8, [1, -1]), covariates=1
    )
    blank = np.arange(400) == 0
    features = Product.per_arm(np.column_stack([blank, x[:, 0] * ~blank]), 2)
    held = replace(held, features=features, outcomes=held.outcomes + 4 * blank)
    rule = shrinkage_rule(held, [0, 1, 1])
    with_flag, without = rule.scores(Product.per_arm(np.array([[1.0, 0], [0, 0]]), 2))
    assert rule.curves.columns.tolist() == [2]
    assert np.abs(with_flag - without).max() < 1.5


def test_a_noisy_arm_does_not_blur_the_quiet_ones():
    rng = np.random.default_rng(0)
    x, held = trial(rng, lambda x: crossing(x) / 4, noise=0.0)
    held = replace(
        held, outcomes=held.outcomes + np.array([0.1, 0.1, 3])[held.arms] * rng.standard_normal(400)
    )
    errors = np.diff(shrinkage_rule(held).scores(held.features) - crossing(x) / 4)[:, 0]
    assert errors.std() < 0.1
