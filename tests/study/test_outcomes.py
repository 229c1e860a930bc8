"""Several outcomes, times to an event, codes for no value, and ids as people really spell them."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from armwise import ArmwiseError, Study
from tests.study.trials import people, planned, refused, start, trial

SCORES = np.random.default_rng(0).normal(55, 6, 35).round()


def enrolled(path=None, count=40, **options):
    study = planned(path, **options)
    study.assign(people(count))
    return study


def table(first, **columns):
    frame = pd.DataFrame(columns)
    return frame.assign(id=[f"n{first + row}" for row in range(len(frame))])


def test_a_code_is_refused_until_it_is_named_or_confirmed(path):
    study = enrolled(path)
    study.record(table(0, y=SCORES))
    with refused(study, "--missing y=999.*--correct"):
        study.record(table(35, y=[52, 999]))
    study.record(table(35, y=[52, 999]), correct=True)
    assert study.record(table(37, y=[60]), missing={"y": 999}).blanked == 1
    assert Study.open(path).record(table(38, y=[999, 50])).recorded == 1
    assert study.export().y.max() == SCORES.max() and study.status().pending == 2


def test_a_code_that_came_first_is_caught_later(path):
    study = enrolled(path)
    study.record(table(35, y=[52, 999]))
    with refused(study, "999 recorded earlier"):
        study.record(table(0, y=SCORES))
    study.record(table(0, y=SCORES), correct=True)
    assert study.record(table(37, y=[60])).recorded == 1


def test_a_pilots_code_is_refused_and_heavy_tails_are_not():
    pilot = trial(36).assign(y=[*SCORES, 999])
    with pytest.raises(ArmwiseError, match="--missing y=999"):
        start(pilot=pilot)
    assert start(pilot=pilot, correct=True).status().outcomes == 36
    revenue = [*np.random.default_rng(0).lognormal(3, 1.5, 35).round(), 999]
    assert start(pilot=pilot.assign(y=revenue)).status().outcomes == 36


def test_what_start_was_told_is_remembered(tmp_path):
    study = start(arms=["A", "B"], missing={"y": 999, "age": -1}, decimal=",")
    study.plan(10)
    study.assign(people(3).assign(age=[30, -1, 50]))
    (tmp_path / "y.tsv").write_text("id\ty\nn0\t1.234\nn1\t999\n")
    study.record(tmp_path / "y.tsv")
    log = study.export().fillna(0)
    assert (log.y.tolist(), log.age.tolist()) == ([1234, 0, 0], [30, 0, 50])


def test_a_covariates_code_can_be_named_late():
    study = planned()
    study.assign(people(3).assign(age=[30, 999, 50]))
    study.assign(people(2, "m").assign(age=[999, 40]), missing={"age": 999})
    assert study.export().age.fillna(0).tolist() == [30, 0, 50, 0, 40]


def test_labelled_outcomes_and_ids_mean_their_labels(tmp_path):
    ids = sorted(map(str, range(1, 13)))
    study = planned(covariates=None)
    study.assign({"id": ids})
    coded = pd.DataFrame({"id": range(1, 13), "y": [1 if int(id) % 3 == 0 else 2 for id in ids]})
    labels = {"id": dict(enumerate(ids, 1)), "y": {1: "Yes", 2: "No", 9: "Missing"}}
    pyreadstat.write_sav(coded, tmp_path / "y.sav", variable_value_labels=labels)
    study.record(tmp_path / "y.sav")
    assert study.export().y.tolist() == [int(id) % 3 == 0 for id in ids]


def test_one_person_can_be_a_dict():
    study = planned()
    assert study.assign({"id": "P7", "age": 41, "sex": "f"}).id.tolist() == ["P7"]
    assert study.record({"id": "P7", "y": 2.5}).recorded == 1


@pytest.mark.parametrize(("first", "again"), [("007", "7"), ("7", "007"), ("P001", "p001"), ("12", "12.0")])
def test_nobody_is_randomised_twice_under_another_spelling(path, first, again):
    study, person = planned(path), {"age": 41, "sex": "f"}
    with refused(study, "probably the same person"):
        study.assign({"id": [first, again], "age": [41, 41], "sex": ["f", "f"]})
    study.assign({"id": first, **person})
    with refused(study, f'"{again}" is probably the same person as "{first}"'):
        study.assign({"id": again, **person})
    with refused(study, "probably the same person"):
        study.record({"id": again, "arm": "A", **person}, external=True)
    with refused(study, f'It has "{first}"'):
        study.record({"id": again, "y": 1})


def test_retracting_a_table_keeps_what_a_later_one_gave():
    study = enrolled(count=10)
    part = study.record(table(0, y=SCORES[:5])).entry
    study.record(table(0, y=SCORES[:10]))
    study.retract(part)
    assert study.export().y.tolist() == SCORES[:10].tolist()


def test_retracting_keeps_the_people_that_a_later_table_gave():
    study, rows = planned(), trial(10).assign(y=[np.nan, *SCORES[:9]])
    part, whole = (study.record(each, external=True).entry for each in (rows[:5], rows))
    assert (study.retract(part).people, study.status().outcomes) == (10, 9)
    assert study.retract(whole).people == 0


@pytest.mark.parametrize("assigned", [True, False])
def test_a_withdrawal_is_for_good(path, assigned):
    registry = people(60).assign(age=lambda frame: frame.age.mask(frame.id == "n0", 123.456))
    study = planned(path, pool=registry)
    if assigned:
        study.assign(registry[:5])
    study.withdraw("n0")
    if assigned:
        study.retract(5)
    with refused(study, "no ids"):
        study.plan(20, pool=registry.drop(columns="id"))
    study.plan(20, pool=registry)
    assert len(study.arrays().pool) == 59
    assert "n0" not in set(study.recruit(registry[:10], 9).id)
    for id in "n0", "N0":
        with refused(study, "withdrew"):
            study.assign(registry[:1].assign(id=id))
    study.record(registry[:2].assign(arm="A", y=1.5), external=True)
    assert study.export().id.tolist() == ["n1"]
    assert np.float64(123.456).tobytes() not in path.read_bytes() and b"123.456" not in path.read_bytes()


def test_a_recruit_can_withdraw():
    study = planned()
    id = study.recruit(people(30), 5).id[0]
    assert study.withdraw(id).entry is not None
    assert study.withdraw(id).entry is None


def test_other_outcomes_may_come_in_tables_of_their_own(path):
    study = enrolled(path, 3, also=["cost", "harm"])
    assert study.record(table(0, harm=["Yes", "No", ""])).pending == 3
    study.record(table(0, y=[1.5, 2, 3], cost=[10, 20, None]))
    with refused(study, '"cost".*--correct'):
        study.record(table(0, cost=[11]))
    with refused(study, "none of the columns"):
        study.record(table(0, price=[11]))
    log = study.export()[["y", "cost", "harm"]].fillna(-1)
    assert log.to_numpy().tolist() == [[1.5, 10, 1], [2, 20, 0], [3, -1, -1]]


@pytest.mark.parametrize(
    ("unseen", "seen", "event"), [(1, 0, None), ("Yes", "No", None), ("alive", "dead", "dead")]
)
def test_a_censored_time_can_be_followed_further(path, unseen, seen, event):
    study = enrolled(path, 2, censored="mark", event=event)
    study.record(table(0, y=[5, 7], mark=[unseen, seen]))
    assert study.record(table(0, y=[9, 7], mark=[seen, seen])).recorded == 1
    for rows, message in [
        (table(1, y=[8], mark=[seen]), "--correct"),
        (table(0, y=[9], mark=[None]), "whether the event was seen"),
        (table(0, y=[-1], mark=[seen]), "negative"),
    ]:
        with refused(study, message):
            study.record(rows)
    assert study.export().y.tolist() == [9, 7]


def test_a_finished_factorial_trial():
    frame = trial(40).assign(aspirin=["N", "Y"] * 20, heparin=["N", "L", "M", "N", "L"] * 8)
    study = start(trial=frame.sample(frac=1, random_state=0), arm=["aspirin", "heparin"])
    assert study.status().about.arms == ("N|L", "N|M", "N|N", "Y|L", "Y|M", "Y|N")
    log = study.export().set_index("id").loc[frame.id]
    assert log.heparin.tolist() == frame.heparin.tolist() and log.aspirin.tolist() == frame.aspirin.tolist()
    assert study.plan(effect=1, control=["N", "N"]).control == "N|N"
    assert list(study.assign(people(2))) == ["id", "aspirin", "heparin", "probability"]
