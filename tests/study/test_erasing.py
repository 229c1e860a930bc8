import base64
import re
import struct

import pandas as pd
import pytest

from armwise import ArmwiseWarning, Study
from tests.study.trials import enrol, people, planned, refused, start, trial

AGE, OUTCOME, TYPO = 104.318271, 77.654321, 88.123456
HER = pd.DataFrame({"id": ["her"], "age": AGE, "sex": "Quokka", "ward": "Xanadu", "arm": "B", "y": OUTCOME})


def traces(path):
    """Which of her values are in the file: as text, as a double, or as a double inside base64."""
    stored = path.read_bytes()
    views = [stored]
    for run in re.findall(rb"[A-Za-z0-9+/]{16,}", stored):
        views += [base64.b64decode(run[skip:][: (len(run) - skip) // 4 * 4]) for skip in range(4)]
    forms = {word: [word.encode(), word.lower().encode()] for word in ("Quokka", "Xanadu")}
    for value in (AGE, OUTCOME, TYPO):
        forms[value] = [str(value).encode(), struct.pack("<d", value), struct.pack(">d", value)]
    return {
        value for value, spellings in forms.items() if any(s in view for s in spellings for view in views)
    }


def in_ward(frame):
    return frame.assign(ward="east")


@pytest.mark.parametrize("pool_has_ids", [True, False])
@pytest.mark.parametrize("route", ["pilot", "assigned", "retracted", "external"])
def test_withdrawal_leaves_none_of_the_persons_values_in_the_file(path, route, pool_has_ids):
    pool = pd.concat([in_ward(people(30, "q")), HER]).drop(columns=[] if pool_has_ids else "id")
    pilot = pd.concat([in_ward(trial(30)), HER[: int(route == "pilot")]])
    study = start(path, pilot=pilot, pool=pool, strata="ward")
    study.plan(20, pool=pool)
    if route == "external":
        study.record(HER, external=True)
    elif route != "pilot":
        study.assign(HER)
        study.record(HER[["id", "y"]])
    last = study.record(HER[["id"]].assign(y=TYPO), correct=True).entry
    study.learn()
    arm = study.export().set_index("id").arm["her"]
    if route == "retracted":
        for entry in (last, last - 1, last - 2):
            study.retract(entry)
    assert traces(path) == {"Quokka", "Xanadu", AGE, OUTCOME, TYPO}
    recommended = study.recommend(people(50))

    result = study.withdraw("her")
    assert traces(path) == set()
    assert [file.name for file in path.parent.iterdir()] == [path.name]
    assert result.arm == (None if route == "retracted" else arm)
    assert Study.open(path).recommend(people(50)).equals(recommended)
    assert study.learn().rows == 30


def test_the_only_person_leaves_no_mean_behind(path):
    study = start(path, arms=["A", "B"], strata="ward")
    study.plan(5)
    study.assign(HER)
    study.plan(5)
    study.withdraw("her")
    assert traces(path) == set()
    enrol(study, in_ward(people(30)))
    assert study.learn().rows == 30


def test_someone_who_is_only_in_the_pool_can_withdraw(path):
    study = planned(path, pool=pd.concat([people(30), HER]))
    assert AGE in traces(path)
    assert study.withdraw("her").arm is None
    assert traces(path) == set()


def test_the_allocation_stays_and_nothing_comes_back(path):
    study = planned(path)
    frame = enrol(study, people(20))
    before = study.export()
    study.withdraw("n3")
    assert study.withdraw("n3").entry is None
    with pytest.warns(ArmwiseWarning, match="who withdrew"):
        assert study.record(frame).entry is None
    with refused(study, "withdrew"):
        study.assign(people(20))
    with refused(study, "nobody with the id"):
        study.withdraw("n33")
    after = study.export()
    assert after.drop(index=3).equals(before.drop(index=3))
    assert after.loc[3, ["arm", "probability", "withdrawn"]].tolist() == [before.arm[3], 0.5, 1]
    assert after.loc[3, ["age", "y"]].isna().all()
    assert study.learn().left_out == {"withdrawn": 1}
