"""What `armwise.design` returns."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from armwise.results.base import Result


@dataclass(frozen=True)
class Alias:
    """A term that the candidates cannot tell from `others`. With no others, it is zero on every candidate."""

    term: str
    others: tuple[str, ...]


@dataclass(frozen=True)
class Confounding:
    """A term of the model, a term that it leaves out, and the size of their correlation over the runs."""

    term: str
    omitted: str
    correlation: float


@dataclass(frozen=True, repr=False)
class RunSheet(Result):
    """The runs to make, in random order, and how good a choice they are.

    `efficiency` is a lower bound on how they compare with any other choice of as many runs: proven for a
    list, and found by a search if the `source` is ranges. `value` is the criterion for the whole experiment,
    in the model's standardised coding.

    `even_runs` and `random_runs` are how many runs would match them at equal steps down the table, or
    drawn at random (in the median). Each is None if a hundred times as many, or all the candidates, would
    not, and where the comparison has no meaning.

    `settings` has the model's columns for each candidate. `counts` has its number of new runs, and
    `variances` the variance of the prediction there, for noise of variance 1 (NaN if there can be none).
    On ranges the candidates are a sample, and points that the search met.

    `correlations` has a row for each term of the model, and a column for those and then for omitted terms.
    """

    sheet: pd.DataFrame
    efficiency: float
    criterion: str
    value: float
    model: str
    coefficients: int
    aliases: tuple[Alias, ...]
    even_runs: int | None
    random_runs: int | None
    made: int
    blocks: int
    replicates: bool
    noise_runs: int  # Degrees of freedom left for estimating the noise.
    seed: int
    settings: pd.DataFrame
    counts: tuple[int, ...]
    variances: tuple[float, ...]
    source: Literal["table", "levels", "ranges"]
    center: int
    per_block: tuple[str, ...]
    block_runs: int | None  # In a split plot, degrees of freedom left for the blocks' variance.
    confounding: Confounding | None  # The worst, if any omitted term varies.
    correlations: pd.DataFrame
    two_levels: tuple[str, ...]  # Numbers that are run at only two of their settings.
    power: pd.DataFrame | None
    effect: float | None
    sd: float | None
