"""The primary analysis against statsmodels and the textbook tests that it should reduce to."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.linalg import fractional_matrix_power
from scipy.special import expit
from statsmodels.stats.proportion import proportion_confint

from armwise.contextual import Held, Product, analyse
from armwise.contextual.inference.factorial import term_contrasts


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def analysed(arms, outcomes, x=None, clusters=None, **options):
    x = np.zeros((len(arms), 0)) if x is None else x
    return analyse(Held(Product.per_arm(x, arms.max() + 1), arms, None, outcomes, clusters), **options)


def test_a_small_trial_is_ancova_with_strata_and_hc2(rng):
    x, strata, arms = rng.standard_normal((60, 2)), np.arange(60) // 20, rng.integers(3, size=60)
    y = x[:, 0] + strata + rng.standard_normal(60) * (1 + arms)
    effect = analysed(arms, y, x, strata=strata).versus(2, 0)
    fit = sm.OLS(y, np.column_stack([arms == 2, arms == 1, x, np.eye(3)[strata]])).fit(cov_type="HC2")
    assert (effect.estimate, effect.se) == pytest.approx((fit.params[0], fit.bse[0]))
    assert 10 < effect.freedom < 53


def test_a_large_trial_is_lins_with_the_error_of_the_covariates_mean(rng):
    x, arms = rng.standard_normal((600, 1)), (rng.random(600) < 0.3).astype(int)
    y = 2 * arms * x[:, 0] + rng.standard_normal(600)
    effect, centred = analysed(arms, y, x).versus(1, 0), x[:, 0] - x.mean()
    fit = sm.OLS(y, np.column_stack([arms, arms * centred, centred, np.ones(600)])).fit(cov_type="HC2")
    assert effect.estimate == pytest.approx(fit.params[0])
    assert effect.se**2 == pytest.approx(fit.bse[0] ** 2 + fit.params[1] ** 2 * x.var(ddof=1) / 600)


def test_two_plain_arms_give_welchs_test(rng):
    arms = np.repeat([0, 1], [30, 6])
    y = rng.standard_normal(36) * (1 + 3 * arms)
    assert analysed(arms, y).versus(1, 0).p() == pytest.approx(
        stats.ttest_ind(y[30:], y[:30], equal_var=False).pvalue
    )


def test_pairs_give_the_paired_t_test(rng):
    y = 3 * rng.standard_normal((12, 1)) + rng.standard_normal((12, 2))
    analysis = analysed(np.arange(24) % 2, y.ravel(), strata=np.arange(24) // 2)
    paired = stats.ttest_rel(y[:, 1], y[:, 0])
    assert analysis.versus(1, 0).p() == pytest.approx(paired.pvalue)
    assert analysis.versus(1, 0).limits() == pytest.approx(tuple(paired.confidence_interval()))
    assert analysis.mean(0).se == pytest.approx(stats.sem(y[:, 0]), rel=0.15)


@pytest.mark.parametrize("count", [10, 400])
def test_clusters_get_cr2_and_satterthwaites_freedom(rng, count):
    clusters = np.repeat(np.arange(count), rng.integers(1, 5, count))
    arms, strata, x = (
        clusters % 2,
        clusters // 5 % 2,
        rng.standard_normal((len(clusters), 30 * count // 400 + 1)),
    )
    y = rng.standard_normal(count)[clusters] + rng.standard_normal(len(arms))
    effect = analysed(arms, y, x, clusters, strata=strata).versus(1, 0)
    design = np.column_stack([arms, x, np.eye(2)[strata]])
    solver = np.linalg.pinv(design)
    residual_maker = np.eye(len(y)) - design @ solver
    parts = np.array(
        [
            residual_maker[:, own]
            @ fractional_matrix_power(residual_maker[own][:, own], -0.5)
            @ solver[0, own]
            for own in (clusters == cluster for cluster in range(count))
        ]
    )
    assert (effect.estimate, effect.se) == pytest.approx((solver[0] @ y, np.linalg.norm(parts @ y)), rel=1e-3)
    gram = parts @ parts.T
    assert effect.freedom == pytest.approx(gram.trace() ** 2 / np.square(gram).sum(), rel=1e-3)


def test_rates_are_a_standardised_logistic_fit(rng):
    x, arms = rng.standard_normal((300, 3)), np.arange(300) % 2
    y = 1.0 * (rng.random(300) < expit(1.5 * x[:, 0] + 0.5 * arms - 1))
    fit = sm.Logit(y, np.column_stack([arms, x, np.ones(300)])).fit(disp=0)
    low, high = (fit.predict(np.column_stack([np.full(300, a), x, np.ones(300)])).mean() for a in (0, 1))
    effects = [analysed(arms, y, x).versus(1, 0, scale) for scale in ("difference", "ratio", "odds")]
    expected = [high - low, high / low, high / (1 - high) / (low / (1 - low))]
    assert [effect.estimate for effect in effects] == pytest.approx(expected, rel=1e-4)
    assert effects[0].se == pytest.approx(fit.get_margeff(dummy=True).margeff_se[0], rel=0.06)
    assert [effect.p() for effect in effects] == pytest.approx([effects[0].p()] * 3, rel=0.1)


def test_rates_get_score_intervals():
    arms = np.repeat([0, 1], [80, 70])
    y = 1.0 * np.concatenate([np.arange(80) < 48, np.arange(70) < 56])
    analysis = analysed(arms, y)
    # Newcombe's (1998) first example, by Miettinen and Nurminen's method.
    assert analysis.versus(1, 0).limits() == pytest.approx((0.0528, 0.3382), abs=5e-4)
    assert analysis.mean(0).limits() == pytest.approx(proportion_confint(48, 80, method="wilson"), abs=2e-3)


@pytest.mark.parametrize("scale", ["difference", "ratio", "odds"])
@pytest.mark.parametrize("events", [(0, 0), (0, 9), (9, 0), (3, 12), (50, 44), (50, 50)])
def test_p_values_agree_with_intervals_down_to_no_events(scale, events):
    y = 1.0 * np.concatenate([np.arange(50) < count for count in events])
    effect, null = analysed(np.repeat([0, 1], 50), y).versus(1, 0, scale), float(scale != "difference")
    low, high = effect.limits()
    assert low < high and (effect.p() < 0.05) == (not low <= null <= high) == (events[0] != events[1])
    if events[0] != events[1]:
        table = [events, [50 - count for count in events]]
        assert effect.p() == pytest.approx(stats.chi2_contingency(table, correction=False).pvalue, rel=0.15)
        assert min(abs(limit - null) for limit in effect.limits(effect.p())) < 1e-4


def test_equal_outcomes_are_no_effect(rng):
    effect = analysed(np.arange(30) % 2, np.full(30, 0.7), rng.standard_normal((30, 2))).versus(1, 0)
    assert (effect.estimate, effect.p()) == (0, 1)


def test_what_cannot_be_adjusted_for_is_left_out(rng):
    arms, y = np.arange(12) % 2, rng.standard_normal(12)
    plain, both = analysed(arms, y).versus(1, 0).estimate, np.ones(2, dtype=bool)
    assert analysed(arms, y, strata=np.arange(12)).versus(1, 0).estimate == pytest.approx(plain)
    assert analysed(arms, y, 1.0 * arms[:, None]).versus(1, 0).estimate == pytest.approx(plain)
    assert analysed(arms, y, rng.standard_normal((12, 9))).means(both)[1].adjustment.covariates == (1, 2, 3)


def test_terms_are_regression_coefficients(rng):
    dose, drug = np.tile([0.0, 25, 100], 2), np.repeat([0, 1], 3)
    sizes = np.array([10, 20, 10, 30, 60, 30])
    arms = np.repeat(np.arange(6), sizes)
    y = rng.standard_normal(len(arms))
    terms = term_contrasts(
        {"dose": dose, "drug": drug}, [[("dose", 2)], [("dose", 1), ("drug", 1)]], sizes / 160
    )
    a, b = (dose - 50)[arms], (drug - 0.75)[arms]
    columns = {(("dose", 1),): a, (("drug", 1),): b, (("dose", 2),): a**2, (("dose", 1), ("drug", 1)): a * b}
    fit = sm.OLS(y, np.column_stack([*(columns[term.term] for term in terms), np.ones(160)])).fit()
    analysis = analysed(arms, y)
    assert [analysis.effect(term.weights).estimate for term in terms] == pytest.approx(fit.params[:4])


def test_a_missing_cell_leaves_the_main_effects():
    factors = {"a": np.array([0, 0, 1, 1]), "b": np.array([0, 1, 0, 1])}
    terms = term_contrasts(factors, [[("a", 1), ("b", 1)]], np.array([1, 1, 1, 0]) / 3)
    assert {term.term[0][0]: term.weights.round(9).tolist() for term in terms} == {
        "a": [-1, 0, 1, 0],
        "b": [-1, 1, 0, 0],
    }


def test_strata_or_waves_that_each_have_one_arm_compare_nothing(rng):
    arms, y = np.arange(40) % 2, rng.standard_normal(40)
    nested, plain = analysed(arms, y, strata=np.arange(40) % 4).versus(1, 0), analysed(arms, y).versus(1, 0)
    assert (nested.estimate, nested.se) == pytest.approx((plain.estimate, plain.se))
    assert analyse(Held(Product.per_arm(np.zeros((40, 0)), 2), arms, arms, y)).versus(1, 0) is None


def test_a_covariate_that_gives_the_arm_away_leaves_the_others_in(rng):
    arms, x = np.arange(40) % 2, rng.standard_normal((40, 1))
    y = x[:, 0] + rng.standard_normal(40)
    both = analysed(arms, y, np.column_stack([arms, x])).versus(1, 0)
    assert both.estimate == pytest.approx(analysed(arms, y, x).versus(1, 0).estimate)


def test_one_wild_covariate_value_costs_no_more_than_the_adjustment(rng):
    arms, x = np.arange(200) % 2, rng.normal(50, 10, (200, 1))
    y = x[:, 0] / 10 + rng.standard_normal(200)
    x[0] = 5000
    wild, plain = analysed(arms, y, x).versus(1, 0), analysed(arms, y).versus(1, 0)
    assert abs(wild.estimate - plain.estimate) < 0.3 * plain.se and wild.se < 1.05 * plain.se
