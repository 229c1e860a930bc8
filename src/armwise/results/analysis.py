"""What a study's analyses return. Figures are in the outcome's own units and direction, unless noted."""

from dataclasses import dataclass, field
from typing import Literal

import pandas as pd

from armwise.results.base import Result
from armwise.results.study import About

Interval = tuple[float, float]


@dataclass(frozen=True)
class Stage:
    """This is `look` number so many, at `outcomes` of those `planned`. It is `exploratory` after a final one.

    So that all the looks' intervals hold together with this `confidence`, each errs with chance `level`.
    """

    look: int
    outcomes: int
    planned: int
    final: bool
    exploratory: bool
    confidence: float
    level: float


@dataclass(frozen=True)
class Estimator:
    """What the primary outcome's regression had in it. A time's mean is restricted to the `horizon`."""

    covariates: tuple[str, ...]
    strata: tuple[str, ...]
    waves: int
    own_slopes: bool
    logistic: bool
    weighted: bool
    horizon: float | None


@dataclass(frozen=True, repr=False, kw_only=True)
class Comparison(Result):
    """A trial's primary analysis. The figures are estimate, se, low, high, p and p_adjusted; NaN is none.

    `effects` has them by outcome and arm, against the `control`, and `terms` by outcome and term; for a ratio
    or odds (see `scale`), se is that of the logarithm. Their p_in_outcome is adjusted within each outcome.
    `subgroups` has the figures by covariate and group, with p_interaction, and `hazards` by arm.
    The answer is about the `leading_terms`, or if none about the arms.
    `arms` (outcome, arm, people, mean, low, high, unadjusted) has the means that the effects are made of.
    `missing` (comparison, arms, missing, shift, sds, alone) has the tipping points.
    A blind comparison has no `stage`, and only `arms`, `baseline` and `flow`, for everyone together.
    """

    effects: pd.DataFrame
    terms: pd.DataFrame
    subgroups: pd.DataFrame = field(default_factory=pd.DataFrame)
    arms: pd.DataFrame
    baseline: pd.DataFrame
    flow: pd.DataFrame
    missing: pd.DataFrame = field(default_factory=pd.DataFrame)
    noninferiority: pd.DataFrame = field(default_factory=pd.DataFrame)
    hazards: pd.DataFrame = field(default_factory=pd.DataFrame)
    survival: pd.DataFrame = field(default_factory=pd.DataFrame)
    leading_terms: tuple[str, ...] = ()
    control: str | None = None
    stage: Stage | None = None
    estimator: Estimator | None = None
    cautions: tuple[str, ...] = ()
    left_out: dict[str, int]
    assumptions: tuple[str, ...] = ()
    about: About


@dataclass(frozen=True)
class Branch:
    """One leaf of the short rule: people who meet all the `conditions`, a `share` of them, get `arm`."""

    conditions: tuple[str, ...]
    arm: str
    share: float


@dataclass(frozen=True, repr=False)
class Findings(Result):
    """What the outcomes of `rows` people show. A figure that the data cannot give is None.

    `advice` is "rule" or an arm, by the model's `expected_gain`; None until two arms can be compared.
    `verdict` is what was shown: "personalise", "single" or "withheld", for the `concerns` listed. `p_differ`
    tests only whether the effects depend on the covariates. `rivals` are not shown to be worse than `best`.
    `value` is the mean outcome under the rule: `best_value`, improved by the `gain` seen on `held_out`
    people. A positive gain is better, whichever way the outcome runs. `arms` has arm, people, used,
    no_outcome, withdrawn, mean, low, high, difference, difference_low, difference_high and share (of people,
    under the rule). `effects` and `missing` are as in a `Comparison`. `moderators` gives, for each covariate,
    the model's probability that the arms' effects depend on it.
    """

    advice: str | None
    verdict: Literal["personalise", "single", "withheld"]
    p_differ: float | None
    best: str
    rivals: tuple[str, ...]
    best_value: float | None
    best_value_interval: Interval | None
    value: float | None
    value_interval: Interval | None
    gain: float | None
    gain_interval: Interval | None
    expected_gain: float
    arms: pd.DataFrame
    effects: pd.DataFrame
    missing: pd.DataFrame
    control: str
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
    stage: Stage
    estimator: Estimator
    entry: int
    left_out: dict[str, int]
    assumptions: tuple[str, ...]
    about: About
