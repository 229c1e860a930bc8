from dataclasses import astuple, replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

from armwise.contextual import Held, Product, learn
from armwise.contextual.inference.sample import sample_of
from armwise.contextual.learning.folds import deal, queue
from armwise.contextual.learning.rows import Rows
from armwise.core.errors import ArmwiseError
from tests.contextual.learning.trials import covers, crossing, tied, trial, width


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def figures(learned):
    estimates = [learned.value, learned.gain, learned.tree_value, *learned.means, *learned.differences]
    return np.array([astuple(estimate) for estimate in estimates if estimate is not None])


def by_covariate(x):
    return 0.1 + 0.7 * softmax(np.outer(x[:, 0] ** 2 - 1, [1.5, 0, -1.5]), axis=1)


def test_real_differences_are_found_and_valued(rng):
    _, held = trial(rng, crossing, 2000)
    learned = learn(held, rng)
    truth = 0.6 * np.sqrt(2 / np.pi)
    assert (learned.verdict, learned.concerns, learned.held_out) == ("personalise", (), 1500)
    assert covers(learned.gain, truth) and covers(learned.value, truth) and covers(learned.tree_value, truth)
    assert learned.gain.low > truth / 2
    assert learned.tree.column == learned.moderators[0][0] == 2


def test_with_tied_arms_an_overfitted_rule_gets_no_credit(rng):
    """Ridge on 12 covariates gains about 0.4 on the people who taught it, and nothing on others."""
    runs = [learn(trial(rng, people=150, covariates=12)[1], rng, method="ridge") for _ in range(40)]
    gains = [run.gain.value for run in runs]
    assert abs(np.mean(gains)) < 3 * np.std(gains) / np.sqrt(40) < 0.15
    assert sum(run.verdict == "personalise" for run in runs) <= 3
    assert sum(covers(run.gain, 0) for run in runs) >= 36
    assert sum(covers(run.value, 0) for run in runs) >= 36


def test_differences_cover_under_a_wrong_model_and_unequal_chances(rng):
    def means(x):
        return tied(x) + np.abs(x[:, :1] * x[:, 1:2]) * 2

    covered, raw = [], []
    for _ in range(100):
        x, held = trial(rng, means, 300, 2, by_covariate)
        difference = learn(held, rng, probabilities=by_covariate(x), control=0).differences[2]
        covered.append(covers(difference, 0))
        raw.append(
            abs(held.outcomes[held.arms == 2].mean() - held.outcomes[held.arms == 0].mean())
            < width(difference) / 2
        )
    assert np.mean(covered) > 0.95 - 3 * 0.022 > np.mean(raw)


def test_without_covariates_the_means_are_the_plain_ones_with_t_intervals(rng):
    arms, outcomes = rng.integers(3, size=900), rng.standard_normal(900)
    learned = learn(
        Held(Product.per_arm(np.zeros((900, 0)), 3), arms, outcomes=outcomes + arms), rng, control=0
    )
    for arm, mean in enumerate(learned.means):
        own = outcomes[arms == arm] + arm
        assert mean.value == pytest.approx(own.mean())
        assert width(mean) == pytest.approx(2 * 1.97 * own.std(ddof=1) / np.sqrt(len(own)), rel=0.04)
    assert (learned.best, learned.verdict, learned.differences[0]) == (2, "single", None)
    assert astuple(learned.gain) == (0, 0, 0)


def test_no_events_is_not_certainty(rng):
    arms = np.arange(400) % 2
    outcomes = (arms == 1) * (rng.random(400) < 0.1)
    none = learn(Held(Product.per_arm(np.zeros((400, 0)), 2), arms, outcomes=outcomes), rng).means[0]
    assert (none.value, none.low) == pytest.approx((0, 0))
    assert 2.5 / 200 < none.high < 5 / 200


def test_clusters_widen_the_intervals_by_their_design_effect(rng):
    clusters = np.repeat(np.arange(100), 10)
    outcomes = rng.standard_normal(100)[clusters] + rng.standard_normal(1000)
    held = Held(Product.per_arm(rng.standard_normal((1000, 1)), 2), clusters % 2, None, outcomes, clusters)
    aware, naive = (learn(h, rng, control=0) for h in (held, replace(held, clusters=None)))
    assert width(aware.differences[1]) / width(naive.differences[1]) == pytest.approx(np.sqrt(5.5), rel=0.2)
    assert width(aware.value) > 1.5 * width(naive.value)


