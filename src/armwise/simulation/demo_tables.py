"""The people and the lab that `armwise demo` experiments on."""

from dataclasses import dataclass
from importlib import metadata

import numpy as np
import pandas as pd

ARMS = ("none", "small", "medium", "large")
LEVELS = pd.DataFrame(
    {
        "catalyst": pd.Series(["Pd-1", "Pd-2", "Pd-3", "Ni-1", "Ni-2", "Cu-1"]),
        "solvent": pd.Series(["water", "ethanol", "toluene", "acetone"]),
        "base": pd.Series(["K2CO3", "NaOH", "Et3N"]),
        "temperature": pd.Series(["40", "60", "80", "100"]),
    }
)
_THORNTON = (
    "The people are real: Thornton (2008), The Demand for, and Impact of, Learning HIV Status, American "
    "Economic Review 98(5), by way of the causaldata package. In rural Malawi they were offered a random sum "
    "for collecting a test result."
)
_SIMULATED = (
    "The people are simulated, because the demo extra is not installed. Each is offered a sum for collecting "
    'a test result. For the real experiment, run `pip install ".[demo]"` in a checkout.'
)


@dataclass(frozen=True)
class Trial:
    """A finished experiment to replay: id, age, distance_km, incentive and collected, in random order."""

    people: pd.DataFrame
    source: str

    def outcomes(self, assigned: pd.DataFrame, first_donor: int) -> pd.DataFrame:
        """Give each person the outcome of someone else who had that arm and lived as far away."""
        from scipy.optimize import linear_sum_assignment

        distance = self.people.set_index("id")["distance_km"]
        donors, parts = self.people.iloc[first_donor:], []
        for arm, group in assigned.groupby("incentive"):
            alike = donors[donors["incentive"] == arm]
            gaps = np.subtract.outer(distance[group["id"]].to_numpy(), alike["distance_km"].to_numpy())
            rows, matches = linear_sum_assignment(gaps**2)
            parts.append(group.iloc[rows][["id"]].assign(collected=alike["collected"].to_numpy()[matches]))
        return pd.DataFrame(pd.concat(parts)).sort_index()


def incentive_trial(rng: np.random.Generator) -> Trial:
    try:
        files = metadata.files("causaldata") or []
    except metadata.PackageNotFoundError:
        files = []
    path = next((str(file.locate()) for file in files if file.name == "thornton_hiv.dta"), None)
    people = _simulated_people(rng) if path is None else _thornton(path)
    people = people.sample(frac=1, random_state=rng).reset_index(drop=True)
    people.insert(0, "id", [f"P{number:04}" for number in range(1, len(people) + 1)])
    return Trial(people, _SIMULATED if path is None else _THORNTON)


def lab_yields(sheet: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    """Run a sheet in a made-up lab, where each catalyst has a solvent and a temperature that suit it."""
    catalyst, solvent, base = (
        pd.Index(LEVELS[name].dropna()).get_indexer(pd.Index(sheet[name]))
        for name in ("catalyst", "solvent", "base")
    )
    ceiling = np.array([62, 94, 71, 55, 80, 35])[catalyst]
    liking = np.where(solvent == np.array([1, 2, 0, 3, 1, 0])[catalyst], 1.0, 0.7)
    miss = (sheet["temperature"].astype(float) - np.array([60, 80, 100, 80, 60, 100])[catalyst]) / 50
    truth = ceiling * liking * np.array([1.0, 0.75, 0.88])[base] * np.exp(-(miss**2))
    return sheet.assign(**{"yield": (truth + rng.normal(0, 3, len(sheet))).clip(0, 100).round(1)})


def _thornton(path: str) -> pd.DataFrame:
    import pyreadstat

    # Only these columns are read; the file also holds each person's HIV status.
    table = pd.DataFrame(pyreadstat.read_dta(path, usecols=["age", "distvct", "tinc", "got"])[0]).dropna()
    return pd.DataFrame(
        {
            "age": table["age"].astype(int),
            "distance_km": table["distvct"].astype(float).round(2),
            "incentive": pd.cut(table["tinc"].astype(float), [-1, 0, 0.5, 1.5, 9], labels=ARMS).astype(str),
            "collected": table["got"].astype(int),
        }
    )


def _simulated_people(rng: np.random.Generator, count: int = 2800) -> pd.DataFrame:
    arm, distance = rng.integers(len(ARMS), size=count), rng.uniform(0, 5, count).round(2)
    chance = np.array([0.42, 0.74, 0.85, 0.92])[arm] - 0.03 * distance
    return pd.DataFrame(
        {
            "age": rng.integers(15, 70, count),
            "distance_km": distance,
            "incentive": np.array(ARMS)[arm],
            "collected": (rng.random(count) < chance).astype(int),
        }
    )
