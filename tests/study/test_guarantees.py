"""Short forms of the benchmarks of `compare`."""

import numpy as np
import pytest

from benchmarks import analysis_coverage, analysis_trials
from tests.study.trials import enrol, people, planned


def agrees(trial):
    *_, gap, width = analysis_trials.agreement(trial)
    return gap < 0.15 and 0.9 < width < 1.05


def test_published_trials_agree_with_their_standard_analyses():
    assert [trial.name for trial in analysis_trials.published() if not agrees(trial)] == []


def test_shared_trials_agree_with_their_standard_analyses(data):
    assert [trial.name for trial in analysis_trials.shared(data) if not agrees(trial)] == []


@pytest.mark.parametrize(
    "name",
    [
        "10 against 30, the 10 twice as noisy",
        "200 people, a strong moderator",
        "Chances by covariate, a wrong model",
        "50 pairs, 0/1",
        "12 clusters of 5 to 40",
        "600 people, 2% events",
        "The same, hazard 0.6",
    ],
)
def test_intervals_cover(name):
    draw, rng = analysis_coverage.TRIALS[name], np.random.default_rng(0)
    covered = np.mean([analysis_coverage.one_trial(draw, rng)[0] for _ in range(250)])
    assert covered == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / 250))


def test_what_is_significant_at_an_early_look_is_no_finding_for_learn():
    study = planned(size=600)
    frame = enrol(study, people(100))
    noise = frame.y - frame.groupby("arm").y.transform("mean")
    study.record(frame.assign(y=noise + 0.65 * (frame.arm == "B")), correct=True)
    found = study.learn()
    assert found.effects.estimate[0] > 3 * found.effects.se[0]
    assert found.arms.difference_low[1] < 0 and str(found).startswith("No difference detected so far")
    assert study.learn(final=True).arms.difference_low[1] > 0


def test_a_margin_is_tested_as_planned():
    study = planned(size=200, minimize=True, plan={"margin": 0.5, "sd": 1, "control": "A", "alpha": 0.1})
    enrol(study, people(200))
    result = study.compare()
    row = result.noninferiority.iloc[0]
    assert (row.margin, row.shown, result.stage.confidence) == (0.5, True, 0.9) and row.high < 0.5
    assert str(result).startswith('"B" is non-inferior to "A"')
    study.record(study.export().assign(y=lambda log: log.y + 0.5 * (log.arm == "B")), correct=True)
    assert not study.compare().noninferiority.shown[0]
