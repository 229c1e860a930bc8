"""The tables that a budgeted search is replayed on. BayBE's environment imports this too, so: no armwise."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

SHEETS = 4
BATCHES = (24, 96)
# The wild type's V, D and G, and a small, an aromatic, a basic and an aliphatic residue.
GB1_LETTERS = "ADFGKLV"
COMPARED = ("direct_arylation", "gb1_subset", "buchwald_hartwig", "corn", "wheat")
TUNED = ("direct_arylation", "gb1_subset", "gb1")


@dataclass(frozen=True)
class Table:
    """Items with known true values. Text columns are categories; float columns are numeric factors."""

    factors: pd.DataFrame
    truth: np.ndarray
    noise: float

    def measure(self, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return self.truth[rows] + self.noise * rng.standard_normal(len(rows))

    def regret(self, row: int) -> float:
        return float(self.truth.max() - self.truth[row])


def load(name: str, data: Path) -> Table:
    match name:
        case "direct_arylation":
            frame = pd.read_csv(data / name / f"{name}.csv").astype({"Temp_C": float})
            factors = frame[["Base", "Ligand", "Solvent", "Concentration", "Temp_C"]]
            return Table(factors, frame["yield"].to_numpy(), 5.0)
        case "buchwald_hartwig":
            frame = pd.read_csv(data / name / f"{name}.csv")
            factors = frame[["base", "ligand", "aryl_halide", "additive"]].fillna("none")
            return Table(factors, frame["yield"].to_numpy(), 5.0)
        case "gb1":
            return _protein(data, "A-Z")
        case "gb1_subset":
            return _protein(data, GB1_LETTERS)
        case "corn":
            return _variety_trial(data / "agridat" / "besag_met.csv", "county")
        case "wheat":
            return _variety_trial(data / "agridat" / "buntaran_wheat.csv", "loc")
    raise ValueError(f"No table is named {name}.")


def _protein(data: Path, letters: str) -> Table:
    frame = pd.read_csv(data / "gb1" / "gb1.csv.gz", keep_default_na=False)
    frame = frame[frame["Variants"].str.fullmatch(f"[{letters}]+")].reset_index(drop=True)
    sites = {f"site{site}": frame["Variants"].str[i] for i, site in enumerate((39, 40, 41, 54))}
    return Table(pd.DataFrame(sites), frame["Fitness"].to_numpy(), 0.1)


def _variety_trial(path: Path, place: str) -> Table:
    """An item is a variety at a place. Its plots' mean is the truth, and their pooled sd the noise."""
    plots = pd.read_csv(path).dropna(subset="yield").groupby(["gen", place])["yield"]
    means = plots.mean()
    return Table(means.index.to_frame(index=False), means.to_numpy(), float(np.sqrt(plots.var().mean())))
