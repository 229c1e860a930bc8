"""What `armwise.design` returns."""

from dataclasses import dataclass

import pandas as pd

from armwise.results.base import Result


@dataclass(frozen=True)
class Alias:
    """A term that the candidates cannot tell from `others`. With no others, it is zero on every candidate."""

    term: str
    others: tuple[str, ...]


@dataclass(frozen=True, repr=False)
class RunSheet(Result):
    """The runs to make, in random order, and how good a choice they are.

    `efficiency` is a proven lower bound on how they compare with any other choice of as many runs. `value` is
    the criterion for the whole experiment, in the model's standardised coding.

    `even_runs` and `random_runs` are how many runs would match them at equal steps down the table, or
    drawn at random (in the median). Each is None if a hundred times as many, or all the candidates, would
    not.

    `settings` has the model's columns for each candidate. `counts` has its number of new runs, and
    `variances` the variance of the prediction there, for noise of variance 1 (NaN if there can be none).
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
