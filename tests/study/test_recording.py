import numpy as np
import pandas as pd
import pytest

from armwise import ArmwiseWarning
from tests.study.trials import people, planned, refused, start, trial

OUTCOMES = people(10)[["id"]].assign(y=np.arange(10.0))


@pytest.fixture
def study(path):
    study = planned(path)
    study.assign(people(10))
    return study


def test_outcomes_join_by_id_in_any_order_and_in_parts(study, path):
    assert study.record(OUTCOMES[6:][::-1]).pending == 6
    second = study.record(OUTCOMES.sample(frac=1, random_state=0))
    assert (second.recorded, second.unchanged, second.pending) == (6, 4, 0)
    before = path.read_bytes()
    assert study.record(pd.concat([OUTCOMES, OUTCOMES])).entry is None
    assert study.record(OUTCOMES.assign(y=np.nan)).blank == 10
    assert path.read_bytes() == before
    assert study.export().y.tolist() == OUTCOMES.y.tolist()


def test_a_change_needs_correct_and_can_be_retracted(study):
    study.record(OUTCOMES)
    changed = OUTCOMES.assign(y=[11, *OUTCOMES.y[1:]])
    with refused(study, 'id "n0".* 0 in the study and 11 here.*--correct'):
        study.record(changed)
    correction = study.record(changed, correct=True)
    assert (correction.corrected, study.export().y[0]) == (1, 11)
    study.retract(correction.entry)
    assert study.export().y[0] == 0


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (OUTCOMES.assign(id=["x1", "x2", *OUTCOMES.id[2:]]), 'nobody with the id "x1", "x2"'),
        (OUTCOMES.assign(id="n1"), "--where"),
        (OUTCOMES.assign(y=["12,5x", *"123456789"]), 'column "y": "12,5x" is not a number'),
        (OUTCOMES[["id"]], '"y"'),
    ],
)
def test_refused_outcomes(study, table, message):
    with refused(study, message):
        study.record(table)


def test_a_stray_code_does_not_join_a_binary_outcome(path):
    study = start(path, pilot=trial(40).assign(y=[0, 1] * 19 + [np.nan] * 2))
    late = pd.DataFrame({"id": ["p38", "p39"], "y": [1, 9]})
    with refused(study, 'row 2, column "y": "9" is neither 0 nor 1'):
        study.record(late)
    assert study.record(late, correct=True).recorded == 2
    assert not study.status().about.binary
    assert study.record(late, missing={"y": 9}).blanked == 1
    assert study.status().about.binary


def test_where_picks_the_visit(study):
    visits = pd.concat([OUTCOMES.assign(event="week 1", y=-1), OUTCOMES.assign(event="week 6")])
    study.record(visits, where={"event": "week 6"})
    assert study.export().y.tolist() == OUTCOMES.y.tolist()


def test_people_stay_in_the_arm_they_were_assigned(study):
    before = study.export().arm
    with pytest.warns(ArmwiseWarning, match="arm they were assigned"):
        study.record(OUTCOMES.assign(arm="A"))
    assert study.export().arm.equals(before)


def test_a_retracted_table_does_not_settle_how_outcomes_are_read(study):
    study.retract(study.record(OUTCOMES.assign(y="Yes")).entry)
    study.record(OUTCOMES)
    assert not study.status().about.binary


def test_people_randomised_elsewhere(path):
    study, theirs = start(path, arms=["A", "B"]), trial(40).assign(p=0.5)
    assert study.record(theirs[:30].drop(columns="y"), external=True, probability="p").added == 30
    result = study.record(theirs, external=True, probability="p")
    assert (result.added, result.recorded) == (10, 40)
    assert study.record(theirs, external=True).entry is None
    log = study.export()
    assert log[["id", "arm", "y", "age"]].equals(theirs[["id", "arm", "y", "age"]])
    assert set(zip(log.source, log.wave, log.probability, strict=True)) == {("external", 1, 0.5)}
    assert not study.learn().assumed_random
    with refused(study, "in another arm"):
        study.record(theirs.assign(arm="A"), external=True)
    with refused(study, 'differs in "age"'):
        study.record(theirs.assign(age=1), external=True)


def test_an_entry_that_others_rest_on_cannot_be_retracted(study):
    entries = study.status().entries.set_index("kind").entry
    recorded = study.record(OUTCOMES).entry
    for entry, message in (
        (entries["assign"], f"from entry {recorded}"),
        (entries["plan"], "stays on record"),
        (entries["start"], "cannot be retracted"),
        (99, "no entry 99"),
    ):
        with refused(study, message):
            study.retract(entry)
    for entry in (recorded, entries["assign"], entries["plan"]):
        status = study.retract(entry)
    assert (status.people, status.planned) == (0, None)


def test_the_logs_own_columns_step_aside_for_the_users():
    log = start(pilot=trial(20).assign(wave=7), covariates=["wave"]).export()
    assert (set(log.wave), set(log.armwise_wave)) == ({7}, {0})
