import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from statsmodels.stats.multitest import multipletests

from armwise import ArmwiseError, Study
from armwise.report.fields import json_text
from tests.study.trials import NAMES, enrol, people, planned, refused, start, trial, with_outcomes

FIGURES = ["estimate", "se", "low", "high", "p"]


def finished(table, path=None, **options):
    return Study.start(path, **{**NAMES, "trial": table, **options})


def test_the_effect_comes_first_and_owes_nothing_to_the_seed():
    table = trial(60, lead=1.0)
    first, second = (start(pilot=table, randomized=True, seed=seed).compare() for seed in (1, 2))
    fit = smf.ols("y ~ arm + age + sex", table).fit(cov_type="HC2")
    assert first.effects.equals(second.effects)
    assert first.effects.loc[0, ["estimate", "se"]].tolist() == pytest.approx(
        [fit.params.iloc[1], fit.bse.iloc[1]]
    )
    assert str(first).startswith('"B" is better than "A" on "y": a difference of ')
    assert "adjusted for age and sex" in str(first)


def test_learn_reports_the_same_figures_and_they_add_up():
    table = trial(500, "ABC", crossover=0.8).assign(cost=np.sin(np.arange(500)))
    study = start(pilot=table, randomized=True, strata="sex", minimize=True, also="cost")
    compared, found = study.compare(control="C"), study.learn(control="C")
    assert found.effects[FIGURES].to_numpy() == pytest.approx(compared.effects[FIGURES].to_numpy())
    assert found.arms["mean"].tolist() == pytest.approx(compared.arms["mean"][:3].tolist())
    means = found.arms.set_index("arm")["mean"]
    assert (means - means["C"])[:2].tolist() == pytest.approx(compared.effects.estimate[:2].tolist())
    assert found.advice == "rule" and found.value == pytest.approx(means[found.best] - found.gain)


def test_one_policy_has_one_value():
    found = start(pilot=trial(300, lead=2.0), randomized=True).learn()
    best = found.arms.set_index("arm").loc["B"]
    assert (found.advice, found.gain, [leaf.arm for leaf in found.tree]) == ("B", 0, ["B"])
    assert found.value == found.tree_value == best["mean"] and found.value_interval == (best.low, best.high)


def test_every_outcome_is_compared_on_a_scale_that_it_has():
    table = trial(300, "ABC", lead=0.3)
    table = table.assign(
        y=1.0 * (table.y > 0), cost=np.exp(table.y), change=table.y.where(table.age > 45), none=np.nan
    )
    effects = finished(table, also=["cost", "change", "none"]).compare(scale="ratio").effects
    assert effects.scale.tolist()[:6] == ["ratio"] * 4 + ["difference"] * 2
    means = table.groupby("arm")[["y", "cost", "change"]].mean()
    expected = [
        *(means.y / means.y.A)[1:],
        *(means.cost / means.cost.A)[1:],
        *(means.change - means.change.A)[1:],
    ]
    assert effects.estimate[:6].tolist() == pytest.approx(expected) and effects.p[6:].isna().all()
    assert effects.p_adjusted[:6].tolist() == pytest.approx(multipletests(effects.p[:6], method="holm")[1])


