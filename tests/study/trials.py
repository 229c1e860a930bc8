"""Small simulated trials for the tests of `Study`."""

from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

from armwise import ArmwiseError, Study

NAMES = {"id": "id", "arm": "arm", "outcome": "y"}


def people(count, prefix="n", seed=0):
    rng = np.random.default_rng([seed, *prefix.encode()])
    return pd.DataFrame(
        {
            "id": [f"{prefix}{number}" for number in range(count)],
            "age": rng.normal(50, 10, count).round(3),
            "sex": rng.choice(["f", "m"], count),
        }
    )


def with_outcomes(frame, seed=0, lead=0.0, crossover=0.0):
    """B beats the other arms by `lead`, and by `crossover` more for each sd of age."""
    noise = np.random.default_rng(seed).standard_normal(len(frame))
    return frame.assign(y=(frame.arm == "B") * (lead + crossover * (frame.age - 50) / 10) + noise)


def trial(count, arms="AB", seed=0, **effects):
    arm = np.random.default_rng(seed + 1).choice(list(arms), count)
    return with_outcomes(people(count, "p", seed).assign(arm=arm), seed, **effects)


def start(path=None, **options):
    return Study.start(path, **{**NAMES, "covariates": ["age", "sex"], "seed": 1, **options})


def planned(path=None, size=100, plan=(), **options):
    """A study with no outcomes, whose plan is quick to make."""
    study = start(path, **{"arms": ["A", "B"], "pool": people(60, "q"), **options})
    study.plan(size, **dict(plan))
    return study


def enrol(study, newcomers, **effects):
    """Assign these people and record simulated outcomes."""
    frame = with_outcomes(newcomers.assign(arm=study.assign(newcomers).arm.to_numpy()), **effects)
    study.record(frame)
    return frame


@contextmanager
def refused(study, match):
    """A refusal, after which the file has the same bytes."""
    before = study.journal.path.read_bytes()
    with pytest.raises(ArmwiseError, match=match):
        yield
    assert study.journal.path.read_bytes() == before
