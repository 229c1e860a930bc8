import numpy as np
import pytest
import statsmodels.api as sm

from armwise.contextual import Analysis, Held, Product, analyse
from armwise.contextual.inference.heterogeneity import interaction_p, p_differ


def analysed(x, arms, y, clusters=None, **options):
    return analyse(Held(Product.per_arm(x, arms.max() + 1), arms, None, y, clusters), **options)


def test_with_even_noise_it_is_the_f_test():
    rng = np.random.default_rng(0)
    x, arms = rng.standard_normal((2000, 3)), np.arange(2000) % 2
    y = x[:, 0] + 0.08 * arms * x[:, 1] + rng.standard_normal(2000)
    fit = sm.OLS(y, np.column_stack([x * arms[:, None], x, arms, np.ones(2000)])).fit()
    assert np.log(p_differ(analysed(x, arms, y).sample)) == pytest.approx(
        np.log(fit.f_test(np.eye(8)[:3]).pvalue), rel=0.15
    )


def test_a_bend_and_uneven_noise_are_no_interaction():
    rng, found = np.random.default_rng(0), []
    for _ in range(400):
        x = rng.standard_normal((300, 1))
        chance = np.where(x[:, 0] > 0, 0.8, 0.2)
        arms = (rng.random(300) < chance).astype(int)
        y = x[:, 0] ** 2 + arms + np.abs(x[:, 0]) * rng.standard_normal(300)
        found.append(
            p_differ(analysed(x, arms, y, probabilities=np.column_stack([1 - chance, chance])).sample)
        )
    assert np.mean(np.array(found) < 0.05) < 0.05


def test_a_trait_of_few_clusters_is_no_interaction():
    rng, clusters, found = np.random.default_rng(0), np.arange(240) // 12, []
    for _ in range(400):
        x = np.column_stack([rng.standard_normal(20)[clusters], rng.standard_normal(240)])
        y = 0.5 * rng.standard_normal(20)[clusters] + rng.standard_normal(240)
        found.append(p_differ(analysed(x, clusters % 2, y, clusters).sample))
    assert np.mean(np.array(found) < 0.05) < 0.05


def test_subgroups_within_clusters_share_their_clusters_noise():
    rng, found = np.random.default_rng(0), []
    clusters, group = np.arange(240) // 12, np.arange(240) % 2
    for _ in range(100):
        y = 2 * rng.standard_normal(20)[clusters] + rng.standard_normal(240)
        sample = analysed(np.zeros((240, 0)), clusters % 2, y, clusters).sample
        groups = [Analysis(sample.take(group == level)) for level in (0, 1)]
        found.append(interaction_p(groups, np.array([[-1.0, 1.0]]), "difference"))
    # Taken for independent, the groups would give p-values near 1.
    assert np.mean(found) == pytest.approx(0.5, abs=0.09)
