"""What a study's analyses return. Figures are in the outcome's own units and direction, unless noted."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from armwise.results.base import Result
from armwise.results.study import About

Interval = tuple[float, float]


@dataclass(frozen=True)
class Branch:
    """One leaf of the short rule: people who meet all the `conditions`, a `share` of them, get `arm`."""

    conditions: tuple[str, ...]
    arm: str
    share: float


@dataclass(frozen=True, repr=False)
class Findings(Result):
    """What the outcomes of `rows` people show. Intervals are 95%; a figure the data cannot give is None.

    `value` is the mean outcome under the learned rule and `gain` its advantage over the best single arm,
    both on `held_out` people. A positive gain is better, whichever way the outcome runs.
    `verdict` is "personalise", "single" (give everyone `best`) or "withheld", for the `concerns` listed.
    `arms` has arm, people, used, no_outcome, withdrawn, mean, low, high and share (of people, under the
    rule); with a `control`, also difference, difference_low and difference_high.
    `moderators` gives, for each covariate, the model's probability that the arms' effects depend on it.
    """

    verdict: Literal["personalise", "single", "withheld"]
    best: str
    value: float | None
    value_interval: Interval | None
    gain: float | None
    gain_interval: Interval | None
    arms: pd.DataFrame
    control: str | None
    tree: tuple[Branch, ...]
    tree_value: float | None
    tree_value_interval: Interval | None
    moderators: dict[str, float]
    concerns: tuple[str, ...]
    cautions: tuple[str, ...]
    assumed_random: bool
    rows: int
    held_out: int
    clusters: int | None
    waves: int
    method: str
    entry: int
    left_out: dict[str, int]
    assumptions: tuple[str, ...]
    about: About
