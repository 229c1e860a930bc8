import numpy as np
import pandas as pd
import pytest

from armwise import ArmwiseWarning
from tests.study.trials import people, planned, refused, start, trial, with_outcomes

LOPSIDED = with_outcomes(people(21, "p").assign(arm=["A"] * 20 + ["B"]))
POOL = people(400, "q")


def test_a_lopsided_pilot_is_worth_little_and_the_plan_makes_up_for_it():
    study = start(pilot=LOPSIDED, arms=["A", "B", "C"], pool=POOL)
    found = study.assess()
    assert found.rows == 21
    assert found.worth_lower <= found.worth < 7
    assert found.arms.sort_values("uncertainty").arm.tolist() == ["A", "B", "C"]
    assert set(found.gaps.arm) == {"C"}
    shares = study.plan(60).shares
    assert min(shares["B"], shares["C"]) > 1.5 * shares["A"]


def test_a_size_that_rests_on_the_prior_says_so():
    plan = start(pilot=LOPSIDED, arms=["A", "B", "C"]).plan(regret=0.3)
    assert plan.guessed == ("B", "C")
    assert 'rests on a guess. With few outcomes or none on "B", "C"' in str(plan)


def test_recruiting_cannot_undo_a_power_calculation(path):
    study = start(path, arms=["A", "B"], pool=POOL[:50])
    study.plan(effect=1, sd=1)
    with refused(study, "sized for power"):
        study.recruit(POOL, 30)


def test_no_pilot(path):
    study = start(path, arms=["A", "B"], pool=POOL)
    assert (study.assess().rows, study.assess().worth) == (0, 0)
    with refused(study, "--sd"):
        study.plan(regret=0.1)
    plan = study.plan(50)
    assert (plan.size, plan.curve) == (50, None)
    assert study.plan(regret=0.2, sd=10).size > study.plan(regret=0.2, sd=5).size > 0


def test_three_arms_without_covariates_get_a_third_each():
    study = start(arms=["A", "B", "C"], covariates=None)
    assert study.plan(300).shares == pytest.approx(dict.fromkeys("ABC", 1 / 3))
    assert study.assign(people(300)).arm.value_counts().tolist() == [100] * 3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 100, "floor": 0.3}, "largest possible floor is 0.25"),
        (
            {"regret": 1e-9, "sd": 1, "capacity": dict.fromkeys("ABCD", 50)},
            "best that can be reached.* 200 people",
        ),
        ({}, "exactly one"),
        ({"size": 10, "where": {"sex": "f"}}, "sex"),
        ({"size": 10, "capacity": ["A=3"]}, "places by arm"),
        ({"size": 10, "worth": 10}, "exactly one"),
        ({"size": 0}, "--size must be"),
        ({"size": 2.5}, "whole number"),
        ({"effect": float("nan")}, "--effect must be"),
        ({"size": 10, "sd": -1}, "--sd must be"),
        ({"size": 10, "attrition": 1}, "attrition"),
        ({"size": 10, "method": "best"}, "method"),
        ({"size": 10, "capacity": {"Z": 5}}, "not an arm"),
        ({"size": 10, "capacity": {"A": "many"}}, "whole number"),
        ({"size": 10, "capacity": dict.fromkeys("ABCD", 2)}, "too few"),
        ({"size": 10, "correlation": 0.1}, "started with --cluster"),
        ({"size": 10, "floor": 0.3, "pool": POOL}, "floor"),
    ],
)
def test_refused_plans(path, options, message):
    study = start(path, arms=list("ABCD"), pool=POOL[:50])
    with refused(study, message):
        study.plan(**options)


def in_months(frame):
    return frame.assign(age=12 * frame.age)


def shuffled(frame):
    return frame.sample(frac=1, random_state=0).iloc[:, ::-1]