def test_pairs_are_compared_as_the_paired_t_test_does():
    rng = np.random.default_rng(0)
    y = 3 * rng.standard_normal((60, 1)) + rng.standard_normal((60, 2)) + [0, 0.7]
    table = pd.DataFrame(
        {"id": range(120), "arm": ["A", "B"] * 60, "y": y.ravel(), "pair": np.arange(120) // 2}
    )
    study = finished(table, strata="pair")
    assert study.compare().effects.p[0] == pytest.approx(stats.ttest_rel(*y.T).pvalue)
    assert 'Give everyone "B"' in str(study.learn())


def test_a_factorial_leads_with_its_main_effects():
    rng = np.random.default_rng(0)
    table = people(240).assign(
        drug=np.tile(["yes", "no"], 120), diet=np.repeat(["low", "usual", "vegan"], 80)
    )
    table["y"] = (table.drug == "yes") * (1 + (table.diet == "vegan")) + rng.standard_normal(240)
    result = finished(table, arm=["drug", "diet"]).compare(by=[])
    terms, cells = result.terms.set_index("term").estimate, table.groupby(["drug", "diet"]).y.mean()
    assert result.control == "no|usual" and len(terms) == 5
    assert terms["drug[yes]"] == pytest.approx((cells["yes"] - cells["no"]).mean())
    assert terms["drug[yes]:diet[vegan]"] == pytest.approx(
        (cells["yes"] - cells["no"])[["usual", "vegan"]].diff().iloc[1]
    )
    assert str(result).startswith('Effects on "y" (the clearest of those below): drug yes against no')


def test_a_dose_has_a_slope_in_its_own_units():
    arms = pd.DataFrame({"arm": list("ABCD"), "dose": [0, 25, 50, 200]})
    table = trial(200, "ABCD").merge(arms)
    table["y"] += table.dose / 100
    terms = finished(table, arms=arms, model="dose + I(dose**2)").compare().terms
    fit = smf.ols("y ~ I(dose - 100) + I((dose - 100) ** 2)", table).fit(cov_type="HC2")
    assert terms.term.tolist() == ["dose", "I(dose**2)"]
    assert terms.estimate.tolist() == pytest.approx(fit.params[1:].tolist())
    assert terms.se.tolist() == pytest.approx(fit.bse[1:].tolist(), rel=0.03)


def test_subgroups_have_their_own_effects_and_a_test_of_interaction():
    table = trial(600, crossover=0.6)
    groups = finished(table, covariates=["age", "sex"]).compare(by=["sex", "age"]).subgroups
    women = finished(table[table.sex == "f"], covariates="age").compare().effects
    assert groups.loc[0, FIGURES].tolist() == pytest.approx(women.loc[0, FIGURES].tolist())
    z = (groups.estimate[0] - groups.estimate[1]) / np.hypot(*groups.se[:2])
    assert groups.p_interaction[0] == pytest.approx(2 * stats.norm.sf(abs(z)), abs=0.005)
    assert groups.p_interaction[2] < 0.001 and groups.people[2:].sum() == 600


def test_a_time_to_an_event_has_a_restricted_mean_and_a_hazard_ratio():
    rng, table = np.random.default_rng(0), trial(2000)
    events, ends = rng.exponential(np.where(table.arm == "B", 20, 10)), rng.uniform(0, 40, 2000)
    table = table.assign(y=np.minimum(events, ends), lost=ends < events)
    study = finished(table, censored="lost", horizon=20)
    result, truth = study.compare(), 20 * (1 - np.exp(-1)) - 10 * (1 - np.exp(-2))
    assert result.effects.estimate[0] == pytest.approx(truth, abs=3 * result.effects.se[0])
    assert np.log(result.hazards.estimate[0]) == pytest.approx(np.log(0.5), abs=3 * result.hazards.se[0])
    assert study.learn().effects.estimate[0] == pytest.approx(result.effects.estimate[0])
    far = finished(
        table.assign(y=table.y.clip(upper=15), lost=table.lost | (table.y > 15)), censored="lost", horizon=20
    )
    assert far.compare().estimator.horizon == 15 and "horizon of 20" in str(far.compare())


def test_looks_are_logged_once_and_never_refunded():
    study = planned(size=300)
    enrol(study, people(100))
    first = study.compare()
    assert (first.stage.look, first.stage.final) == (1, False) and "interim look 1" in str(first)
    # The first boundary at a third of the information is 3.71.
    assert (first.effects.high - first.effects.estimate)[0] / first.effects.se[0] == pytest.approx(
        3.71 * 1.04, abs=0.05
    )
    assert study.learn().stage == study.compare().stage == first.stage
    study.retract(study.journal.last("look").number)
    enrol(study, people(150, "b"))
    assert study.compare().stage.look == 2
    final = study.compare(final=True).stage
    assert (final.final, final.exploratory) == (True, False) and study.compare().stage == final
    enrol(study, people(10, "c"))
    assert "exploratory" in str(study.compare())


def test_an_extension_keeps_its_error_only_if_planned_before_the_final_look():
    for enrolled, exploratory in (60, False), (100, True):
        study = planned(size=100)
        enrol(study, people(enrolled))
        study.compare()
        study.plan(50)
        enrol(study, people(50, "b"))
        stage = study.compare().stage
        assert (stage.final, stage.exploratory, stage.level < 0.049) == (True, exploratory, not exploratory)


def test_a_blind_comparison_shows_no_arm_and_spends_nothing(path):
    study = planned(path, size=100, arms=["placebo", "verum"])
    enrol(study, people(50))
    before, result = path.read_bytes(), study.compare(blind=True)
    shown = json.loads(json_text(result))
    del shown["about"]
    assert "verum" not in f"{result}{shown}{result._repr_html_()}" and result.effects.empty
    assert path.read_bytes() == before
    assert result.arms.sd[0] == pytest.approx(study.export().y.std())


def test_a_pilot_that_nobody_vouches_for_stays_out_of_the_figures():
    pilot = people(1500, "p").assign(y=np.random.default_rng(3).standard_normal(1500))
    study = start(pilot=pilot.assign(arm=np.where(pilot.y > 0, "B", "A")))
    assert "Nothing says how the pilot was assigned" in str(study.compare())
    study.plan(500, method="equal")
    enrol(study, people(500), lead=-0.4)
    result, found = study.compare(), study.learn()
    assert result.effects.equals(study.compare(without_pilot=True).effects)
    assert found.effects.estimate[0] == pytest.approx(result.effects.estimate[0])
    assert abs(result.effects.estimate[0] + 0.4) < 3 * result.effects.se[0]
    assert (found.rows, found.best, found.verdict, result.stage.exploratory) == (2000, "A", "single", False)


def test_filling_in_the_missing_at_the_tipping_point_just_changes_the_answer():
    table = trial(2000)
    lost = np.where(table.arm == "B", table.y < -1.04, np.arange(2000) % 7 == 0)
    result = finished(table.assign(y=table.y.mask(lost))).compare()
    point, effect = result.missing.iloc[0], result.effects.iloc[0]
    means = table[~lost].groupby("arm").y.mean()
    filled = table.y.mask(lost, table.arm.map(means) + point["shift"] * table.arm.isin(point.arms))
    assert filled.groupby(table.arm).mean().diff().iloc[1] == pytest.approx(effect.estimate - effect.low)
    assert f"would change if the {point.missing} people missing an outcome" in str(result)
    clear = trial(200, lead=3).assign(y=lambda t: (1.0 * (t.y > 1.5)).mask(t.index < 4))
    assert "could not change the answer" in str(finished(clear).compare())


def test_no_difference_is_not_advice_and_one_person_is_not_evidence():
    table = with_outcomes(people(80).assign(arm=["A", "B"] * 40))
    text = str(finished(table.assign(y=table.y - table.groupby("arm").y.transform("mean"))).learn())
    assert text.startswith("No difference detected") and "95% interval" in text
    assert "ive everyone" not in text and "adjusted" not in text
    lone = table.assign(arm=["C", *table.arm[1:]], y=[50, *table.y[1:]])
    assert finished(lone).learn().advice in ("A", "B")
    study = finished(lone[lone.arm != "B"])
    assert study.learn().advice is None and study.compare().effects.estimate.isna().all()


def test_the_flow_and_baseline_count_everyone():
    table = trial(100)
    study = finished(table.assign(y=table.y.mask(table.index < 7)), covariates=["age", "sex"])
    study.withdraw("p50")
    result, kept = study.compare(), table.drop(50)
    assert result.flow[["people", "used", "no_outcome", "withdrawn"]].sum().tolist() == [100, 92, 7, 1]
    baseline = result.baseline.set_index(["covariate", "group"]).sort_index()
    assert baseline.loc[("age", "")].sd.tolist() == pytest.approx(kept.groupby("arm").age.std().tolist())
    assert (
        baseline.loc[("sex", "m")].people.tolist()
        == kept[kept.sex == "m"].arm.value_counts().sort_index().tolist()
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "height"}, '"height", which is not one of'),
        ({"scale": "odds"}, "0 or 1"),
        ({"scale": "ratio"}, "never negative"),
        ({"scale": "hazard"}, "--scale must be"),
        ({"confidence": 95}, "between 0 and 1"),
        ({"confidence": 0.05}, "such as 0.95"),
        ({"control": "Z"}, "not an arm"),
        ({"blind": True, "final": True}, "--blind"),
    ],
)
def test_a_refusal_logs_no_look(path, options, message):
    study = finished(trial(20), path, covariates="age")
    with refused(study, message):
        study.compare(**options)


