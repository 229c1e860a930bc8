import io
import json
from functools import partial
from pathlib import Path

import pandas as pd
import pytest

from tests.study.trials import people, start, trial, with_outcomes

START = (
    "start s.db --id id --arm arm --outcome y --covariates age,sex --pilot pilot.csv --seed 1 --randomized"
)


@pytest.fixture
def run(command):
    """Run `armwise study ...` in a folder with a pilot and some newcomers. Returns what it printed."""
    trial(40).to_csv("pilot.csv", index=False)
    people(30).to_csv("new.csv", index=False)
    return partial(command, "study")


def table(printed):
    return pd.read_csv(io.StringIO(printed.out))


def test_the_command_line_and_python_agree(run):
    study = start(pilot="pilot.csv", randomized=True)
    begun = run(f"{START} --json")
    assert "higher is better" in begun.err
    assert json.loads(begun.out)["worth"] == study.assess().worth
    plan = json.loads(run("plan s.db --size 30 --capacity A=9 --json").out)
    assert plan["shares"] == study.plan(30, capacity={"A": 9}).shares
    assert table(run("recruit s.db new.csv --size 5")).id.tolist() == study.recruit("new.csv", 5).id.tolist()
    given = table(run("assign s.db new.csv"))
    assert given.arm.tolist() == study.assign("new.csv").arm.tolist()
    with_outcomes(people(30).assign(arm=given.arm)).to_csv("outcomes.csv", index=False)
    assert run("record s.db outcomes.csv").out == f"{study.record('outcomes.csv')}\n"
    assert run("withdraw s.db n0").out == f"{study.withdraw('n0')}\n"
    assert run("learn s.db --control A").out == f"{study.learn(control='A')}\n"
    assert table(run("recommend s.db new.csv")).equals(study.recommend("new.csv"))
    assert json.loads(run("retract s.db 10 --json").out)["rule"] == "none"
    assert len(table(run("export s.db"))) == json.loads(run("status s.db --json").out)["people"] == 70


def test_arms_come_as_a_list_or_a_table(run):
    Path("arms.csv").write_text("arm,dose\nA,0\nB,1\nC,2\n")
    for arms in ("A,B,C", "arms.csv --model 'dose * age'"):
        assert json.loads(run(f"{START} --json --arms {arms}").out)["about"]["arms"] == ["A", "B", "C"]
        Path("s.db").unlink()


def test_a_refusal_is_one_message_and_changes_nothing(run):
    run(START)
    run("plan s.db --size 30")
    Path("filled.csv").write_text("id,y\nstranger,1\n")
    before = Path("s.db").read_bytes()
    for line in (
        START,
        "plan s.db",
        "plan s.db --size 10 --floor 0.6",
        "assign s.db pilot.csv",
        "assign s.db absent.csv",
        "assign s.db new.csv --out filled.csv",
        "assign s.db new.csv --out new.csv --overwrite",
        "record s.db filled.csv",
        "recommend s.db new.csv",
        "learn s.db --control Z",
        "withdraw s.db stranger",
        "retract s.db 1",
    ):
        printed = run(line, status=2)
        assert (printed.out, printed.err.count("\n")) == ("", 1), line
        assert Path("s.db").read_bytes() == before, line


def test_data_sharing_from_pilot_to_recommendations(run, data):
    survey = pd.read_csv(data / "data_sharing/data_sharing.csv")
    rest = survey[300:].reset_index(drop=True)
    survey[:300].to_csv("pilot.csv", index=False)
    rest.drop(columns=["arm", "shared"]).to_csv("pool.csv", index=False)
    names = "--id id --arm arm --outcome shared --covariates age_group,gender,income,order_frequency"
    begun = json.loads(
        run(f"start s.db {names} --pilot pilot.csv --pool pool.csv --randomized --seed 0 --json").out
    )
    assert begun["worth_paper"] <= begun["worth_lower"] <= begun["worth"] <= 300
    run("plan s.db --size 6025")
    matched = rest[table(run("assign s.db pool.csv")).arm == rest.arm]
    assert len(matched) == pytest.approx(602, abs=4 * 23)
    matched.to_csv("outcomes.csv", index=False)
    run("record s.db outcomes.csv")
    found = json.loads(run("learn s.db --json").out)
    assert found["rows"] == 300 + len(matched)
    assert found["verdict"] != "personalise"
    rates = survey.groupby("arm").shared.mean()
    recommended = table(run("recommend s.db pool.csv")).arm
    assert rates[recommended].mean() > survey.shared.mean()
    pd.concat([survey[:300], matched]).to_csv("analysed.csv", index=False)
    recommended = table(run("recommend s.db analysed.csv")).arm
    for arm in found["arms"]:
        assert (recommended == arm["arm"]).mean() == pytest.approx(arm["share"], abs=0.02)