def test_folds_keep_waves_in_order_and_clusters_whole(rng):
    _, held = trial(rng)
    rows = Rows.of(replace(held, waves=np.repeat([5, 2], 200), clusters=np.arange(400) // 5))
    folds = deal(sample_of(rows, None, None), rows, queue(rows, rng))
    assert folds[200:].max() <= folds[:200].min()
    assert not np.ptp(folds.reshape(80, 5), axis=1).any()
    assert np.bincount(folds).tolist() == [100] + [50] * 6


def test_selection_weights_speak_for_the_pool(rng):
    x, held = trial(rng, people=6000)
    chances = np.where(x[:, 0] > 0, 0.5, 0.1)
    chosen = rng.random(6000) < chances
    held = Held(held.features.take(chosen), held.arms[chosen], outcomes=held.outcomes[chosen])
    weighted, plain = learn(held, rng, weights=1 / chances[chosen]), learn(held, rng)
    assert covers(weighted.value, 0) and covers(weighted.means[0], 0)
    assert plain.value.low > 0.3


def test_a_shift_after_a_lopsided_pilot_credits_no_arm(rng):
    waves = np.repeat([0, 1], 300)
    for pilot, set_aside in ([0.9, 0.05, 0.05], 0), ([1, 0, 0], 300):
        chances = np.array([pilot, [0.2, 0.4, 0.4]])[waves]
        _, held = trial(rng, people=600, chances=lambda x, chances=chances: chances)
        held = replace(held, waves=waves, outcomes=held.outcomes + 20 * waves)
        learned = learn(held, rng, probabilities=chances, control=0)
        assert covers(learned.differences[1], 0) and width(learned.differences[1]) < 0.8
        assert (learned.set_aside, learned.concerns) == (set_aside, ())


def test_people_who_came_after_an_arm_filled_are_set_aside(rng):
    chances = np.repeat([[1 / 3] * 3, [0.5, 0.5, 0]], [500, 100], axis=0)
    learned = learn(trial(rng, people=600, chances=lambda x: chances)[1], rng, probabilities=chances)
    assert (learned.set_aside, learned.verdict, learned.unsupported.any()) == (100, "single", False)


def test_zero_chances_give_wide_limits_and_no_verdict(rng):
    def chances(x):
        return np.where(x[:, 1:2] > 0, [0.5, 0.5, 0], [0.25, 0.25, 0.5])

    def means(x):
        # Arm 2 looks best wherever it was tried, and is ruinous elsewhere.
        return tied(x) + np.where(x[:, 1:2] > 0, [0, 0, -3], [0, 0, 1])

    x, held = trial(rng, means, 1000, chances=chances)
    learned = learn(held, rng, probabilities=chances(x))
    assert (learned.verdict, learned.concerns, learned.set_aside) == ("withheld", ("overlap",), 0)
    assert learned.unsupported == pytest.approx([0, 0, 0.5], abs=0.05)
    assert covers(learned.means[2], -1) and covers(learned.value, -1)
    assert np.isfinite(figures(learned)).all()


def test_eligibility_alone_is_not_personalising(rng):
    def chances(x):
        return np.where(x[:, :1] > 0, [0.5, 0.5, 0], 1 / 3)

    x, held = trial(rng, lambda x: tied(x) + np.array([0, 0.5, 1]), 2000, chances=chances)
    held = replace(held, features=held.features.allowing(chances(x) > 0))
    learned = learn(held, rng, control=0)
    assert (learned.verdict, learned.best, learned.unsupported.any()) == ("single", 2, False)
    assert covers(learned.value, 0.75) and covers(learned.differences[2], 1)
    assert learned.shares == pytest.approx([0, 0.5, 0.5], abs=0.05)


def test_a_scarce_arm_is_valued_at_its_capacity(rng):
    _, held = trial(rng, lambda x: np.column_stack([0 * x[:, 0], 2 + x[:, 0]]), 3000)
    learned = learn(held, rng, capacity=[np.inf, 0.2])
    # The top fifth of a normal covariate has mean 1.4, which a lottery for the places would forgo.
    assert covers(learned.value, 0.2 * 3.4) and covers(learned.gain, 0.2 * 1.4)
    assert (learned.verdict, learned.shares[1]) == ("personalise", pytest.approx(0.2))


def test_rounding_a_capacity_gains_nothing(rng):
    arms = np.arange(120) % 2
    held = Held(Product.per_arm(np.zeros((120, 0)), 2), arms, outcomes=4.0 * arms)
    assert learn(held, rng, capacity=[np.inf, 0.25]).gain.value == pytest.approx(0, abs=0.01)


def test_noise_that_grows_with_a_covariate_names_no_moderator(rng):
    for _ in range(8):
        spend = rng.lognormal(size=(300, 1))
        held = Held(Product.per_arm(spend, 2), np.arange(300) % 2, None, rng.normal(0, spend[:, 0]))
        assert learn(held, rng).moderators == ()


def test_only_the_chance_of_the_arm_received_need_be_known(rng):
    x, held = trial(rng, people=1000, chances=by_covariate)
    own = np.where(np.eye(3)[held.arms] > 0, by_covariate(x), np.nan)
    whole, part = (learn(held, np.random.default_rng(0), probabilities=p) for p in (by_covariate(x), own))
    assert figures(part)[3:] == pytest.approx(figures(whole)[3:], abs=0.05)
    assert part.concerns == ()


def test_each_concern_withholds_the_verdict(rng):
    _, held = trial(rng, crossing, 900)

    def concerns(held, **options):
        learned = learn(held, rng, **options)
        assert learned.verdict == ("withheld" if learned.concerns else "personalise")
        return learned.concerns

    def without(missing):
        return replace(held, outcomes=np.where(missing, np.nan, held.outcomes))

    assert concerns(held) == ()
    assert concerns(held, assumed=True) == ("assumed",)
    assert concerns(trial(rng, chances=by_covariate)[1]) == ("imbalance",)
    assert concerns(held, probabilities=np.tile([0.6, 0.2, 0.2], (900, 1))) == ("imbalance",)
    assert concerns(without(np.arange(900) % 3 == 0)) == ("missing",)
    assert concerns(without((held.arms == 0) & (np.arange(900) % 5 == 0))) == ("uneven missing",)
    assert concerns(replace(without(np.arange(900) >= 700), waves=np.arange(900) // 700)) == ()
    assert concerns(replace(held, outcomes=np.full(900, 3.0))) == ("constant",)
    assert concerns(replace(held, clusters=np.arange(900) % 12)) == ("few",)


@pytest.mark.parametrize("method", ["shrinkage", "ridge"])
@pytest.mark.parametrize("people", [1, 2, 3, 5, 9, 14])
def test_tiny_samples_give_finite_figures_or_none(rng, people, method):
    for arms, binary in np.ndindex(3, 2):
        _, held = trial(rng, people=people)
        outcomes = (held.outcomes > 0) if binary else held.outcomes
        learned = learn(
            replace(held, arms=held.arms % (arms + 1), outcomes=outcomes), rng, method=method, control=0
        )
        assert "few" in learned.concerns
        assert np.isfinite(figures(learned)).all() and np.isfinite(learned.rule.coefficients).all()
        assert [mean is None for mean in learned.means] == (learned.observed < 2).tolist()
        assert learned.observed[learned.rule.recommend(held.features)].all()


def test_figures_follow_the_outcomes_units(rng):
    x, held = trial(rng, crossing)
    other = Held(Product.per_arm(x[:, ::-1] * 12, 3), held.arms, outcomes=1e-6 * held.outcomes)
    first, second = (figures(learn(h, np.random.default_rng(0), control=1)) for h in (held, other))
    assert 1e6 * second == pytest.approx(first, abs=1e-6)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "forest"}, "method"),
        ({"control": 3}, "control"),
        ({"covariates": [0]}, "covariates"),
        ({"probabilities": np.ones(20)}, "probabilities has shape"),
        ({"probabilities": np.full((20, 3), 0.5)}, r"probabilities\[0\]"),
        ({"weights": np.zeros(20)}, r"weights\[0\]"),
        ({"splitters": np.zeros((3, 1))}, "splitters"),
        ({"capacity": [0.1, 0.1, 0.1]}, "capacity"),
    ],
)
def test_bad_arguments_are_named(rng, options, message):
    with pytest.raises(ArmwiseError, match=message):
        learn(trial(rng, people=20)[1], rng, **options)


