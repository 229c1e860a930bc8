import numpy as np
import pandas as pd
import pytest

from armwise.contextual.assignment.blocks import permuted_blocks
from tests.study.trials import people, planned, refused, start


def test_each_stratum_gets_a_list_that_stays_balanced():
    study = planned(strata="sex", plan={"shares": {"A": 2, "B": 1}})
    listed = study.schedule(90)
    assert list(listed) == ["arm", "sex"] and listed.sex.value_counts().to_dict() == {"f": 90, "m": 90}
    for _, arms in listed.groupby("sex").arm:
        assert np.abs(np.cumsum((arms == "B") - 1 / 3)).max() < 2.7
        assert (arms == "B").sum() == 30
    assert listed.arm[:90].tolist() != listed.arm[90:].tolist()
    pd.testing.assert_frame_equal(study.schedule(90), listed)
    assert not study.schedule(90, preview=True).equals(listed)


def test_every_place_has_the_planned_chances():
    shares, rng = np.array([0.414, 0.293, 0.293]), np.random.default_rng(0)
    arms = permuted_blocks(np.tile(shares, (1000, 1)), 20, rng)
    assert np.abs(np.eye(3)[arms].mean(axis=0) - shares).max() < 4 * np.sqrt(0.25 / 1000)


def test_people_from_the_list_come_back_with_the_plans_chances():
    study = planned(plan={"shares": {"A": 3, "B": 1}})
    study.record(people(8).assign(arm=study.schedule(8).arm), external=True)
    log = study.export()
    assert log.probability.tolist() == log.arm.map({"A": 0.75, "B": 0.25}).tolist()


def test_chances_may_differ_between_strata_but_not_within(path):
    pool = people(80, "q").assign(ok=lambda frame: np.where(frame.sex == "f", "A;B", "A;B;C"))
    options = {"arms": list("ABC"), "pool": pool, "eligible": "ok", "plan": {"method": "equal"}}
    listed = planned(strata="sex", **options).schedule(12)
    assert listed.groupby("sex").arm.nunique().to_dict() == {"f": 2, "m": 3}
    with refused(study := planned(path, **options), "same chances"):
        study.schedule(12)


@pytest.mark.parametrize(
    ("plan", "options", "message"),
    [
        (None, {}, "no plan"),
        ({}, {}, "--levels site="),
        ({}, {"levels": {"ward": [1]}}, "the strata are"),
        ({"capacity": {"A": 20}}, {"levels": {"site": [1, 2]}}, "20 places"),
    ],
)
def test_refused_lists(path, plan, options, message):
    study = start(path, arms=["A", "B"], covariates=None, strata="site")
    if plan is not None:
        study.plan(40, **plan)
    with refused(study, message):
        study.schedule(40, **options)
