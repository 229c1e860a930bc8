"""What `armwise.fit` returns."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol, Unpack

import pandas as pd

from armwise.core.arrays import Matrix
from armwise.options.reading import Reading
from armwise.options.types import Source
from armwise.results.base import Result
from armwise.results.design import Alias


class Surface(NamedTuple):
    """Predictions across one or two factors (the first along the last axis), NaN where there is none."""

    names: list[str]
    settings: list[Matrix]
    means: Matrix
    runs: Matrix


class Predicts(Protocol):
    def predict(self, source: Source, reading: Reading) -> pd.DataFrame: ...

    def surface(self) -> Surface | None: ...


@dataclass(frozen=True, repr=False)
class Fit(Result):
    """A model fitted to a sheet's results. Every interval has 95% confidence, and is for the mean outcome.

    `terms` are per unit of each factor. Inside interactions and powers a number is less its entry in
    `centres`; a label is compared with its entry in `references`. `effects` are the same across each column's
    whole span, so that they can be compared. A term in `aliases` could not be estimated.

    `best` has the factors' settings, and then the outcome and its `_lower` and `_upper` ends. Those allow
    for the setting's having been picked, so they can be wider than `predict` gives there.
    """

    terms: pd.DataFrame
    anova: pd.DataFrame
    p_overall: float  # Against no term having any effect.
    best: dict[str, Any]
    outcome: str
    minimize: bool
    model: str
    runs: int
    missing: int  # Rows without a result.
    outlier: int | None  # The row of a result that the others contradict.
    aliases: tuple[Alias, ...]
    centres: dict[str, float]
    references: dict[str, str]
    mixture: tuple[str, ...]  # The parts that stand in for the constant.
    block: str | None
    blocks: int
    replicates: str | None  # The column that groups random blocks, each group with a fixed shift.
    per_block: tuple[str, ...]  # Factors held within blocks, which make the blocks random.
    sd: float
    block_sd: float | None
    best_was_run: bool
    ruled: bool  # Whether --require or --avoid narrowed the search for the best.
    effects: pd.DataFrame
    residuals: pd.DataFrame
    predictions: pd.DataFrame | None
    _predictor: Predicts

    def predict(self, table: Source, **reading: Unpack[Reading]) -> pd.DataFrame:
        """The table's columns, then the outcome and its `_lower` and `_upper`, for the average block."""
        return self._predictor.predict(table, reading)

    def surface(self) -> Surface | None:
        """Predictions through the best setting, across the one or two numbers that matter most."""
        return self._predictor.surface()

    @property
    def sheet(self) -> pd.DataFrame | None:
        """The table that a command line prints or writes."""
        return self.predictions
