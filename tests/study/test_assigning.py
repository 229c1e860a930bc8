import multiprocessing
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from armwise import ArmwiseWarning, Study
from tests.study.trials import people, planned, refused, start, trial


def one_by_one(study, frame):
    return pd.concat([study.assign(frame[row : row + 1]) for row in range(len(frame))], ignore_index=True)


def test_assign_needs_a_plan(path):
    study = start(path, pilot=trial(20))
    with refused(study, "no plan"):
        study.assign(people(3))


def test_a_blank_or_new_category_is_assigned_and_told():
    newcomers = people(3).assign(age=[np.nan, 40, 50], sex=["f", "x", "m"])
    with pytest.warns(ArmwiseWarning) as told:
        given = planned().assign(newcomers)
    assert given.arm.isin(["A", "B"]).all()
    first, second = (str(warning.message) for warning in told)
    assert '"age" is blank for id "n0"' in first
    assert '"x", for id "n1"' in second


def test_someone_assigned_twice_keeps_their_arm_and_is_logged_once(path):
    study, newcomers = planned(path), people(30)
    first = study.assign(pd.concat([newcomers, newcomers[:5]]))
    assert first[30:].reset_index(drop=True).equals(first[:5])
    study.plan(50, capacity={"A": 15})
    before = path.read_bytes()
    again = Study.open(path).assign(newcomers[::-1])
    assert again[::-1].reset_index(drop=True).equals(first[:30])
    assert path.read_bytes() == before


def test_nobody_inherits_another_persons_arm(path):
    study = planned(path, pilot=trial(4, seed=3))
    study.assign(people(5))
    with refused(study, 'id "n0".* differs in "age"'):
        study.assign(people(8, seed=9))
    with refused(study, '"p0".* in the pilot'):
        study.assign(trial(4, seed=3))
    with refused(study, 'id "k0" is on an earlier row'):
        study.assign(pd.concat([people(1, "k"), people(1, "k", seed=1)]))


def test_one_at_a_time_is_unforeseeable_yet_balanced():
    newcomers = people(40)
    runs = [one_by_one(planned(seed=seed, strata="sex"), newcomers) for seed in range(5)]
    assert len({tuple(run.arm) for run in runs}) == len(runs)
    assert all(run.probability.between(0.1, 0.9).all() for run in runs)
    gaps = [((run.arm == "A") * 2 - 1).groupby(newcomers.sex).sum() for run in runs]
    # A fair coin's squared gap averages the stratum's size, 20.
    assert np.mean(np.square(gaps)) < 6


def test_the_seed_makes_assignments_repeatable():
    arms = [tuple(planned(seed=seed).assign(people(60)).arm) for seed in (5, 5, None, None)]
    assert arms[0] == arms[1]
    assert len(set(arms)) == 3


def test_strata_are_balanced_within_a_batch():
    newcomers = people(200).assign(site=np.repeat(list("uvwxy"), 40))
    given = planned(size=200, strata="site").assign(newcomers)
    assert (pd.crosstab(newcomers.site, given.arm) == 20).all(axis=None)


def test_a_capacity_holds_across_calls_and_plans(path):
    study = planned(path, size=300, arms=list("ABC"), plan={"capacity": {"A": 50}})
    study.assign(people(250, "a"))
    assert study.plan(200).arms.places[0] == 50 - study.status().arms.people[0]
    study.assign(people(400, "b"))
    one_by_one(study, people(10, "c"))
    assert 45 <= (study.export().arm == "A").sum() <= 50
    assert study.plan(90, capacity={"A": "none"}).shares["A"] > 0.3


def test_people_who_cannot_be_placed_are_refused(path):
    study = planned(path, size=10, plan={"capacity": {"A": 5, "B": 5}})
    with refused(study, "cannot all be placed"):
        study.assign(people(11))


def test_eligibility_is_honoured_and_logged():
    newcomers = people(90).assign(ok=["A", "b; C", ""] * 30)
    study = planned(arms=list("ABC"), eligible="ok")
    with pytest.warns(ArmwiseWarning, match="every arm is taken to be open"):
        given = study.assign(newcomers)
    assert [set(given.arm[start::3]) for start in range(3)] == [{"A"}, {"B", "C"}, {"A", "B", "C"}]
    log = study.export()
    assert log.ok[:3].tolist() == ["A", "B;C", "A;B;C"]
    assert log[["probability_A", "probability_B"]][:2].to_numpy().tolist() == [[1, 0], [0, 0.5]]