@pytest.fixture(scope="module")
def outline():
    pilot = trial(45, "AAABC")

    def worth_and_plan(change=lambda frame: frame, covariates=("age", "sex")):
        study = start(pilot=change(pilot), pool=change(POOL), covariates=covariates)
        size = study.plan(regret=0.02, preview=True).size
        return {"worth": study.assess().worth, "size": size, **study.plan(60).shares}

    return worth_and_plan, worth_and_plan()


@pytest.mark.parametrize(
    ("change", "covariates"),
    [
        (in_months, ["age", "sex"]),
        (shuffled, ["sex", "age"]),
        (lambda frame: frame.assign(age=2020 - frame.age, sex=frame.sex.replace("f", "w")), ["age", "sex"]),
        (lambda frame: frame.assign(one=1, town="Ely"), ["age", "sex", "one", "town"]),
        (lambda frame: frame.assign(years=frame.age), ["age", "sex", "years"]),
    ],
)
def test_units_order_and_redundant_columns_change_nothing(outline, change, covariates):
    worth_and_plan, expected = outline
    assert expected["A"] < 0.3
    found = worth_and_plan(change, covariates)
    # A size is rounded to whole people.
    assert abs(found["size"] - expected["size"]) <= 1
    assert found | {"size": expected["size"]} == pytest.approx(expected, rel=1e-3)


def test_one_odd_person_does_not_swamp_the_assessment():
    pilot = trial(400)
    pilot.loc[0, "age"], pilot.loc[1, "sex"] = np.nan, "x"
    found = start(pilot=pilot).assess()
    assert found.gaps.uncertainty.max() < 0.3
    assert found.equal_suffices


def test_a_lower_bound_needs_other_people():
    pilot = trial(60)
    assert start(pilot=pilot).assess().worth_lower is None
    assert start(pilot=pilot, pool=pilot).assess().worth_lower is None
    assert start(pilot=pilot, pool=pilot.drop(columns="id")).assess().worth_lower is None
    found = start(pilot=pilot, pool=pd.concat([pilot, POOL])).assess()
    assert found.pool == len(POOL)
    assert 30 < found.worth_lower <= found.worth


def test_worth_counts_what_is_in_hand():
    study = start(pilot=trial(100), pool=POOL)
    # By luck a pilot of 100 can be worth a tenth more or less than its size.
    assert study.plan(worth=300).size == pytest.approx(200, abs=15)
    enough = study.plan(worth=40)
    assert (enough.size, enough.entry) == (0, None)
    assert "No more people" in str(enough)


def test_awaited_outcomes_count_unless_given_up():
    study = planned()
    study.assign(people(100))
    assert study.assess().rows == 0
    assert study.plan(worth=150).size < 75
    assert study.plan(worth=150, without_pending=True).size == 150


def test_a_preview_stores_nothing(path):
    study = start(path, arms=["A", "B"])
    before = path.read_bytes()
    assert study.plan(50, pool=POOL, preview=True).entry is None
    assert path.read_bytes() == before
    study.plan(50, pool=POOL)
    assert study.assess().pool == len(POOL)


def test_the_audit_shows_who_is_kept_from_an_arm():
    pool = POOL.assign(ok=np.where(POOL.sex == "f", "A;B", "A;B;C"))
    plan = start(arms=list("ABC"), pool=pool, eligible="ok").plan(100)
    shares = plan.audit.set_index(["group", "arm"]).share
    assert shares["f", "C"] == 0 < shares["m", "C"]
    assert plan.personal
    assert plan.audit.groupby(["covariate", "group"]).share.sum().to_numpy() == pytest.approx(1)


def test_a_wave_begins_at_a_plans_first_assignment():
    study = planned()
    study.plan(10)
    study.assign(people(6, "a"))
    with pytest.warns(ArmwiseWarning, match="12 people have now been assigned under a plan for 10"):
        study.assign(people(6, "b"))
    study.plan(10)
    study.assign(people(3, "c"))
    assert study.export().wave.tolist() == [1] * 12 + [2] * 3
