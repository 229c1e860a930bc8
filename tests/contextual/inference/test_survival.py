import numpy as np
import pytest
from statsmodels.duration.hazard_regression import PHReg
from statsmodels.duration.survfunc import SurvfuncRight

from armwise.contextual.inference.cox import cox
from armwise.contextual.inference.survival import pseudo_values, supported_horizon

RNG = np.random.default_rng(0)
X = RNG.standard_normal((150, 2))
EVENTS, ENDS = np.ceil(RNG.exponential(8 * np.exp(X[:, 0]))), RNG.integers(1, 30, 150)
TIMES, CENSORED = np.minimum(EVENTS, ENDS), ENDS < EVENTS


def area(times, censored, horizon):
    curve = SurvfuncRight(times, ~censored)
    return np.diff([0, *np.minimum(curve.surv_times, horizon), horizon]) @ [1, *curve.surv_prob]


def test_pseudo_values_are_the_jackknifes():
    values, whole = pseudo_values(TIMES, CENSORED, 12.5), area(TIMES, CENSORED, 12.5)
    assert values.mean() == pytest.approx(whole)
    without = [area(np.delete(TIMES, person), np.delete(CENSORED, person), 12.5) for person in range(20)]
    assert values[:20] == pytest.approx(150 * whole - 149 * np.array(without), abs=0.05)


def test_without_censoring_they_are_the_cut_times():
    assert pseudo_values(EVENTS, np.zeros(150, dtype=bool), 10) == pytest.approx(np.minimum(EVENTS, 10))


def test_no_curve_is_carried_past_its_follow_up():
    arms = (TIMES < 9) * (np.arange(150) % 2)
    assert supported_horizon(TIMES, CENSORED | (TIMES == 8), arms, 20) == 8


def test_cox_matches_statsmodels_with_ties_and_strata():
    blocks = np.arange(150) % 3
    fit = PHReg(TIMES, X, ~CENSORED, strata=blocks, ties="efron").fit()
    coefficients, errors = cox(X, TIMES, CENSORED, blocks, np.ones(150), None)
    assert coefficients == pytest.approx(fit.params, abs=1e-6)
    assert (errors >= fit.bse * 0.999).all() and errors == pytest.approx(fit.bse, rel=0.15)


def test_copies_within_a_cluster_add_no_precision():
    times = TIMES + np.arange(150) / 1000
    once = cox(X, times, CENSORED, np.zeros(150, dtype=int), np.ones(150), None)[1]
    rows = np.repeat(np.arange(150), 4)
    assert cox(X[rows], times[rows], CENSORED[rows], 0 * rows, np.ones(600), rows)[1] == pytest.approx(
        once, rel=0.2
    )