def test_a_cluster_gets_one_arm_latecomers_included(path):
    newcomers = people(90).assign(school=np.arange(90) % 10)
    study = planned(path, cluster="school")
    study.assign(newcomers[:40])
    study.plan(50)
    given = study.assign(newcomers)
    assert (given.groupby(newcomers.school).arm.nunique() == 1).all()
    assert given.arm.value_counts().tolist() == [45, 45]
    with refused(study, "needs a cluster"):
        study.assign(people(1, "z").assign(school=""))


def test_a_latecomer_cannot_overfill_their_clusters_arm(path):
    study = planned(path, size=4, cluster="school", plan={"capacity": {"A": 4, "B": 4}})
    study.assign(people(4).assign(school="Ash"))
    with refused(study, "is full"):
        study.assign(people(1, "z").assign(school="Ash"))


def test_retracting_an_assignment_does_not_draw_again():
    study, newcomers = planned(), people(40)
    first = study.assign(newcomers)
    assert study.retract(study.status().entry_count).people == 0
    assert len(study.export(retracted=True)) == 40
    assert study.assign(newcomers).equals(first)


def _assign_some(path, frame, gate, answers):
    warnings.simplefilter("ignore")
    study = Study.open(path)
    gate.wait()
    answers.put(pd.concat([study.assign(frame[row : row + 3]) for row in range(0, len(frame), 3)]))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_eight_processes_give_each_person_one_arm_and_break_no_capacity(path):
    study = planned(path, size=60, arms=list("ABC"), plan={"capacity": {"A": 5, "B": 25, "C": 30}})
    context, everyone = multiprocessing.get_context("fork"), people(60)
    gate, answers = context.Barrier(8), context.Queue()
    shares = [everyone.iloc[(7 * worker + np.arange(24)) % 60] for worker in range(8)]
    workers = [context.Process(target=_assign_some, args=(path, share, gate, answers)) for share in shares]
    for worker in workers:
        worker.start()
    told = pd.concat([answers.get(timeout=120) for _ in workers])
    for worker in workers:
        worker.join()
    log = study.export()
    assert sorted(log.id) == sorted(everyone.id)
    assert told.arm.tolist() == log.set_index("id").arm[told.id].tolist()
    assert log.arm.value_counts().to_dict() == {"A": 5, "B": 25, "C": 30}


def test_pairs_are_split_and_analysed_as_pairs():
    for seed in range(5):
        rng, pairs = (
            np.random.default_rng(seed),
            pd.DataFrame({"id": range(120), "pair": np.arange(120) // 2}),
        )
        study = start(arms=["A", "B"], covariates=None, strata="pair", seed=seed)
        study.plan(120)
        treated = (study.assign(pairs).arm == "B").to_numpy()
        assert (treated.reshape(-1, 2).sum(axis=1) == 1).all()
        outcomes = rng.normal(0, 3, 60).repeat(2) + rng.normal(0.7 * treated)
        study.record(pairs.assign(y=outcomes))
        paired = stats.ttest_rel(outcomes[treated], outcomes[~treated])
        assert study.compare().effects.p[0] == pytest.approx(paired.pvalue, rel=0.01)


def test_enrolling_one_at_a_time_costs_no_precision():
    rng, study = np.random.default_rng(0), start(arms=["A", "B"], covariates=None, strata="site")
    assert study.plan(effect=0.5, sd=1).size == 128
    frame = pd.DataFrame({"id": range(128), "site": rng.integers(4, size=128)})
    frame["treated"] = [study.assign(person).arm[0] == "B" for person in frame.to_dict("records")]
    frame["y"] = rng.normal(0.5 * frame.treated + frame.site)
    study.record(frame)
    design = np.column_stack([frame.treated, np.eye(4)[frame.site]])
    slopes, squares = np.linalg.lstsq(design, frame.y)[:2]
    effect = study.compare().effects.iloc[0]
    assert effect.estimate == pytest.approx(slopes[0])
    # As precise as 64 against 64, which is what the plan counted on.
    assert effect.se == pytest.approx(np.sqrt(squares[0] / 123 * 4 / 128), rel=0.02)