def test_the_page_has_what_a_trial_report_needs_and_keeps_labels_as_text():
    table = trial(120).replace({"A": "<script>x</script>", "B": "_$5 off $20", "f": "</svg><img src=x>"})
    table = table.assign(y=np.exp(table.y), lost=table.age > 60)
    page = (
        finished(table, covariates=["age", "sex"], censored="lost")
        .compare(by="sex", scale="ratio")
        ._repr_html_()
    )
    assert page.count("<svg") == 4 and "<script" not in page and "<img" not in page
    assert all(
        words in page for words in ("Baseline", "Randomised: 120", "robust (HC2)", "Kaplan–Meier", "Cox")
    )


def test_a_column_named_for_events_is_not_taken_to_mark_censoring():
    table = trial(60).assign(y=np.arange(1.0, 61), status=np.arange(60) % 4 > 0).astype({"status": int})
    with pytest.raises(ArmwiseError, match="Add --event"):
        finished(table, censored="status")
    arms = finished(table, censored="status", event=1).compare().arms
    assert arms.events.tolist() == table.groupby("arm").status.sum().tolist()


def test_what_spoils_the_adjustment_is_named():
    table = trial(200, lead=1.0)
    table = table.assign(site=table.arm + table.sex, age=table.age.mask(table.index == 0, 4321))
    result = finished(table, covariates="age", strata="site").compare()
    assert result.effects.estimate[0] == pytest.approx(1, abs=0.4)
    assert "start again with --cluster" in result.cautions[0] and '"age" is so far' in result.cautions[1]


def test_a_historical_control_is_no_comparison():
    table = trial(80, lead=1.0)
    study = start(pilot=table[table.arm == "A"], arms=["A", "B"], randomized=True)
    study.record(table[table.arm == "B"], external=True)
    result = study.compare()
    assert result.effects.p.isna().all() and "different waves" in result.cautions[0]


def test_the_baseline_counts_the_ones_of_a_flag():
    table = trial(60).assign(smoker=np.arange(60) % 3 // 2, arm=["Drug", "Obs"] * 30)
    result = finished(table, covariates="smoker").compare()
    assert result.baseline[["group", "people"]].to_numpy().tolist() == [["1", 10], ["1", 10]]
    assert result.control == "Obs"
