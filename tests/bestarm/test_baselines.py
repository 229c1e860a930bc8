import numpy as np
import pytest

from armwise.bestarm.baselines import LinGapE, Oracle, Static, _catch_up
from armwise.simulation.papers import instances
from armwise.simulation.papers.races import run_search
from armwise.simulation.parallel import repeat


def finishes(make, instance, runs, size=None):
    return repeat(lambda rng: run_search(make(rng.integers(2**32)), instance, rng, size=size), runs, jobs=1)


@pytest.mark.parametrize(
    ("instance", "oracle", "static"),
    [(instances.benchmark(10), 346_970, 4_620_250), (instances.transductive(20), 16_044, 1_744_455)],
)
def test_counts_agree_with_the_authors_code(instance, oracle, static):
    items, probes = instance.items, instance.probes
    for make, published in [
        (lambda seed: Oracle(items, instance.theta, probes, seed=seed), oracle),
        (lambda seed: Static(items, probes, seed=seed), static),
    ]:
        runs = finishes(make, instance, 40)
        assert np.mean([run.measurements for run in runs]) == pytest.approx(published, rel=0.3)
        assert all(run.regret == 0 for run in runs)


def test_an_unmeasured_item_is_never_ruled_out():
    static = Static(np.eye(3), seed=0)
    static.tell([1000, 1000, 0], [5.0, 0.0, np.nan])
    assert not static.done
    static.tell([0, 0, 1000], [np.nan, np.nan, 9.0])
    assert (static.done, static.best) == (True, 2)


def test_a_batch_is_the_ratio_rule_repeated():
    rng = np.random.default_rng(0)
    for size in (1, 2, 17, 300):
        counts, ratios = rng.integers(1, 60, 6).astype(float), np.r_[rng.dirichlet(np.ones(5)), 0]
        stepwise = counts.copy()
        for _ in range(size):
            stepwise[np.argmin(stepwise[:5] / ratios[:5])] += 1
        assert (counts + _catch_up(counts, ratios, size)).tolist() == stepwise.tolist()


def test_batching_barely_changes_what_lingape_takes():
    instance = instances.benchmark(3, omega=0.3)
    single, batched = (
        np.array(
            [run.measurements for run in finishes(lambda _: LinGapE(instance.items, 2), instance, 8, size)]
        )
        for size in (1, None)
    )
    assert single.mean() > 500
    assert abs(single.mean() - batched.mean()) < 3 * np.sqrt((single.var() + batched.var()) / 7)


def test_lingape_measures_the_probe_that_separates_the_leaders():
    instance = instances.benchmark(5)
    method = LinGapE(instance.items, norm=2)
    assert run_search(method, instance, np.random.default_rng(1)).regret == 0
    assert method.counts[1] > 0.95 * method.counts.sum()
