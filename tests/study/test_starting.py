import hashlib
import pickle

import numpy as np
import pandas as pd
import pytest

from armwise import ArmwiseError, ArmwiseWarning, Study
from armwise.report.fields import json_text
from tests.study.trials import enrol, people, planned, start, trial

PILOT = trial(60).assign(note=[f"remark number {n}" for n in range(60)], p=0.5, ok="A")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"covariates": ["age", "id"]}, '"id" is the id column'),
        ({"covariates": ["age", "note"]}, '"note" has 60 different values'),
        ({"covariates": ["age", "Y"]}, '"y" is the outcome column'),
        ({"covariates": ["arm"]}, '"arm" is the arm column'),
        ({"strata": ["y"]}, "cannot be among --strata"),
        ({"outcome": "arm"}, "both --arm and --outcome"),
        ({"covariates": ["weight"]}, "weight"),
        ({"categorical": ["agee"]}, 'names "agee"'),
        ({"arms": ["A", "C"]}, r'row \d+, column "arm": "B" is not one of'),
        ({"pilot": PILOT.assign(arm="A")}, "two arms or more"),
        ({"pilot": PILOT.assign(arm=["A", "a", "B"] * 20)}, "only in spelling"),
        ({"arms": "A,B,A"}, 'the arm "A" twice'),
        ({"pilot": None}, "--arms A,B"),
        ({"pilot": pd.concat([PILOT, PILOT[:1]])}, 'the id "p0" is also in row'),
        ({"pilot": PILOT.assign(p=0.0), "probability": "p"}, "above 0 and at most 1"),
        ({"eligible": "ok"}, "leaves out the arm"),
        ({"pilot": PILOT.assign(ok="A;Z"), "eligible": "ok"}, '"Z" is not an arm'),
        ({"model": "age + sex"}, "all arms are alike"),
    ],
)
def test_a_refused_start_names_the_cause_and_leaves_no_file(path, options, message):
    with pytest.raises(ArmwiseError, match=message):
        start(path, **{"pilot": PILOT, **options})
    assert not path.exists()


def test_start_never_overwrites(path):
    path.write_text("my notes")
    with pytest.raises(ArmwiseError, match="never overwrites"):
        start(path, pilot=PILOT)
    assert path.read_text() == "my notes"


def test_the_file_holds_only_the_named_columns(path):
    def with_secret(frame):
        return frame.assign(surname="Zebedee", salary=123456.789)

    study = start(path, pilot=with_secret(PILOT), pool=with_secret(people(40, "q")))
    study.plan(20)
    study.recruit(with_secret(people(30)), 5)
    enrol(study, with_secret(people(20)))
    study.record(with_secret(trial(4).assign(id=list("wxyz"))), external=True)
    study.learn()
    stored = path.read_bytes()
    assert np.float64(PILOT.age[0]).tobytes() in stored
    for trace in (b"Zebedee", b"surname", b"salary", b"123456", np.float64(123456.789).tobytes(), b"remark"):
        assert trace not in stored


def test_the_seed_is_shown_only_as_its_digest():
    seed = 918273645546372819
    study = start(pilot=PILOT, seed=seed)
    results = [study.assess(), study.plan(10), study.learn(), study.status(), study.readings()]
    shown = "".join(f"{result}{json_text(result)}" for result in results) + study.export().to_csv()
    assert str(seed) not in shown
    assert hashlib.sha256(str(seed).encode()).hexdigest() in str(study.status())
    assert str(seed) in str(study.status(show_seed=True))


def test_labels_and_ids_are_kept_as_typed(tmp_path, path):
    arms, ids = ["None", "NA", "0"], ["007", "7", "1234567890123456789", "1234567890123456788"]
    rows = [f"p{n},{arms[n % 3]},{n % 5}" for n in range(30)]
    (tmp_path / "pilot.csv").write_text("\n".join(["id,arm,y", *rows]))
    (tmp_path / "new.csv").write_text("\n".join(["id", *ids]))
    study = start(path, pilot=tmp_path / "pilot.csv", covariates=None)
    assert set(study.plan(10).shares) == set(arms)
    given = study.assign(tmp_path / "new.csv")
    assert given.id.tolist() == ids
    assert set(given.arm) == set(arms)
    pd.DataFrame({"id": [7], "y": [2.5]}).to_excel(tmp_path / "outcomes.xlsx", index=False)
    study.record(tmp_path / "outcomes.xlsx")
    assert Study.open(path).export().tail(4).y.fillna(-1).tolist() == [-1, 2.5, -1, -1]


