"""The made-up clinic, judge and lab that `armwise demo` experiments on."""

import numpy as np
import pandas as pd
from scipy.special import expit

PROMPTS, QUESTIONS = 40, 1000
LEVELS = pd.DataFrame(
    {
        "catalyst": pd.Series(["Pd-1", "Pd-2", "Pd-3", "Ni-1", "Ni-2", "Cu-1"]),
        "solvent": pd.Series(["water", "ethanol", "toluene", "acetone"]),
        "base": pd.Series(["K2CO3", "NaOH", "Et3N"]),
        "temperature": pd.Series(["40..100 by 5"]),
    }
)


def patients(count: int, first: int, rng: np.random.Generator) -> pd.DataFrame:
    """People with a depression score at baseline."""
    scores = rng.normal(28, 9, count).round().clip(5, 60).astype(int)
    return pd.DataFrame({"patient": np.arange(first, first + count), "baseline": scores})


def treated(people: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Their scores after `care`. Therapy takes off three points."""
    scores = 4 + 0.75 * people["baseline"] - 3 * (people["care"] == "therapy") + rng.normal(0, 6, len(people))
    return people.assign(score=scores.round().clip(0).astype(int))


def answers(rng: np.random.Generator) -> pd.DataFrame:
    """Whether each prompt (a row) gets each question (a column) right."""
    chances = expit(rng.normal(0, 0.7, (PROMPTS, 1)) + rng.normal(0, 2, QUESTIONS))
    return pd.DataFrame(
        (rng.random(chances.shape) < chances).astype(int),
        index=[f"p{number}" for number in range(1, PROMPTS + 1)],
        columns=[f"q{number}" for number in range(1, QUESTIONS + 1)],
    )


def true_yields(sheet: pd.DataFrame) -> np.ndarray:
    """Each catalyst has a solvent and a temperature that suit it. The best yield is 94."""
    catalyst, solvent, base = (
        pd.Index(LEVELS[name].dropna()).get_indexer(pd.Index(sheet[name]))
        for name in ("catalyst", "solvent", "base")
    )
    ceiling = np.array([62, 94, 71, 55, 80, 35])[catalyst]
    liking = np.where(solvent == np.array([1, 2, 0, 3, 1, 0])[catalyst], 1.0, 0.7)
    miss = (sheet["temperature"].astype(float) - np.array([60, 80, 100, 80, 60, 100])[catalyst]) / 50
    return np.asarray(ceiling * liking * np.array([1.0, 0.75, 0.88])[base] * np.exp(-(miss**2)))
