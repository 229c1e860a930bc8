import pandas as pd
import pytest

from armwise import ArmwiseError, Study


def read_as(study):
    return {row.name: row.reading for row in study.readings()}


def test_ist(data):
    pilot = pd.read_csv(data / "ist/ist.csv", dtype=str, keep_default_na=False)[:1500]
    names = {"id": "id", "arm": "RXASP", "outcome": "OCCODE", "covariates": ["AGE", "HOSPNUM", "RATRIAL"]}
    plain = read_as(Study.start(None, pilot=pilot, **names))
    assert " to 9" in plain["OCCODE"]
    assert plain["HOSPNUM"].startswith("number")
    fixed = read_as(
        Study.start(None, pilot=pilot, missing={"OCCODE": [0, 9]}, categorical="HOSPNUM", **names)
    )
    assert fixed["OCCODE"].startswith("number, 1 to 4")
    assert "labels" in fixed["HOSPNUM"]
    assert "984 blank" in fixed["RATRIAL"]


def test_ist_with_a_covariate_that_the_whole_pilot_lacks(data):
    table = pd.read_csv(data / "ist/ist.csv")
    study = Study.start(None, pilot=table[:150], id="id", arm="RXASP", outcome="ID14", covariates="RATRIAL")
    assert read_as(study)["RATRIAL"] == "no values yet; 150 blank"
    study.plan(200)
    study.assign(table[-200:])
    assert set(study.export().RATRIAL) == {"", "N", "Y"}


def test_indo_rct_codes_and_labels_are_the_same_levels(data):
    file = data / "indo_rct/indo_rct.dta"
    names = {"id": "id", "arm": "rx", "outcome": "outcome", "covariates": ["site", "gender", "risk"]}
    study = Study.start(None, pilot=file, event=1, minimize=True, randomized=True, **names)
    found = study.learn(control=0)
    assert found.control == "placebo"
    assert "indomethacin" in found.best
    assert found.arms.sort_values("used")["mean"].tolist() == pytest.approx([27 / 295, 52 / 307], abs=0.01)
    codes = pd.read_stata(file, convert_categoricals=False)
    assert study.record(codes, external=True).unchanged == 602
    assert study.recommend(codes).equals(study.recommend(file))


def test_thornton_counts_the_rows_left_out(data):
    names = {"id": "id", "arm": "any", "outcome": "got", "covariates": ["age", "distvct"]}
    study = Study.start(None, pilot=data / "thornton/thornton.csv", randomized=True, **names)
    found = study.learn()
    assert (found.rows, found.left_out) == (2834, {"no arm": 1919, "no outcome": 67})
    assert found.arms.used.tolist() == [623, 2211]
    assert found.arms.no_outcome.sum() == 67
    assert "1,919 with no arm, 67 with no outcome" in str(found)


def test_an_adaptive_log_is_worth_less_and_claims_no_gain(data):
    names = {"id": "id", "arm": "item_id", "outcome": "click", "covariates": ["user_feature_0"]}
    adaptive, uniform = (
        Study.start(None, pilot=data / f"obd/{log}_men.csv", probability="propensity_score", seed=0, **names)
        for log in ("bts", "random")
    )
    assert adaptive.assess().worth < 0.5 * uniform.assess().worth
    found = adaptive.learn()
    assert found.verdict != "personalise"
    assert found.gain_interval[0] <= 0


def test_clusters_widen_the_interval(data):
    names = {"id": "id", "arm": "default", "outcome": "takeup_survey", "covariates": ["age", "male"]}

    def width(**options):
        study = Study.start(None, pilot=data / "cai_insurance/cai_insurance.csv", seed=0, **names, **options)
        arm = study.learn(control=0).arms.iloc[1]
        return arm.difference_high - arm.difference_low

    assert width(cluster="address") > 1.3 * width()


def test_a_redcap_export_has_a_row_for_each_event(data):
    file = data / "redcap_export/redcap_export.csv"
    study = Study.start(None, id="study_id", arm="arm", outcome="vld1", covariates=["sex"], arms="A,B")
    study.plan(3)
    with pytest.raises(ArmwiseError, match="--where"):
        study.assign(file)
    study.assign(file, where={"redcap_event_name": ["enrollment_arm_1", "enrollment_arm_2"]})
    with pytest.raises(ArmwiseError, match="--where"):
        study.record(file)
    assert study.record(file, where={"redcap_event_name": "visit_1_arm_1"}).recorded == 2