def test_no_outcomes_is_refused(rng):
    with pytest.raises(ArmwiseError, match="no outcomes"):
        learn(replace(trial(rng)[1], outcomes=None), rng)


def test_an_adaptive_log_with_tiny_probabilities_gives_no_confident_gain(data, rng):
    log = pd.read_csv(data / "obd/bts_men.csv")
    dummies = pd.get_dummies(log[["user_feature_0", "user_feature_1"]], drop_first=True)
    own = np.where(np.eye(34)[log.item_id] > 0, log.propensity_score.to_numpy()[:, None], np.nan)
    held = Held(
        Product.per_arm(dummies.to_numpy(float), 34), log.item_id.to_numpy(), outcomes=log.click.to_numpy()
    )
    learned = learn(held, rng, probabilities=own)
    assert "overlap" in learned.concerns
    assert learned.gain.low <= 0 and learned.verdict == "withheld"
    assert np.isfinite(figures(learned)).all()


def test_villages_widen_the_interval_for_a_default_set_by_village(data, rng):
    farms = pd.read_csv(data / "cai_insurance/cai_insurance.csv").dropna(subset=["age"])
    held = Held(
        Product.per_arm(farms[["age"]].to_numpy(), 2),
        farms.default.to_numpy(),
        None,
        farms.takeup_survey.to_numpy(),
    )
    villages = replace(held, clusters=pd.factorize(farms.address)[0])
    naive, aware = (learn(h, rng, control=0).differences[1] for h in (held, villages))
    assert aware.value == pytest.approx(0.5183 - 0.4127, abs=0.01)
    assert width(aware) > 1.25 * width(naive)


def test_effects_that_differ_but_never_reverse_earn_no_verdict(rng):
    runs = [learn(trial(rng, lambda x: np.outer(x[:, 0] > 0, [0, 1.0]), 300, 2)[1], rng) for _ in range(30)]
    assert sum(run.p_differ < 0.05 for run in runs) > 22
    assert sum(run.verdict == "personalise" for run in runs) <= 4


def test_the_verdict_sees_a_crossing_that_the_average_gain_cannot(rng):
    runs = [learn(trial(rng, lambda x: np.outer(x[:, 0], [0, 0.4]), 500, 2)[1], rng) for _ in range(16)]
    assert all(run.personal for run in runs)
    assert sum(run.verdict == "personalise" for run in runs) >= sum(run.gain.low > 0 for run in runs) + 4
