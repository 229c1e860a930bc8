import json

import numpy as np
import pandas as pd
import pytest

import armwise
from armwise import ArmwiseError, Study
from armwise.cli import main


def study(path=None, people=120, slope=1.0, binary=False, **options):
    rng = np.random.default_rng(0)
    x, treated = rng.standard_normal(people), np.arange(people) % 2
    y = slope * x * treated + rng.standard_normal(people)
    pilot = pd.DataFrame({"id": range(people), "x": x, "arm": treated, "y": 1 * (y > 0) if binary else y})
    return Study.start(
        path,
        pilot=pilot,
        id="id",
        arm="arm",
        outcome="y",
        covariates=["x"],
        randomized=True,
        seed=0,
        **options,
    )


def simulate(experiment, runs=10, **options):
    return armwise.simulate(experiment, runs, jobs=1, **options)


def test_regret_agrees_with_the_plans_forecast_and_falls_with_size():
    trial = study()
    plan = trial.plan(size=400)
    result = simulate(trial, 60)
    error = result.summary.set_index("measure").loc["regret", "standard_error"]
    assert result.cost == 400
    assert result.regret == pytest.approx(plan.regret, abs=3.5 * error)
    assert simulate(trial, 20, size=8000).regret < result.regret / 3


@pytest.mark.parametrize(
    "options", [{}, {"minimize": True}, {"binary": True}, {"binary": True, "minimize": True}]
)
def test_a_strong_moderator_is_found(options):
    result = simulate(study(slope=3.0, **options), size=300)
    assert result.personalised > 0.7
    assert result.regret < result.single_arm_regret / 5
    assert 0 < result.error < 0.15


def test_attrition_costs_precision():
    kept, lost = study(), study()
    kept.plan(size=3000)
    lost.plan(size=3000, attrition=0.9)
    assert simulate(lost, 25).regret > 2 * simulate(kept, 25).regret


def test_a_study_with_no_pilot_needs_an_sd():
    pool = pd.DataFrame({"id": range(50), "x": np.linspace(0, 1, 50)})
    trial = Study.start(None, pool=pool, arms=["a", "b"], id="id", arm="arm", outcome="y", covariates=["x"])
    with pytest.raises(ArmwiseError, match="Make a plan first, or give --size"):
        simulate(trial)
    with pytest.raises(ArmwiseError, match="sd"):
        simulate(trial, size=60)
    assert simulate(trial, size=60, sd=1000.0).regret == pytest.approx(
        1000 * simulate(trial, size=60, sd=1.0).regret
    )


def test_the_command_leaves_the_file_as_it_was(tmp_path, capsys):
    path = tmp_path / "study.db"
    study(path).plan(size=50)
    before = path.read_bytes()
    assert main(["study", "simulate", str(path), "--runs=3", "--jobs=1", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["cost"] == 50
    assert path.read_bytes() == before