def test_an_id_can_span_columns():
    pool = people(20).assign(site="north")
    study = planned(id=["site", "id"], pool=pool)
    given = study.assign(pd.concat([pool, pool.assign(site="south")]))
    assert list(given) == ["site", "id", "arm", "probability"]
    assert study.withdraw(("south", "n3")).id == "south|n3"
    assert study.status().people == 40


@pytest.mark.parametrize(("labels", "event"), [(("No", "Yes"), "Yes"), (("FALSE", "TRUE"), "TRUE")])
def test_plain_labels_make_a_binary_outcome(labels, event):
    study = start(pilot=PILOT.assign(y=np.array(labels)[(PILOT.y > 0.5).astype(int)]))
    assert f'"{event}" counts as 1' in study.readings()[2].reading
    assert study.export().y.tolist() == (PILOT.y > 0.5).tolist()


def test_other_labels_need_an_event():
    pilot = PILOT.assign(y=np.where(PILOT.y > 0, "cured", "ill"))
    with pytest.raises(ArmwiseError, match="--event"):
        start(pilot=pilot)
    assert start(pilot=pilot, event="ill").export().y.tolist() == (PILOT.y <= 0).tolist()


def test_arms_with_attributes_share_what_is_learned():
    arms = pd.DataFrame({"arm": list("ABCDE"), "dose": [0, 1, 2, 3, 4]})
    plan = start(arms=arms, pool=people(200), model="dose * age").plan(200)
    assert plan.shares["A"] + plan.shares["E"] > 0.8
    assert plan.equal_needs > 280
    with pytest.warns(ArmwiseWarning, match="--model"):
        start(arms=arms, pool=people(200))


def test_a_study_begun_with_no_table_learns_its_columns_as_people_come():
    study = start(arms="A,B", randomized=True)
    assert study.assess().worth == 0
    assert study.plan(400).shares == {"A": 0.5, "B": 0.5}
    newcomers = people(400)
    study.assign(newcomers[:1])
    frame = newcomers.assign(arm=study.assign(newcomers).arm)
    study.record(frame.assign(y=2 * ((frame.arm == "B") == (frame.sex == "f")) + frame.age % 1))
    assert study.learn().verdict == "personalise"
    assert (study.recommend(newcomers).arm == "B").equals(newcomers.sex == "f")


@pytest.mark.parametrize("name", ["age", "sex"])
def test_a_covariate_that_is_blank_at_first_is_typed_by_later_people(path, name):
    pilot, pool = PILOT.assign(**{name: np.nan}), people(30, "q").assign(**{name: np.nan})
    study = start(path, pilot=pilot, pool=pool, randomized=True)
    assert {row.name: row.reading for row in study.readings()}[name] == "no values yet; 90 blank"
    study.plan(300)
    study.assign(people(1, "first").assign(**{name: np.nan}))
    frame = people(300).assign(arm=study.assign(people(300)).arm)
    moderator = frame.age > 50 if name == "age" else frame.sex == "f"
    study.record(frame.assign(y=3 * ((frame.arm == "B") == moderator) + frame.age % 1))
    study.withdraw("p0")
    assert Study.open(path).export()[name][61:].tolist() == frame[name].tolist()
    assert study.learn().tree[0].conditions[0].startswith(name)
    assert study.plan(10).audit.covariate.eq(name).any()


def test_a_long_tail_of_levels_stays_out_of_the_model():
    study = start(pilot=trial(3000).assign(site=np.arange(3000) % 150), covariates="site", categorical="site")
    assert "100 too rare" in study.readings()[-1].reading
    assert study.arrays().pool.dimension == 2 * 50


def test_arrays_are_a_plain_copy():
    study = start(pilot=PILOT, minimize=True)
    study.plan(30, capacity={"A": 20})
    taken = (study.assign(people(10)).arm == "A").sum()
    arrays = pickle.loads(pickle.dumps(study.arrays()))
    np.testing.assert_array_equal(arrays.held.outcomes, [*-PILOT.y, *[np.nan] * 10])
    assert (arrays.plan.size, arrays.plan.room.tolist()) == (20, [20 - taken, np.inf])
