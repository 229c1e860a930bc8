import json
import sqlite3

import numpy as np
import pytest

from armwise.contextual import Tree
from armwise.study.analysis.trees import branches
from armwise.tables import Column
from tests.study.trials import people, refused, start

ARMS = ["007", "O'Brien'); DROP TABLE people; --", "1e3"]
AGE, SITE = 'age "at entry"', "site's"


def table(count, prefix, levels):
    rng = np.random.default_rng(len(prefix))
    frame = people(count, prefix).rename(columns={"age": AGE}).drop(columns="sex")
    frame[AGE] = frame[AGE].mask(rng.random(count) < 0.1).mask(rng.random(count) < 0.05, 999)
    lists = [";".join(ARMS[::2]), ARMS[0], f"{ARMS[2]} ; {ARMS[0]}", ""]
    return frame.assign(
        **{SITE: rng.choice(np.array(levels, dtype=object), count), "ok": rng.choice(lists, count)}
    )


def learned(levels, **options):
    rng, pilot = np.random.default_rng(5), table(900, "p", levels).drop(columns="ok")
    best = np.where(pilot[SITE] == levels[0], 0, np.where(pilot[AGE].between(50, 200), 1, 2))
    given = rng.integers(3, size=900)
    pilot = pilot.assign(arm=np.array(ARMS)[given], y=2.0 * (given == best) + rng.standard_normal(900))
    study = start(
        pilot=pilot, covariates=[AGE, SITE], categorical=SITE, randomized=True, missing={AGE: 999}, **options
    )
    assert {leaf.arm for leaf in study.learn().tree} == set(ARMS)
    return study


@pytest.mark.filterwarnings("ignore::armwise.ArmwiseWarning")
@pytest.mark.parametrize(
    ("levels", "typed", "options"),
    [
        (["St Mary's", "b", ""], ["St Mary's", " ST MARY'S", "b", "", None, "new"], {}),
        (["", "a", "b"], ["", None, "a", "new"], {"eligible": "ok"}),
        (["1", "2", "3"], [1.0, 2.0, 3.0, np.nan], {}),
    ],
)
def test_sql_gives_the_arms_that_the_tree_does(levels, typed, options):
    study, fresh = learned(levels, **options), table(300, "fresh", typed).infer_objects()
    expected = study.recommend(fresh, rule="tree").arm.tolist()
    for stored in (fresh, fresh.astype(object).fillna("").astype(str)):
        database = sqlite3.connect(":memory:")
        stored.to_sql("people", database)
        assert [
            arm for (arm,) in database.execute(f"SELECT {study.rule(format='sql')} FROM people")
        ] == expected
        database.close()


@pytest.mark.filterwarnings("ignore::armwise.ArmwiseWarning")
def test_json_gives_them_too():
    study, fresh = learned(["a", "b"]), table(200, "fresh", ["a", "b"])

    def arm(node, person):
        if "arm" in node:
            return node["arm"]
        value = person[node["column"]]
        value = np.nan if value in map(float, node.get("missing", [])) else value
        return arm(
            node["then" if (value > node["over"] if "over" in node else value == node["is"]) else "else"],
            person,
        )

    rule = json.loads(study.rule())["rule"]
    assert [arm(rule, person) for person in fresh.to_dict("records")] == study.recommend(
        fresh, rule="tree"
    ).arm.tolist()


def test_there_is_no_rule_before_learn(path):
    study = start(path, arms=["A", "B"], pool=people(20))
    with refused(study, "Run `learn` first"):
        study.rule()


def test_a_second_cut_on_one_side_replaces_the_first():
    tree = Tree(0, 0, 3.0, Tree(0), Tree(1, 0, 9.0, Tree(1), Tree(2)))
    leaves = branches(tree, [Column("age")], "ABC", np.arange(12.0)[:, None], np.ones(12))
    assert [" and ".join(leaf.conditions) for leaf in leaves[1:]] == [
        "age is over 3 and age is at most 9",
        "age is over 9",
    ]
